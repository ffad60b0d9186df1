package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
)

// writebackStep is how much is written between requests to start on the disk.
const writebackStep = 4 << 20

// An eagerFile sets the disk to work as it is written, leaving little to wait for at the end.
type eagerFile struct {
	file          *os.File
	target        string
	size, flushed int64
	written       atomic.Int64
}

func (f *eagerFile) Write(p []byte) (int, error) {
	n, err := f.file.WriteAt(p, f.size)
	f.size += int64(len(p)) // WriteAt does not count what it wrote before it failed
	f.written.Add(int64(n))
	// Stop short of the last page, which the next write will change.
	if whole := f.size - f.size%writebackStep; whole > f.flushed {
		startWriteback(f.file, f.flushed, whole-f.flushed)
		f.flushed = whole
	}
	return n, f.failed(err)
}

func (f *eagerFile) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("writing %s: %w", f.target, cause(err))
}

// A spool reserves room ahead, which makes writing to it quicker.
type spool struct {
	*os.File
	size, reserved int64
}

func (s *spool) Write(p []byte) (int, error) {
	if s.size += int64(len(p)); s.size > max(s.reserved, writebackStep) {
		const most = 64 << 20
		next := s.size + min(s.size, most)
		reserve(s.File, s.reserved, next-s.reserved)
		s.reserved = next
	}
	return s.File.Write(p)
}

// A Draft is a file that takes its name only once it is whole and on disk.
type Draft struct {
	eagerFile
	committed bool
}

// Draft begins the next image. The caller must Close it.
func (s *Store) Draft() (*Draft, error) { return NewDraft(s.draftPath(), s.path, 0o600) }

// NewDraft begins a file at path, which Commit moves to target. The caller must Close it.
func NewDraft(path, target string, mode os.FileMode) (*Draft, error) {
	d := &Draft{eagerFile: eagerFile{target: target}}
	var err error
	if d.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
		return nil, d.failed(err)
	}
	return d, nil
}

// Commit puts the draft in its target's place.
func (d *Draft) Commit() error {
	if err := errors.Join(d.file.Sync(), d.file.Close()); err != nil {
		return d.failed(err)
	}
	if err := os.Rename(d.file.Name(), d.target); err != nil {
		return d.failed(err)
	}
	d.committed = true
	return d.failed(SyncDir(filepath.Dir(d.target)))
}

// SyncDir puts the names in a folder on disk.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// Close discards the draft unless it was committed.
func (d *Draft) Close() {
	if !d.committed {
		_ = d.file.Close()
		_ = os.Remove(d.file.Name())
	}
}
