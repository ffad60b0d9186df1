package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
)

// A SetAside is the end of an output file, moved away by a restore.
type SetAside struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Bytes int64  `json:"bytes"`
}

type reopenedOutput struct {
	saved *image.File
	file  *os.File
	// stopped says that the job has not written to it since the checkpoint.
	stopped bool
}

// The attribute that marks the output of a stopped job.
func markName(m *image.Manifest) string  { return "user.acc.stopped." + m.Job }
func markValue(m *image.Manifest) string { return fmt.Sprint(m.Saved.UnixNano()) }

// MarkStopped notes on each output that the program, now dead, never ran past
// this checkpoint. Where that cannot be done, a restore assumes that it did.
func (s *Snapshot) MarkStopped(m *image.Manifest) {
	for _, output := range s.outputs {
		_ = unix.Fsetxattr(int(output.file.Fd()), markName(m), []byte(markValue(m)), 0)
	}
}

func (t *Table) addOutput(saved *image.File, anchor *os.File) error {
	if err := checkContent(saved, ownLink(anchor)); err != nil {
		return err
	}
	file, err := open(ownLink(anchor), unix.O_RDWR|unix.O_APPEND)
	if err != nil {
		return fmt.Errorf("reopening %s: %w", saved.Path, err)
	}
	t.opened = append(t.opened, file)

	mark := make([]byte, 32)
	n, err := unix.Fgetxattr(int(file.Fd()), markName(t.manifest), mark)
	stopped := err == nil && string(mark[:n]) == markValue(t.manifest)
	t.outputs = append(t.outputs, reopenedOutput{saved, file, stopped})

	info, err := file.Stat()
	if err == nil && stopped && info.Size() > saved.Size && slices.ContainsFunc(saved.Openings, overwrites) {
		return fmt.Errorf("%s has grown since the job was stopped, and the job would overwrite what was added: "+
			"move that away, leaving the first %d bytes", saved.Path, saved.Size)
	}
	return err
}

// overwrites reports whether an opening writes at its offset, and not at the end.
func overwrites(opening image.Opening) bool {
	flags := flagBits(opening.Flags)
	return flags&unix.O_ACCMODE != unix.O_RDONLY && flags&unix.O_APPEND == 0
}

// Rewind takes the files back to the checkpoint. Call it only when the image is
// known to be whole, and before the program runs. It returns what it has moved,
// even if it then fails.
func (t *Table) Rewind() (moved []SetAside, err error) {
	for _, output := range t.outputs {
		if !output.stopped {
			aside, err := cutBack(output.file, output.saved.Size, output.saved.Path, filepath.Dir(output.saved.Path))
			if err != nil {
				return moved, fmt.Errorf("cutting %s back to the checkpoint: %w", output.saved.Path, err)
			}
			if aside.Bytes > 0 {
				moved = append(moved, aside)
			}
		}
		// The mark must be gone from the disk before the program writes.
		if unix.Fremovexattr(int(output.file.Fd()), markName(t.manifest)) == nil {
			if err := unix.Fsync(int(output.file.Fd())); err != nil {
				return moved, fmt.Errorf("writing %s: %w", output.saved.Path, err)
			}
		}
	}
	if t.stdin != nil {
		_, err = t.stdin.Seek(t.stdinOffset, io.SeekStart)
	}
	return moved, err
}

// cutBack moves what lies past size to a new file in a folder.
func cutBack(file *os.File, size int64, path, folder string) (SetAside, error) {
	info, err := file.Stat()
	if err != nil || info.Size() <= size {
		return SetAside{}, err
	}
	mode := info.Mode().Perm()
	if folder != filepath.Dir(path) {
		mode = 0o600 // its own folder may have been its only guard
	}
	aside, err := createAside(folder, path, mode)
	if err != nil {
		return SetAside{}, err
	}
	defer closeAll(aside)
	n, err := copyTail(aside, file, size)
	if err == nil {
		err = shorten(file, size+n, size)
	}
	if err != nil {
		_ = os.Remove(aside.Name())
		return SetAside{}, err
	}
	return SetAside{From: path, To: aside.Name(), Bytes: n}, nil
}

// shorten fails if the file has grown. No call both checks and cuts, so a lease
// holds up whoever opens the file between the two. None can be had on a file that
// is open elsewhere, and then the calls only follow each other closely.
func shorten(file *os.File, from, to int64) error {
	if lease(file, unix.F_WRLCK) == nil {
		defer func() { _ = lease(file, unix.F_UNLCK) }()
	}
	fd := int(file.Fd())
	if size, err := unix.Seek(fd, 0, io.SeekEnd); err != nil {
		return err
	} else if size != from {
		return errors.New("another process is writing to it")
	}
	return unix.Ftruncate(fd, to)
}

func lease(file *os.File, kind int) error {
	// The holder is sent a signal when another waits. Go takes this one for its own.
	if _, err := unix.FcntlInt(file.Fd(), unix.F_SETSIG, int(unix.SIGURG)); err != nil {
		return err
	}
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, kind)
	return err
}

// copyTail makes a durable copy.
func copyTail(to, file *os.File, size int64) (int64, error) {
	if _, err := file.Seek(size, io.SeekStart); err != nil {
		return 0, err
	}
	n, err := io.Copy(to, file)
	if err == nil {
		err = to.Sync()
	}
	if err == nil {
		err = syncPath(filepath.Dir(to.Name()))
	}
	return n, err
}

// createAside picks a name that neither out* nor *.csv would match, lest rows be
// gathered twice.
func createAside(folder, path string, mode fs.FileMode) (*os.File, error) {
	for n := 1; ; n++ {
		name := filepath.Join(folder, fmt.Sprintf("set-aside.%.200s.%d", filepath.Base(path), n))
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if !errors.Is(err, fs.ErrExist) {
			return file, err
		}
	}
}
