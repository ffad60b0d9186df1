package runner

import (
	"cmp"
	"errors"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/process"
	"github.com/acc/acc/runner/remote"
)

// ErrEnded says that a job ended before it could be moved.
var ErrEnded = errors.New("it ended first")

// A Request acts on a running job, between its other business. One that is
// still waiting when the run ends is dropped.
type Request func(Control)

// A Control is a hold on a job, good until its Request returns.
type Control struct{ j *job }

// Save takes a checkpoint. The job needs an image, and goes on either way.
func (c Control) Save() error { return c.checkpoint(thenGoOn) }

// Stop takes a checkpoint that ends the run. If it fails, the job goes on.
// Unless it is urgent, it waits for the program to be initialised.
func (c Control) Stop(urgent bool) error {
	then := thenStop
	if urgent {
		then = lastChance
	}
	err := c.checkpoint(then)
	if err == nil {
		c.j.reportStop()
	}
	return err
}

func (c Control) checkpoint(then sequel) error {
	return c.goOnAfter(c.j.checkpoint(then))
}

// Move takes the job to a host that expects it, or home if to is nil. If it fails, the job goes on where it was.
func (c Control) Move(to *remote.Stay) (Passage, error) {
	passage, err := c.j.move(to)
	if !c.j.asking {
		err = c.goOnAfter(err)
	}
	if _, lost := errors.AsType[remote.LostError](err); !lost && errors.Is(err, process.ErrHungUp) {
		err = ErrEnded
	}
	return passage, err
}

func (c Control) goOnAfter(err error) error {
	if err != nil && c.j.stillRuns(err) {
		c.j.process.Resume(c.j.pauseAt())
	}
	return err
}

// SetLimits replaces the limits, of which the program must have the features.
func (c Control) SetLimits(limits image.Limits) {
	c.j.Limits = limits
	c.j.fuelAt = cmp.Or(limits.Fuel, never)
	c.j.process.SetLimits(limits.CPU, limits.Mem, limits.Goroutines, c.j.pauseAt())
}

// Terminate sends the program a SIGTERM that it will not ignore for accrun's sake.
func (c Control) Terminate() { c.j.process.Terminate() }

// Usage returns what the job has used since it first started.
func (c Control) Usage() image.Usage { return c.j.usage() }

// Pid returns the id of the program's process.
func (c Control) Pid() int { return c.j.process.Pid() }
