package files

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Before a call that changes a file, a program connects to its watcher, sends an
// announcement and waits for one byte. The other side is in the patch of package
// syscall. An announcement is a heading, then two paths, each ended by a zero byte.
type heading struct {
	Action action
	Flags  int32
	// Folders are the descriptors to which the paths are relative.
	Folders [2]int32
}

type action int32

const (
	opening     action = 1 + iota // for writing, with the flags of open
	making                        // a folder or a link
	removing                      //
	renaming                      // with the flags of renameat2
	overwriting                   // the first descriptor is about to be used for more than adding to its file
)

type announcement struct {
	heading
	pid   int
	paths [2]string
}

// A listener has an abstract socket, whose name is its eight bytes.
type listener struct {
	name uint64
	fd   int
	done chan struct{}
}

func listen(hear func(announcement)) (*listener, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	l := &listener{name: rand.Uint64() | 1, fd: fd, done: make(chan struct{})}
	if err = unix.Bind(fd, &unix.SockaddrUnix{Name: string(binary.LittleEndian.AppendUint64([]byte("@"), l.name))}); err == nil {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		_ = unix.Close(fd)
		return nil, os.NewSyscallError("bind", err)
	}
	go l.serve(hear)
	return l, nil
}

func (l *listener) serve(hear func(announcement)) {
	defer close(l.done)
	buffer := make([]byte, 3*unix.PathMax)
	for {
		conn, _, err := unix.Accept4(l.fd, unix.SOCK_CLOEXEC)
		if err == unix.EINVAL {
			return
		} else if err != nil {
			time.Sleep(time.Millisecond) // until there is a descriptor to spare
			continue
		}
		// Anyone can connect, and we act with our own rights.
		if peer, err := unix.GetsockoptUcred(conn, unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil && int(peer.Uid) == os.Geteuid() {
			n, err := unix.Read(conn, buffer)
			for err == unix.EINTR {
				n, err = unix.Read(conn, buffer)
			}
			if a, ok := parseAnnouncement(buffer[:max(n, 0)]); ok {
				a.pid = int(peer.Pid)
				hear(a)
			}
		}
		_ = unix.Send(conn, []byte{1}, unix.MSG_NOSIGNAL)
		_ = unix.Close(conn)
	}
}

func (l *listener) close() {
	_ = unix.Shutdown(l.fd, unix.SHUT_RDWR)
	<-l.done
	_ = unix.Close(l.fd)
}

func parseAnnouncement(packet []byte) (a announcement, ok bool) {
	n, err := binary.Decode(packet, binary.LittleEndian, &a.heading)
	copy(a.paths[:], strings.Split(string(packet[n:]), "\x00"))
	return a, err == nil
}

// resolve returns one of the paths without links, or "" if it leads to no place
// that a restore should touch. A link at its very end is followed only if asked.
func (a announcement) resolve(which int, follow bool) string {
	path := a.paths[which]
	if !filepath.IsAbs(path) {
		link := fmt.Sprintf("/proc/%d/fd/%d", a.pid, a.Folders[which])
		if a.Folders[which] == unix.AT_FDCWD {
			link = fmt.Sprintf("/proc/%d/cwd", a.pid)
		}
		base, err := os.Readlink(link)
		if err != nil || !filepath.IsAbs(base) {
			return ""
		}
		path = base + "/" + path
	}
	const mostLinks = 40
	for range mostLinks {
		dir, name := filepath.Split(strings.TrimRight(path, "/"))
		if isSystemPath(path) || name == "." || name == ".." || name == "" {
			break
		}
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil || isSystemPath(dir+"/") {
			break
		}
		target, err := os.Readlink(filepath.Join(dir, name))
		if err != nil || !follow {
			return filepath.Join(dir, name)
		}
		if path = target; !filepath.IsAbs(target) {
			path = dir + "/" + target
		}
	}
	return ""
}

// isSystemPath also covers /dev/stdout and /proc/self, which would mean our own.
func isSystemPath(path string) bool {
	return strings.HasPrefix(path, "/proc/") || strings.HasPrefix(path, "/sys/") ||
		strings.HasPrefix(path, "/dev/") && !strings.HasPrefix(path, "/dev/shm/")
}
