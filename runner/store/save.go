package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/acc/acc/rtlib/image"
)

// A Save is a generation on its way into the image: at the end of its file, or in a new one.
type Save struct {
	*image.Writer
	store  *Store
	out    *eagerFile
	start  int64
	header image.Header
	draft  *Draft // nil if the file is the image's own
	spool  *os.File
	kept   bool
}

// Begin begins a checkpoint. Call it before the program is stopped, since it may
// have to wait for the last one to be indexed. The caller must Close the save.
func (s *Store) Begin() (*Save, error) {
	if basis := s.last.basis(); basis != nil {
		if save, err := s.appendTo(basis); err == nil {
			if s.last.isUntouched(save.out.file) {
				return save, nil
			}
			save.Close()
		}
	}
	return s.beginAnew()
}

func (s *Store) beginAnew() (*Save, error) {
	draft, err := s.Draft()
	if err != nil {
		return nil, err
	}
	out := &draft.eagerFile
	out.size = int64(image.HeaderSize)
	return &Save{Writer: image.NewWriter(out, out.size, nil), store: s, out: out, draft: draft}, nil
}

func (s *Store) appendTo(basis *image.Basis) (*Save, error) {
	file, err := os.OpenFile(s.path, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	header, err := image.ReadHeader(file)
	size, seekErr := file.Seek(0, io.SeekEnd)
	if err := errors.Join(err, seekErr); err != nil {
		_ = file.Close()
		return nil, err
	}
	out := &eagerFile{file: file, target: s.path, size: size, flushed: size}
	return &Save{Writer: image.NewWriter(out, size, basis), store: s, out: out, start: size, header: header}, nil
}

// Hurry leaves compression and all writing of the image to Commit. Until then
// what has changed waits in a nameless file, which seldom leaves the page cache.
func (v *Save) Hurry() (err error) {
	path := hidden(v.store.path, ".spool")
	_ = os.Remove(path)
	if v.spool, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return v.out.failed(err)
	}
	v.Defer(&spool{File: v.spool})
	return os.Remove(path)
}

// Commit makes the save the image's newest checkpoint, once it is on disk.
func (v *Save) Commit(manifest *image.Manifest) error {
	root, err := v.Finish(manifest)
	if err != nil {
		return err
	}
	if err := v.commit(image.Header{Newest: root, Previous: v.header.Newest}); err != nil {
		return err
	}
	if v.draft == nil {
		_ = os.Remove(previousPath(v.store.path)) // the image has a later one
	}
	return nil
}

func (v *Save) commit(header image.Header) error {
	if v.draft != nil {
		if _, err := v.out.file.WriteAt(header.Bytes(), 0); err != nil {
			return v.out.failed(err)
		}
		return v.store.replace(v.draft)
	}
	if err := v.out.file.Sync(); err != nil {
		return v.out.failed(err)
	}
	v.kept = true
	if err := writeHeader(v.out.file, header); err != nil {
		return v.out.failed(err)
	}
	if !isAt(v.out.file, v.store.path) {
		return fmt.Errorf("%s was moved or replaced during the save", v.store.name)
	}
	return nil
}

func writeHeader(file *os.File, header image.Header) error {
	if _, err := file.WriteAt(header.Bytes(), 0); err != nil {
		return err
	}
	return file.Sync()
}

// Size returns the size of the image, after Commit.
func (v *Save) Size() int64 { return v.out.size }

// Written returns how much of that the save wrote.
func (v *Save) Written() int64 { return v.out.written.Load() + int64(image.HeaderSize) }

// Close discards the save unless it was committed.
func (v *Save) Close() {
	v.Writer.Close()
	if v.spool != nil {
		_ = v.spool.Close()
	}
	if v.draft != nil {
		v.draft.Close()
		return
	}
	if !v.kept && v.out.size > v.start {
		_ = v.out.file.Truncate(v.start)
		v.store.last.retouch()
	}
	_ = v.out.file.Close()
}

// replace puts a draft in the image's place. The file that was there becomes the
// previous one, if it holds the checkpoint that the job last saved or came from.
func (s *Store) replace(draft *Draft) error {
	if err := draft.file.Sync(); err != nil {
		return draft.failed(err)
	}
	previous := previousPath(s.path)
	if err := spareForeign(s.path); err != nil {
		return err
	}
	if !s.last.isAt(previous) {
		_ = os.Remove(previous)
		if s.last.isAt(s.path) {
			_ = os.Link(s.path, previous) // some file systems cannot, and do without
		}
	}
	return draft.Commit()
}

// MarkFinished records how the job has ended, and a copy of its standard output.
// If there is no image, it makes one that holds only this.
func (s *Store) MarkFinished(manifest *image.Manifest, stdout io.Reader) error {
	save, err := s.appendTo(nil)
	if errors.Is(err, fs.ErrNotExist) || image.IsDamage(err) {
		save, err = s.beginAnew()
	}
	if err != nil {
		return err
	}
	defer save.Close()
	if err := save.WriteStdout(stdout); err != nil {
		return err
	}
	header := save.header
	if header.Ending, err = save.Finish(manifest); err != nil {
		return err
	}
	return save.commit(header)
}

// MarkUnfinished takes that back, for a job that is about to run on from the image.
func (s *Store) MarkUnfinished() error {
	if _, err := PeekEnding(s.path); err != nil {
		return nil
	}
	file, err := os.OpenFile(s.path, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrPermission) {
		return nil // its owner wants it to stay as it is
	} else if err != nil {
		return err
	}
	header, err := image.ReadHeader(file)
	if header.Ending = (image.Root{}); err == nil {
		err = writeHeader(file, header)
	}
	return errors.Join(err, file.Close())
}
