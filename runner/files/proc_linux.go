package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
)

// A descriptor is what /proc tells about one descriptor of a process.
type descriptor struct {
	pid, fd int
	target  string
	info    fs.FileInfo
	flags   int
	offset  int64
	locks   []image.Lock
	// processLock says that it holds a lock which cannot be handed to another process.
	processLock bool
}

// An identity tells files apart.
type identity struct{ device, inode uint64 }

func (d *descriptor) link() string          { return fmt.Sprintf("/proc/%d/fd/%d", d.pid, d.fd) }
func (d *descriptor) stat() *syscall.Stat_t { return d.info.Sys().(*syscall.Stat_t) }
func (d *descriptor) identity() identity    { return identify(d.info) }
func (d *descriptor) writes() bool          { return d.flags&unix.O_ACCMODE != unix.O_RDONLY }
func (d *descriptor) reads() bool           { return d.flags&unix.O_ACCMODE != unix.O_WRONLY }

// named reports whether the file can be reached by the name that /proc gives.
func (d *descriptor) named() bool {
	info, err := os.Stat(d.target)
	return err == nil && os.SameFile(info, d.info)
}

func listDescriptors(pid int) ([]int, error) {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	var fds []int
	for _, entry := range entries {
		if fd, err := strconv.Atoi(entry.Name()); err == nil {
			fds = append(fds, fd)
		}
	}
	slices.Sort(fds)
	return fds, err
}

func readDescriptor(pid, fd int) (d *descriptor, err error) {
	d = &descriptor{pid: pid, fd: fd}
	if d.target, err = os.Readlink(d.link()); err != nil {
		return nil, err
	}
	if d.info, err = os.Stat(d.link()); err != nil {
		return nil, err
	}
	fdinfo, err := os.ReadFile(fmt.Sprintf("/proc/%d/fdinfo/%d", pid, fd))
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(fdinfo)) {
		key, value, _ := strings.Cut(line, ":")
		switch key {
		case "pos":
			_, err = fmt.Sscan(value, &d.offset)
		case "flags":
			_, err = fmt.Sscanf(value, "%o", &d.flags)
			d.flags &^= unix.O_CLOEXEC
		case "lock":
			err = d.addLock(value)
		}
		if err != nil {
			return nil, fmt.Errorf("descriptor %d: reading %q: %w", fd, line, err)
		}
	}
	return d, nil
}

// addLock reads a line such as "1: OFDLCK ADVISORY WRITE -1 fe:00:1234 0 EOF".
func (d *descriptor) addLock(line string) error {
	var kind, access, last, unused string
	var lock image.Lock
	if _, err := fmt.Sscan(line, &unused, &kind, &unused, &access, &unused, &unused, &lock.Start, &last); err != nil {
		return err
	}
	if end, err := strconv.ParseInt(last, 10, 64); err == nil {
		lock.Length = end - lock.Start + 1
	}
	lock.Flock, lock.Exclusive = kind == "FLOCK", access == "WRITE"
	if lock.Flock || kind == "OFDLCK" {
		d.locks = append(d.locks, lock)
	} else {
		d.processLock = true
	}
	return nil
}

// sharing is whether two descriptors have one open file description.
type sharing int

const (
	separate sharing = iota
	shared
	alike // they look the same, and the kernel will not say more: containers forbid kcmp
)

func compare(a, b *descriptor) sharing {
	if a.identity() != b.identity() {
		return separate
	}
	const kcmpFile = 0
	order, _, errno := unix.Syscall6(unix.SYS_KCMP, uintptr(a.pid), uintptr(b.pid), kcmpFile, uintptr(a.fd), uintptr(b.fd), 0)
	switch {
	case errno == 0 && order == 0:
		return shared
	case errno != 0 && a.flags == b.flags && (a.offset == b.offset || a.flags&unix.O_APPEND != 0):
		return alike
	}
	return separate
}

// Inherited returns the descriptors that this process was started with.
// Call it once: the files that it returns own them.
func Inherited() (map[int]*os.File, error) {
	inherited := map[int]*os.File{0: os.Stdin, 1: os.Stdout, 2: os.Stderr}
	fds, err := Withhold()
	for _, fd := range fds {
		inherited[fd] = os.NewFile(uintptr(fd), fmt.Sprint("descriptor ", fd))
	}
	return inherited, err
}

// Withhold keeps the descriptors that this process inherited, other than the
// standard streams, from reaching its children unasked. It returns them.
func Withhold() (inherited []int, err error) {
	fds, err := listDescriptors(os.Getpid())
	for _, fd := range fds {
		// All that Go opens is closed on exec, and nothing inherited can be.
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.CloseOnExec(fd)
			inherited = append(inherited, fd)
		}
	}
	return inherited, err
}

func checkChildless(pid int) error {
	lists, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // the thread may have ended
		if child, _, _ := strings.Cut(string(children), " "); child != "" {
			name, _ := os.ReadFile("/proc/" + child + "/comm")
			return fmt.Errorf("the program has a child process (%s, pid %s)", strings.TrimSpace(string(name)), child)
		}
	}
	return err
}

func workingDirectory(pid int) (string, error) {
	link := fmt.Sprintf("/proc/%d/cwd", pid)
	dir, err := os.Readlink(link)
	if err != nil {
		return "", err
	}
	if !sameFile(link, dir) {
		return "", fmt.Errorf("the working directory has been removed (%s)", strings.TrimSuffix(dir, deletedSuffix))
	}
	return dir, nil
}

func umask(pid int) (mask int, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, rest, found := strings.Cut(string(status), "\nUmask:")
	if !found {
		return 0, errors.New("/proc does not show the umask: Linux 4.7 or later is needed")
	}
	_, err = fmt.Sscanf(rest, "%o", &mask)
	return mask, err
}

// deletedSuffix follows the last name of a file that has none now.
const deletedSuffix = " (deleted)"

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// ownLink is a path by which one of our own files can be opened anew.
func ownLink(file *os.File) string { return fmt.Sprintf("/proc/self/fd/%d", file.Fd()) }

// open differs from os.OpenFile in leaving O_NONBLOCK as it is asked for.
func open(path string, flags int) (*os.File, error) {
	for {
		fd, err := unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NOCTTY, 0o600)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		} else if err != unix.EINTR {
			return nil, err
		}
	}
}
