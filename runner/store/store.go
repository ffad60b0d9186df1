// Package store keeps an image on disk: private, replaced atomically and
// durably, used by one accrun at a time, and with its program beside it.
//
// For an image named job.image, of a program named job, the folder holds:
//
//	job.image              the last good checkpoint, and perhaps the one before
//	job.image.previous     the one before, when job.image does not have it
//	job.HASH.UID.accbin    the program, shared by the folder's images of it
//	.job.image.lock        while an accrun uses the image
//	.job.image.new         while a checkpoint is being written to a new file
//	.job.image.journal     a folder, for the files that the job has changed since
package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/acc/acc/rtlib/image"
)

// A Store is the sole right to write one image.
type Store struct {
	name string // as the user wrote it
	path string
	lock *os.File
	kept *os.File // the program's copy, locked against sweeping
	last *last
}

// Open claims an image, which need not exist yet.
func Open(name string) (*Store, error) {
	path, err := resolve(name)
	if err != nil {
		return nil, fmt.Errorf("cannot keep an image at %s: %w", name, cause(err))
	}
	s := &Store{name: name, path: path}
	if err := s.checkReplaceable(); err != nil {
		return nil, err
	}
	if s.lock, err = acquire(lockPath(path)); errors.Is(err, errLocked) {
		return nil, inUse(name)
	} else if err != nil {
		return nil, fmt.Errorf("cannot keep an image at %s: %w; name another place with --image", name, cause(err))
	}
	_ = os.Remove(s.draftPath()) // left by an accrun that was killed
	return s, nil
}

// Name returns the image's name, as it was given to Open.
func (s *Store) Name() string { return s.name }

// Holds reports whether name is a name of this store's image.
func (s *Store) Holds(name string) bool {
	path, err := resolve(name)
	return err == nil && path == s.path
}

// JournalPath returns the folder for the journal that goes with an image.
func JournalPath(name string) (string, error) {
	path, err := resolve(name)
	return hidden(path, journalSuffix), err
}

// Close removes the programs that no image needs, and gives up the claim.
func (s *Store) Close() {
	s.last.close()
	s.sweep()
	if s.kept != nil {
		_ = s.kept.Close()
	}
	release(s.lock)
}

// checkReplaceable keeps a mistyped --image from destroying a file.
// One that has a previous checkpoint beside it is taken for a damaged image.
func (s *Store) checkReplaceable() error {
	if !isForeign(s.path) {
		return nil
	}
	if _, err := Peek(previousPath(s.path)); err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w, so it will not be replaced: remove it, or choose another name", s.name, image.ErrForeign)
}

func isForeign(path string) bool {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return false
	}
	_, err = Peek(path)
	return errors.Is(err, image.ErrForeign)
}

// spareForeign gives a second name to a file that is about to be replaced, if it does not look like an image.
func spareForeign(path string) error {
	if !isForeign(path) {
		return nil
	}
	spare := path + ".damaged"
	_ = os.Remove(spare)
	if os.Link(path, spare) == nil {
		return nil
	}
	// Without links it takes a copy, since a job that finds no image starts again.
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	out, err := os.OpenFile(spare, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, file)
	return errors.Join(err, out.Sync(), out.Close())
}

const (
	previousSuffix = ".previous"
	journalSuffix  = ".journal"
)

func previousPath(path string) string { return path + previousSuffix }

func (s *Store) draftPath() string { return hidden(s.path, ".new") }

func lockPath(path string) string { return hidden(path, ".lock") }

func hidden(path, suffix string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+suffix)
}

// resolve follows symbolic links, so that a save replaces the image and not
// the link, and every name of an image leads to one lock.
func resolve(name string) (string, error) {
	const mostLinks = 40
	for range mostLinks {
		dir, base := filepath.Split(name)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", err
		}
		target, err := os.Readlink(filepath.Join(dir, base))
		if err != nil {
			return absolute(filepath.Join(dir, base))
		}
		if name = target; !filepath.IsAbs(target) {
			name = dir + "/" + target
		}
	}
	return "", syscall.ELOOP
}

// absolute differs from filepath.Abs in not trusting $PWD, which may hold links.
func absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	dir, err := syscall.Getwd()
	return filepath.Join(dir, path), err
}

// cause drops the names of working files, which would only puzzle.
func cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}
