//go:build linux

package agent

import (
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/acc/acc/rtlib/control"
	rt "github.com/acc/acc/rtlib/goruntime"
	"github.com/acc/acc/rtlib/internal/bridge"
)

// prepareAndStop runs the program's own hooks, if it has any, and stops it for the runner.
func (a *agent) prepareAndStop(patience int64, urgent bool) error {
	if program := *rt.Program(); program != nil && program.BeforeSave != nil && !a.prepared {
		a.prepared = true
		if err := runHook(program.BeforeSave, patience); err != nil {
			return err
		}
	}
	for {
		rt.ClaimStop()
		err := a.stop(patience, urgent)
		if a.raw = err == nil; a.raw && errands.Load() == 0 {
			return nil
		}
		a.release()
		if err != nil {
			return err
		}
		sleep(millisecond)
	}
}

func (a *agent) release() {
	a.raw = false
	a.resume()
	rt.YieldStop()
}

func runHook(hook func() error, patience int64) error {
	var result atomic.Pointer[error]
	rt.IgnorePause()
	rt.Release(nil)
	rt.GoInRoot(func() { result.Store(new(hook())) })
	for deadline := rt.Now() + patience; result.Load() == nil; sleep(50 * microsecond) {
		if runtime.Gosched(); rt.Now() > deadline {
			return errors.New("the program's hook for a checkpoint has not returned")
		}
	}
	return *result.Load()
}

// goOn lets the program go on, and tells it what has happened if it wants to know.
func (a *agent) goOn(resume control.Message) {
	if !a.holding {
		rt.ClaimStop()
	}
	tellRunning()
	rt.RearmPause()
	a.release()
	answered := resume.Number == control.Answered
	if answered || a.prepared {
		tell(bridge.AccOutcome{Answered: answered, Refusal: resume.Text})
	}
	if a.prepared = false; answered {
		a.request = ""
	}
}

func tell(outcome bridge.AccOutcome) {
	if program := *rt.Program(); program != nil {
		rt.GoInRoot(program.Resumed(outcome))
	}
}
