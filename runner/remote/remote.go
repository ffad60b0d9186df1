// Package remote runs a job's process on another host, while the runner stays
// at home and goes on deciding everything. [Host] is the guest that holds the
// process there, and [Process] stands for it at home.
//
// Home opens three TCP connections, its [Line]s, each under mutual TLS with the
// stay's ticket.
//
// # The lease
//
// Home calls the guest again and again, each time after the last answer. A call
// thus proves that home has had that answer, and the guest may run for the
// stay's patience from when it gave it. Once home has had no answer for that
// long, it knows that the process is dead, and may start another.
package remote

import (
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/runner/process"
	"github.com/acc/acc/runner/ticket"
	"github.com/acc/acc/runner/trust"
)

// A Stay is what a host has agreed to for one visit of a job.
type Stay struct {
	// Host is its name, and Address where it listens.
	Host    string        `json:"host"`
	Address string        `json:"address"`
	Ticket  ticket.Ticket `json:"ticket"`
	// Patience is how long the process outlives its connection to home.
	Patience time.Duration `json:"patience_ns"`
	// Shared lists the folders that are the same on both hosts.
	Shared []string `json:"shared,omitempty"`
}

// A Line is one of a stay's connections.
type Line byte

// The lines are apart so that no large transfer delays the lease or a system call.
const (
	orderLine Line = iota // net/rpc, served by the guest
	stateLine             // the program's state, either way
	callLine              // the deputy's
	Lines                 // how many there are
)

// Greeting is the first byte on a line. No TLS record starts with it, so a host
// can take lines and its peers' calls on one port.
const Greeting = 0

func (s Stay) dial(line Line) (*net.TCPConn, error) {
	conn, err := net.DialTimeout("tcp", s.Address, s.Patience)
	if err != nil {
		return nil, err
	}
	if _, err := conn.Write(append([]byte{Greeting, byte(line)}, s.Ticket.ID()...)); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn.(*net.TCPConn), nil
}

// ReadGreeting reads which line of which stay a connection claims to be, and nothing more.
func ReadGreeting(conn io.Reader) (trust.Fingerprint, Line, error) {
	greeting := make([]byte, 2+trust.FingerprintLength)
	if _, err := io.ReadFull(conn, greeting); err != nil {
		return "", 0, err
	}
	if greeting[0] != Greeting || Line(greeting[1]) >= Lines {
		return "", 0, errors.New("not a job's line")
	}
	return trust.Fingerprint(greeting[2:]), Line(greeting[1]), nil
}

// The guest's messages. They are exported for net/rpc alone.
type (
	// None is an empty message.
	None struct{}

	// An Invitation says what to run. Digest names the binary.
	Invitation struct {
		Digest, Name string
		Args, Env    []string
	}

	// An Outcome is the answer to a step of the control protocol.
	Outcome struct {
		Failure string
		// Kind is one more than the place in failureKinds of the error that Failure tells of.
		Kind   int
		Meter  control.Meter
		Text   string
		Paused bool
	}

	// A Resumption is the arguments of Resume or Answer.
	Resumption struct {
		PauseAt  uint64
		Answered bool
		Refusal  string
	}

	// News is a pause, which came after so many resumptions, or the end.
	News struct {
		Pause       control.Message
		Resumptions int
		Meter       control.Meter
		Ended       bool
		Status      syscall.WaitStatus
	}
)

var failureKinds = []error{process.ErrHungUp, process.ErrNoAnswer, process.ErrRetry}

func (o *Outcome) fail(err error) {
	if err == nil {
		return
	}
	o.Failure = err.Error()
	for i, kind := range failureKinds {
		if errors.Is(err, kind) {
			o.Kind = i + 1
		}
	}
}

func (o *Outcome) err() error {
	switch {
	case o.Kind > 0 && o.Kind <= len(failureKinds):
		return failureKinds[o.Kind-1]
	case o.Failure != "":
		return errors.New(o.Failure)
	}
	return nil
}

// A LostError says that a host has stopped answering, or has killed the process.
type LostError struct{ Host string }

func (e LostError) Error() string { return fmt.Sprintf("lost its process on %s", e.Host) }

// Unwrap lets the runner treat it as it does any process that has gone.
func (LostError) Unwrap() error { return process.ErrHungUp }
