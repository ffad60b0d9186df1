package runner

import (
	"errors"
	"sync"
	"syscall"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/runner/deputy"
	"github.com/acc/acc/runner/process"
	"github.com/acc/acc/runner/remote"
)

// A body is the process that runs a job: a [*process.Process], or an [*away].
type body interface {
	// Pid is the process at home that holds the job's descriptors and children.
	Pid() int
	Meter() control.Meter
	SetLimits(cpu, mem, goroutines, pauseAt uint64)

	Pauses() <-chan control.Message
	Stop(urgent bool, giveUp func() bool) (reserved []int, err error)
	Explain(fd int) (string, error)
	Save(prepare func(slot int, block []byte) (store func() error)) (summary []byte, err error)
	Resume(pauseAt uint64)
	Answer(pauseAt uint64, refusal error)

	Terminate()
	Interrupted() bool
	Kill()
	Done() <-chan struct{}
	Wait() syscall.WaitStatus
}

// An away is a job on another host, with its deputy at home. Neither outlives the other.
type away struct {
	*remote.Process
	home   *process.Process
	deputy *deputy.Deputy

	left   chan struct{} // closed once the job has moved on
	done   chan struct{}
	status syscall.WaitStatus
	settle func() error
}

func newAway(guest *remote.Process, home *process.Process, d *deputy.Deputy) *away {
	a := &away{Process: guest, home: home, deputy: d, left: make(chan struct{}), done: make(chan struct{})}
	a.settle = sync.OnceValue(d.Settle)
	go a.watch()
	return a
}

func (a *away) watch() {
	select {
	case <-a.Process.Done():
		a.status = a.Process.Wait()
	case <-a.home.Done():
		a.Process.Kill()
		a.status = a.home.Wait()
	case <-a.left:
		return
	}
	close(a.done)
}

// leave ends a stay whose process is dead, or stopped and replaced.
func (a *away) leave() {
	close(a.left)
	a.Close()
}

func (a *away) Pid() int              { return a.home.Pid() }
func (a *away) Done() <-chan struct{} { return a.done }

func (a *away) Stop(bool, func() bool) (reserved []int, err error) {
	if err := a.Process.Stop(); err != nil {
		return nil, err
	}
	return a.deputy.Reserved(), a.deputy.Settle()
}

func (a *away) Kill() {
	a.Process.Kill()
	a.home.Kill()
}

// Wait also waits for the job's last output.
func (a *away) Wait() syscall.WaitStatus {
	if <-a.done; !a.Process.Lost() && errors.Is(a.settle(), process.ErrHungUp) {
		return a.home.Wait() // the deputy was killed, or could not finish a write and has said so
	}
	return a.status
}

// Lost is also true of a job that has exited, but whose last output has not reached home.
func (a *away) Lost() bool {
	if <-a.done; a.Process.Lost() {
		return true
	}
	err := a.settle()
	return err != nil && !errors.Is(err, process.ErrHungUp) && a.status.Exited()
}
