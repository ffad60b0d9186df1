package store

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

var errLocked = errors.New("locked")

func inUse(name string) error {
	return fmt.Errorf("%s is in use by another accrun: wait for it, or stop it first", name)
}

// CheckIdle fails if an accrun is saving to the image: its program still runs,
// and a second one would write to the same files.
func CheckIdle(name string) error {
	path, err := resolve(name)
	if err != nil {
		return nil
	}
	file, err := os.OpenFile(lockPath(path), os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = file.Close() }()
	if errors.Is(flock(file, unix.LOCK_SH|unix.LOCK_NB), errLocked) {
		return inUse(name)
	}
	return nil
}

// acquire makes and locks a lock file.
func acquire(path string) (*os.File, error) {
	for {
		file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
		if err != nil {
			return nil, err
		}
		// Its last holder may have removed it since we opened it.
		if err = flock(file, unix.LOCK_EX|unix.LOCK_NB); err == nil && isAt(file, path) {
			return file, nil
		}
		_ = file.Close()
		if err != nil {
			return nil, err
		}
	}
}

func release(lock *os.File) {
	_ = os.Remove(lock.Name())
	_ = lock.Close()
}

func flock(file *os.File, how int) error {
	for {
		switch err := unix.Flock(int(file.Fd()), how); err {
		case unix.EINTR:
		case unix.EWOULDBLOCK:
			return errLocked
		default:
			return err
		}
	}
}

func isAt(file *os.File, path string) bool {
	held, heldErr := file.Stat()
	named, namedErr := os.Stat(path)
	return heldErr == nil && namedErr == nil && os.SameFile(held, named)
}
