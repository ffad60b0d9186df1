// Package deputy keeps a job's place at home while it runs on another host.
package deputy

import (
	"errors"
	"net"
	"os"
	"syscall"

	"github.com/acc/acc/runner/process"
	"github.com/acc/acc/runner/ticket"
)

// A Deputy is the job's first process, while the job is away.
type Deputy struct{}

// Check refuses a stopped program that cannot be served from afar.
func Check(*process.Process) error { return errors.ErrUnsupported }

// Become turns a stopped program into its deputy.
func Become(*process.Process) (*Deputy, error) { return nil, errors.ErrUnsupported }

// Serve serves the process at the other end of line, and drops any earlier one.
func (*Deputy) Serve(*os.File, ticket.Ticket) error { return errors.ErrUnsupported }

// Settle returns once all that a stopped or ended process has sent is carried out.
func (*Deputy) Settle() error { return errors.ErrUnsupported }

// Reserved returns the descriptors that are not the program's.
func (*Deputy) Reserved() []int { return nil }

// Return turns the deputy into a program that awaits Load.
func (*Deputy) Return(process.Spec) error { return errors.ErrUnsupported }

// Again undoes a Return that has failed.
func (*Deputy) Again() error { return errors.ErrUnsupported }

// Signals delivers the signals that were sent to the deputy.
func (*Deputy) Signals() <-chan syscall.Signal { return nil }

// Attach completes spec, so that the process's calls go down line.
func Attach(*process.Spec, net.Conn, ticket.Ticket, []string) (detach func(), err error) {
	return nil, errors.ErrUnsupported
}
