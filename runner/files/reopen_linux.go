package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
)

// A Table is the descriptors with which a restored process starts.
type Table struct {
	Files map[int]*os.File

	manifest *image.Manifest
	opened   []*os.File
	outputs  []reopenedOutput
	// stdin is to be moved to stdinOffset, if it is not nil.
	stdin       *os.File
	stdinOffset int64
}

// Reopen opens the files of an image, and checks that they are as they were
// left. It changes none of them: Rewind does. The image must be just past its
// manifest. Given are the files that the host hands to the program.
// The caller must Close the table, once the process has it.
func Reopen(from *image.Reader, given map[int]*os.File) (*Table, error) {
	t := &Table{Files: make(map[int]*os.File), manifest: &from.Manifest}
	if info, err := os.Stat(t.manifest.Dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the working directory %s is gone: put it back", t.manifest.Dir)
	}
	for fd, file := range given {
		if fd > 2 { // a standard stream that the program closed stays closed
			t.Files[fd] = file
		}
	}
	for i := range t.manifest.Files {
		var err error
		if file := &t.manifest.Files[i]; file.Kind == image.Inherited {
			err = t.inherit(file, given[file.Source])
		} else {
			err = t.reopen(file, from)
		}
		if err != nil {
			t.Close()
			return nil, err
		}
	}
	return t, nil
}

// Close releases the host's copies of the descriptors, so that the program
// alone decides when a pipe ends or a lock is dropped.
func (t *Table) Close() { closeAll(t.opened...) }

func (t *Table) assign(opening image.Opening, file *os.File) {
	for _, fd := range opening.Descriptors {
		t.Files[fd] = file
	}
}

func (t *Table) inherit(saved *image.File, given *os.File) error {
	if given == nil {
		return nil
	}
	t.assign(saved.Openings[0], given)
	if saved.Path == "" || !sameFile(saved.Path, ownLink(given)) {
		return nil
	}
	if offset, err := given.Seek(0, io.SeekCurrent); err != nil || offset != 0 {
		return err
	}
	t.stdin, t.stdinOffset = given, saved.Openings[0].Offset
	return checkContent(saved, ownLink(given))
}

func (t *Table) reopen(saved *image.File, from *image.Reader) error {
	// Every opening is made through one anchor, so all are of the file that was checked.
	anchor, err := findAgain(saved, from)
	if err != nil {
		return err
	}
	defer closeAll(anchor)
	for _, opening := range saved.Openings {
		file, err := open(ownLink(anchor), flagBits(opening.Flags))
		if err == nil {
			t.opened = append(t.opened, file)
			t.assign(opening, file)
			err = resume(file, opening)
		}
		if err != nil {
			return fmt.Errorf("reopening %s: %w", label(saved), err)
		}
	}
	switch saved.Kind {
	case image.Unlinked:
		return anchor.Chmod(saved.Mode.Perm())
	case image.Input:
		return checkContent(saved, ownLink(anchor))
	case image.Output:
		return t.addOutput(saved, anchor)
	}
	return nil
}

func findAgain(saved *image.File, from *image.Reader) (anchor *os.File, err error) {
	switch saved.Kind {
	case image.Pipe:
		anchor, err = refillPipe(saved, from)
	case image.Unlinked:
		anchor, err = refillUnlinked(saved, from)
	default:
		return findByName(saved)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = fmt.Errorf("remaking %s: %w", label(saved), errno)
	}
	return anchor, err
}

func findByName(saved *image.File) (*os.File, error) {
	anchor, err := open(saved.Path, unix.O_PATH)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s, which the program has open, is gone: put it back", saved.Path)
	} else if err != nil {
		return nil, fmt.Errorf("reopening %s: %w", saved.Path, err)
	}
	info, err := anchor.Stat()
	if err == nil && (info.Mode().Type() != saved.Mode.Type() || lostPlace(saved, info)) {
		err = fmt.Errorf("%s has been replaced since the checkpoint: put back the one that was there", saved.Path)
	}
	if err != nil {
		closeAll(anchor)
		return nil, err
	}
	return anchor, nil
}

// lostPlace reports whether a directory was partly read, and is now a copy,
// in which the position would mean nothing.
func lostPlace(saved *image.File, now fs.FileInfo) bool {
	if saved.Kind != image.Directory || now.Sys().(*syscall.Stat_t).Ino == saved.Inode {
		return false
	}
	for _, opening := range saved.Openings {
		if opening.Offset != 0 {
			return true
		}
	}
	return false
}

// resume gives a new opening the offset and locks of the old.
func resume(file *os.File, opening image.Opening) error {
	if opening.Offset != 0 {
		if _, err := unix.Seek(int(file.Fd()), opening.Offset, io.SeekStart); err != nil {
			return err
		}
	}
	for _, lock := range opening.Locks {
		if err := relock(file, lock); errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
			return errors.New("another process holds the program's lock on it")
		} else if err != nil {
			return err
		}
	}
	return nil
}

func relock(file *os.File, lock image.Lock) error {
	how, region := unix.LOCK_SH, unix.Flock_t{Type: unix.F_RDLCK, Start: lock.Start, Len: lock.Length}
	if lock.Exclusive {
		how, region.Type = unix.LOCK_EX, unix.F_WRLCK
	}
	if lock.Flock {
		return unix.Flock(int(file.Fd()), how|unix.LOCK_NB)
	}
	return unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &region)
}

func checkContent(saved *image.File, path string) error {
	same, err := unchanged(saved, path)
	if err != nil {
		return fmt.Errorf("reading %s: %w", saved.Path, err)
	}
	if !same {
		return fmt.Errorf("%s has changed since the checkpoint: put it back as it was (%d bytes), or start the job again",
			saved.Path, saved.Size)
	}
	return nil
}

func label(file *image.File) string {
	switch file.Kind {
	case image.Pipe:
		return "a pipe"
	case image.Unlinked:
		return "the unlinked file " + file.Path
	}
	return file.Path
}
