package files

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
)

// addPipe copies a pipe's unread bytes into a pipe of ours, with tee, which
// leaves them where they are.
func (s *Snapshot) addPipe(file *image.File, ends []*descriptor) error {
	if slices.ContainsFunc(ends, func(d *descriptor) bool { return d.flags&unix.O_DIRECT != 0 }) {
		return unsavable("a pipe in packet mode")
	}
	if err := checkPrivate(ends); err != nil {
		return err
	}
	theirs, err := open(ends[0].link(), unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return err
	}
	defer closeAll(theirs)
	capacity, err := unix.FcntlInt(theirs.Fd(), unix.F_GETPIPE_SZ, 0)
	if err != nil {
		return err
	}
	unread, err := unix.IoctlGetInt(int(theirs.Fd()), unix.TIOCINQ)
	if err != nil {
		return err
	}
	file.Path, file.Size = "", int64(capacity)

	r, w, err := newPipe(capacity)
	if err != nil {
		return err
	}
	defer closeAll(w)
	s.contents = append(s.contents, r)
	if unread == 0 {
		return nil
	}
	copied, err := unix.Tee(int(theirs.Fd()), int(w.Fd()), unread, unix.SPLICE_F_NONBLOCK)
	if err == nil && int(copied) != unread {
		return fmt.Errorf("got %d of its %d bytes", copied, unread)
	}
	return err
}

// checkPrivate makes sure that an end which the program lacks is closed, and
// not with another process.
func checkPrivate(ends []*descriptor) error {
	var access int
	var farEndClosed int16
	switch {
	case !slices.ContainsFunc(ends, (*descriptor).writes):
		access, farEndClosed = unix.O_RDONLY, unix.POLLHUP
	case !slices.ContainsFunc(ends, (*descriptor).reads):
		access, farEndClosed = unix.O_WRONLY, unix.POLLERR
	default:
		return nil
	}
	end, err := open(ends[0].link(), access|unix.O_NONBLOCK)
	if err != nil {
		return err
	}
	defer closeAll(end)
	probe := []unix.PollFd{{Fd: int32(end.Fd())}}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		_, err = unix.Poll(probe, 0)
	}
	if err == nil && probe[0].Revents&farEndClosed == 0 {
		return unsavable("a pipe to another process")
	}
	return err
}

// refillPipe makes a pipe that holds the image's next content, and returns its
// read end. Either end can be opened anew through that.
func refillPipe(file *image.File, from *image.Reader) (*os.File, error) {
	r, w, err := newPipe(int(file.Size))
	if err != nil {
		return nil, err
	}
	defer closeAll(w)
	// Content that does not fit must fail rather than wait for a reader.
	if err = unix.SetNonblock(int(w.Fd()), true); err == nil {
		err = from.CopyContent(w)
	}
	if err != nil {
		closeAll(r)
		return nil, err
	}
	return r, nil
}

func newPipe(capacity int) (r, w *os.File, err error) {
	var fds [2]int
	if err := unix.Pipe2(fds[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	r, w = os.NewFile(uintptr(fds[0]), "pipe"), os.NewFile(uintptr(fds[1]), "pipe")
	if _, err := unix.FcntlInt(w.Fd(), unix.F_SETPIPE_SZ, capacity); err != nil {
		closeAll(r, w)
		return nil, nil, err
	}
	return r, w, nil
}
