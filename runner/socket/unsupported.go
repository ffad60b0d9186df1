//go:build !linux

package socket

import (
	"errors"
	"net"
)

// This file stands in for the package elsewhere than on Linux. The others document it.

var errNeedsLinux = errors.New("the queue needs Linux, for its sockets' credentials")

type Peer struct {
	Pid      int32
	Uid, Gid uint32
	Groups   []uint32
}

func Listen(string) (*net.UnixListener, error) { return nil, errNeedsLinux }
func Dial(string) (*net.UnixConn, error)       { return nil, errNeedsLinux }
func IsAbsent(error) bool                      { return false }
func PeerOf(*net.UnixConn) (Peer, error)       { return Peer{}, errNeedsLinux }
