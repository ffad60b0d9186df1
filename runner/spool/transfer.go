package spool

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/store"
)

// Arrival returns where an image of a job waits while its logs are copied from another host.
func (s Spool) Arrival(id queue.ID) string {
	return filepath.Join(string(s), "images", fmt.Sprintf("%d.arriving", id))
}

// Visitors returns the folder for the binaries of jobs whose home is another host.
func (s Spool) Visitors() string { return filepath.Join(string(s), "visitors") }

// ExportLog writes a log from an offset on.
func (s Spool) ExportLog(id queue.ID, stream string, offset int64, w io.Writer) error {
	if !slices.Contains(Streams[:], stream) {
		return fmt.Errorf("there is no log %q", stream)
	}
	if err := export(s.Log(id, stream), offset, w); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func export(path string, offset int64, w io.Writer) error {
	file, info, err := openRegular(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	_, err = io.Copy(w, io.NewSectionReader(io.NewSectionReader(file, 0, info.Size()), offset, math.MaxInt64))
	return err
}

// ImportLog replaces a log from an offset on.
func (s Spool) ImportLog(id queue.ID, stream string, offset int64, r io.Reader) error {
	file, err := os.OpenFile(s.Log(id, stream), os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	if err = file.Truncate(offset); err == nil {
		_, err = io.Copy(file, r)
	}
	return errors.Join(err, file.Sync(), file.Close(), store.SyncDir(filepath.Dir(file.Name())))
}

// ExportProgram writes what ImportProgram reads.
func (s Spool) ExportProgram(p queue.Program, w io.Writer) error {
	if p.Image {
		return store.Export(s.Path(p), w)
	}
	return export(s.Path(p), 0, w)
}

// ImportProgram keeps a program that was submitted on another host.
func (s Spool) ImportProgram(p queue.Program, r io.Reader) error {
	if !p.Image {
		return s.write(p, r, func() error { return nil })
	}
	if err := makeDir(filepath.Dir(s.Path(p))); err != nil {
		return err
	}
	return store.Import(r, s.Path(p))
}

// write gives a program's copy its name only if it is whole and passes the check.
func (s Spool) write(p queue.Program, r io.Reader, check func() error) error {
	path := s.Path(p)
	if err := makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	draft, err := store.NewDraft(filepath.Join(filepath.Dir(path), rand.Text()), path, 0o700)
	if err != nil {
		return err
	}
	defer draft.Close()
	if _, err := io.Copy(draft, r); err != nil {
		return err
	}
	if err := check(); err != nil {
		return err
	}
	return draft.Commit()
}

// Drop removes a job's image and logs.
func (s Spool) Drop(id queue.ID) error {
	return errors.Join(store.Remove(s.Image(id)), os.RemoveAll(s.Log(id, Streams[0])), os.RemoveAll(s.Log(id, Streams[1])))
}
