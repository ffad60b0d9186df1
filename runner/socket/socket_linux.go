// Package socket makes unix sockets at paths of any length, and tells who is at the other end.
package socket

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Listen makes a socket, in place of any that is there. Closing it leaves its file.
func Listen(path string) (*net.UnixListener, error) {
	_ = os.Remove(path)
	listener, err := at(path, func(address *net.UnixAddr) (*net.UnixListener, error) { return net.ListenUnix("unix", address) })
	if err == nil {
		listener.SetUnlinkOnClose(false)
	}
	return listener, err
}

// Dial connects to a socket.
func Dial(path string) (*net.UnixConn, error) {
	return at(path, func(address *net.UnixAddr) (*net.UnixConn, error) { return net.DialUnix("unix", nil, address) })
}

// IsAbsent reports whether Dial failed because nothing listens.
func IsAbsent(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ECONNREFUSED)
}

// at goes by way of the folder's descriptor, since an address holds only 107 bytes.
func at[T any](path string, use func(*net.UnixAddr) (T, error)) (result T, err error) {
	dir, err := unix.Open(filepath.Dir(path), unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err == nil {
		result, err = use(&net.UnixAddr{Net: "unix", Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir, filepath.Base(path))})
		_ = unix.Close(dir)
	}
	if errno, ok := errors.AsType[unix.Errno](err); ok {
		err = fmt.Errorf("%s: %w", path, errno)
	}
	return result, err
}

// A Peer is the process at the other end, as it was when it connected or listened.
type Peer struct {
	unix.Ucred
	Groups []uint32
}

// PeerOf asks the kernel who is at the other end.
func PeerOf(conn *net.UnixConn) (peer Peer, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return peer, err
	}
	controlErr := raw.Control(func(fd uintptr) {
		var credentials *unix.Ucred
		if credentials, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED); err == nil {
			peer.Ucred = *credentials
			peer.Groups, err = peerGroups(fd)
		}
	})
	return peer, errors.Join(controlErr, err)
}

func peerGroups(fd uintptr) ([]uint32, error) {
	for size := uint32(256); ; { // the kernel corrects it
		groups := make([]uint32, size/4)
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, fd, unix.SOL_SOCKET, unix.SO_PEERGROUPS,
			uintptr(unsafe.Pointer(&groups[0])), uintptr(unsafe.Pointer(&size)), 0)
		if errno == 0 {
			return groups[:size/4], nil
		} else if errno != unix.ERANGE {
			return nil, os.NewSyscallError("getsockopt", errno)
		}
	}
}
