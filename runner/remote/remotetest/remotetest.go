// Package remotetest plays another host, on loopback, for tests that need no daemon.
package remotetest

import (
	"net"
	"os"
	"testing"
	"time"

	"github.com/acc/acc/runner/remote"
	"github.com/acc/acc/runner/ticket"
)

// Admit returns one stay, for [runner.Control.Move]. The guest is a goroutine of the test's.
func Admit(t testing.TB, binaries remote.Cache, shared ...string) *remote.Stay {
	return AdmitAt(t, net.IPv4(127, 0, 0, 1), binaries, shared...)
}

// AdmitAt is Admit for another address, in the network namespace of the calling thread.
func AdmitAt(t testing.TB, ip net.IP, binaries remote.Cache, shared ...string) *remote.Stay {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: ip})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	stay := remote.Stay{Host: "guest", Address: listener.Addr().String(), Ticket: ticket.New(), Patience: 10 * time.Second, Shared: shared}
	go func() {
		defer func() { _ = listener.Close() }()
		var lines [remote.Lines]*os.File
		for range lines {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return // the test has ended
			}
			if _, line, err := remote.ReadGreeting(conn); err == nil {
				lines[line], _ = conn.File() // Host refuses one that is missing
			}
			_ = conn.Close()
		}
		if err := remote.Host(stay, lines, binaries); err != nil {
			t.Error(err)
		}
	}()
	return &stay
}
