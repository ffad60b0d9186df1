package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// writebackStep is how much is written between requests to start on the disk.
const writebackStep = 4 << 20

// A Draft is a file that takes its name only once it is whole and on disk.
type Draft struct {
	file      *os.File
	target    string
	size      int64
	flushed   int64
	committed bool
}

// Draft begins the next image. The caller must Close it.
func (s *Store) Draft() (*Draft, error) { return NewDraft(s.draftPath(), s.path, 0o600) }

// NewDraft begins a file at path, which Commit moves to target. The caller must Close it.
func NewDraft(path, target string, mode os.FileMode) (*Draft, error) {
	d := &Draft{target: target}
	var err error
	if d.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
		return nil, d.failed(err)
	}
	return d, nil
}

// Write sets the disk to work as it goes, leaving Commit little to wait for.
func (d *Draft) Write(p []byte) (int, error) {
	n, err := d.file.Write(p)
	d.size += int64(n)
	// Stop short of the last page, which the next write will change.
	if whole := d.size - d.size%writebackStep; whole > d.flushed {
		_ = unix.SyncFileRange(int(d.file.Fd()), d.flushed, whole-d.flushed, unix.SYNC_FILE_RANGE_WRITE)
		d.flushed = whole
	}
	return n, d.failed(err)
}

// Size returns the number of bytes written.
func (d *Draft) Size() int64 { return d.size }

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

func (d *Draft) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("writing %s: %w", d.target, cause(err))
}
