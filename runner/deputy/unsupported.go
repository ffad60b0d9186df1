//go:build !linux

package deputy

import (
	"errors"
	"net"
	"os"

	"github.com/acc/acc/runner/process"
	"github.com/acc/acc/runner/ticket"
)

// This file stands in for the package elsewhere than on Linux. The others document it.

var errNeedsLinux = errors.New("moving a running job needs Linux, for seccomp and its system calls")

type Deputy struct{}

func Attach(*process.Spec, net.Conn, ticket.Ticket, []string) (func(), error) {
	return nil, errNeedsLinux
}
func Check(*process.Process) error                  { return errNeedsLinux }
func Become(*process.Process) (*Deputy, error)      { return nil, errNeedsLinux }
func (*Deputy) Again() error                        { return errNeedsLinux }
func (*Deputy) Reserved() []int                     { return nil }
func (*Deputy) Return(process.Spec) error           { return errNeedsLinux }
func (*Deputy) Serve(*os.File, ticket.Ticket) error { return errNeedsLinux }
func (*Deputy) Settle() error                       { return errNeedsLinux }
