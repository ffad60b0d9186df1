// Package spool is one user's folder in a queue:
//
//	logs/ID.out, logs/ID.err    what a job has printed, if anything
//	images/ID.image             its last checkpoint
//	programs/KEY/NAME           a program or an image, as it was submitted
//	visitors/DIGEST/NAME        the program of a job that has come from another host
//
// The user owns it and can put anything there, so it must only ever be touched
// with that user's rights.
package spool

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/store"
)

// A Spool is the folder's path.
type Spool string

// Streams name a job's logs, in the order of their descriptors.
var Streams = [2]string{"out", "err"}

// Make makes the folders within.
func (s Spool) Make() error {
	for _, name := range []string{"logs", "images", "programs"} {
		if err := makeDir(filepath.Join(string(s), name)); err != nil {
			return err
		}
	}
	return nil
}

// makeDir makes a private folder that will outlast a power cut, unless there is one.
func makeDir(path string) error {
	if err := os.Mkdir(path, 0o700); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return store.SyncDir(filepath.Dir(path))
}

// Log returns the path of one of a job's Streams.
func (s Spool) Log(id queue.ID, stream string) string {
	return filepath.Join(string(s), "logs", fmt.Sprintf("%d.%s", id, stream))
}

// Image returns the path of a job's checkpoint.
func (s Spool) Image(id queue.ID) string {
	return filepath.Join(string(s), "images", fmt.Sprintf("%d.image", id))
}

// ReadLog returns up to most bytes from an offset.
func (s Spool) ReadLog(id queue.ID, stream string, offset, most int64) ([]byte, error) {
	file, info, err := openRegular(s.Log(id, stream))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data := make([]byte, min(most, max(0, info.Size()-offset)))
	n, err := file.ReadAt(data, offset)
	if errors.Is(err, io.EOF) { // a restore has cut it back
		err = nil
	}
	return data[:n], err
}

// Sweep removes what belongs to none of these jobs and programs.
func (s Spool) Sweep(jobs map[queue.ID]bool, programKeys map[string]bool) error {
	ofNoJob := func(name string) bool {
		number, extension, _ := strings.Cut(name, ".")
		id, err := strconv.ParseUint(number, 10, 64)
		return err == nil && !strings.Contains(extension, ".") && !jobs[queue.ID(id)]
	}
	defer store.Sweep(filepath.Join(string(s), "images"))
	return errors.Join(s.removeIf("logs", ofNoJob), s.removeIf("images", ofNoJob),
		s.removeIf("programs", func(key string) bool { return !programKeys[key] }))
}

func (s Spool) removeIf(folder string, spare func(name string) bool) error {
	entries, err := os.ReadDir(filepath.Join(string(s), folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if spare(entry.Name()) {
			err = cmp.Or(err, os.RemoveAll(filepath.Join(string(s), folder, entry.Name())))
		}
	}
	return err
}

// openRegular never waits, as opening a named pipe would.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%s is not a regular file", path)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, info, nil
}
