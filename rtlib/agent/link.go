//go:build linux

package agent

import (
	"errors"
	"syscall"
	"unsafe"

	"github.com/acc/acc/rtlib/control"
)

// A link is the connection to the runner.
type link struct {
	socket, memoryFile int
	memory             []byte
	// returning is set while this process, which was the deputy, is being restored.
	returning bool
	// raw is set while the world is stopped, when a call must not tell the scheduler that it blocks.
	raw bool
}

func (l *link) transfer(trap uintptr, b []byte) int {
	for {
		var n uintptr
		var errno syscall.Errno
		if l.raw {
			n, _, errno = syscall.RawSyscall(trap, uintptr(l.socket), uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)))
		} else {
			n, _, errno = syscall.Syscall(trap, uintptr(l.socket), uintptr(unsafe.Pointer(&b[0])), uintptr(len(b)))
		}
		switch {
		case errno == syscall.EINTR:
		case errno != 0 || n == 0:
			// With the runner gone, nothing would enforce the limits.
			syscall.Exit(exitRunnerFailed)
		default:
			return int(n)
		}
	}
}

const exitRunnerFailed = 125

func (l *link) Read(b []byte) (int, error) { return l.transfer(syscall.SYS_READ, b), nil }

func (l *link) Write(b []byte) (int, error) {
	for rest := b; len(rest) > 0; {
		rest = rest[l.transfer(syscall.SYS_WRITE, rest):]
	}
	return len(b), nil
}

func (l *link) send(m control.Message) {
	if m.Kind == control.Restored {
		l.arrive()
	}
	if err := m.Write(l); err != nil {
		l.send(control.Message{Kind: control.Refused, Text: err.Error()})
	}
	// To exit now would close the job's descriptors. Wait to be the deputy again.
	for l.returning && (m.Kind == control.Refused || m.Kind == control.Retry) {
		l.receive()
	}
}

// receive returns the next message. It obeys Become by itself, which may come at any step of a restore.
func (l *link) receive() control.Message {
	for {
		m, err := control.Read(l)
		if err != nil {
			syscall.Exit(exitRunnerFailed)
		}
		if m.Kind != control.Become {
			return m
		}
		l.send(control.Message{Kind: control.Done, Number: control.Failed, Text: l.become(m.Text).Error()})
	}
}

// A blockSender passes state to the runner through the slots.
type blockSender struct {
	*link
	sent, acknowledged int
}

func (s *blockSender) Swap(full []byte) ([]byte, error) {
	if len(full) > 0 {
		s.send(control.Message{Kind: control.Block, Number: uint32(len(full))})
		s.sent++
	}
	s.awaitAcks(control.Slots - 1)
	return control.Slot(s.memory, s.sent), nil
}

// awaitAcks waits until no more than that many slots are in use.
func (s *blockSender) awaitAcks(inUse int) {
	for s.sent-s.acknowledged > inUse {
		s.receive()
		s.acknowledged++
	}
}

// A blockReceiver takes state from the runner through the slots.
type blockReceiver struct {
	*link
	received int
}

var errShort = errors.New("the saved state ends early")

func (r *blockReceiver) Next() ([]byte, error) {
	if r.received > 0 {
		r.send(control.Message{Kind: control.Ack})
	}
	m := r.receive()
	if m.Kind != control.Block {
		return nil, errShort
	}
	r.received++
	return control.Slot(r.memory, r.received-1)[:m.Number], nil
}

// discard is a sink for a walk that only looks.
type discard struct{ block [1 << 16]byte }

func (d *discard) Swap([]byte) ([]byte, error) { return d.block[:], nil }
