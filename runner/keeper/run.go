package keeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/lease"
	"github.com/acc/acc/runner/queue"
)

// grace is how long a job has between SIGTERM and SIGKILL.
const grace = 2 * time.Second

// A run is a job's stay with its keeper.
type run struct {
	*keeper
	id    queue.Run
	task  *queue.Task
	began time.Time
	logs  logs

	// requests reach a hosted program, and killed is done once it is to die.
	requests chan runner.Request
	killed   context.Context
	cancel   context.CancelFunc

	unleased bool                      // it needs a lease, and could get no timer
	copied   atomic.Pointer[time.Time] // as in the latest Start or Lease
	moves    chan Order
	attempt  int // of the latest Move that was taken
	// These belong to the runner's goroutine.
	at       queue.Place
	departed bool // it is where it was to start
	moved    int
	passage  runner.Passage

	state    sync.Mutex
	lease    *lease.Timer
	trouble  string // why it must go on from its image
	limits   queue.Limits
	deadline *time.Timer
	verdict  *queue.Result // why the keeper is ending it
	over     bool          // the keeper's descendants may be the next job's
}

func newRun(k *keeper, start Order) *run {
	r := &run{keeper: k, id: start.Run, task: start.Task, began: time.Now(), requests: make(chan runner.Request, 256)}
	r.killed, r.cancel = context.WithCancel(context.Background())
	r.moves, r.at, r.departed = make(chan Order, 64), r.task.Home, !r.task.Departs
	r.setLimits(start.Limits)
	r.copied.Store(&start.Copied)
	r.unleased = start.Until != 0 && !r.renew(start.Until)
	return r
}

// isHosted reports whether accbuild built the program.
func (r *run) isHosted() bool { return len(r.task.Program.Features) > 0 }

func (r *run) toEnd() {
	defer r.cancel()
	report := r.execute()
	reapDescendants()
	lost := r.logs.close()

	r.state.Lock()
	r.over = true
	r.deadline.Stop()
	r.lease.Stop()
	ending := r.endingOf(report, lost)
	r.state.Unlock()
	if r.task.Program.Movable() {
		ending.HasImage = r.settleImage(ending)
	}
	if ending.Trouble != "" && !ending.HasImage {
		ending.Result = &queue.Result{ExitCode: queue.ExitLost, At: time.Now(),
			Reason: ending.Trouble + ", and it has no checkpoint; accrun retry starts it again"}
	}
	r.emit(queue.Event{Kind: queue.Ended, Usage: report.Usage, Ending: ending})
}

func (r *run) execute() runner.Report {
	if r.unleased {
		return runner.Failed(errors.New("cannot time its lease"))
	}
	unix.Umask(r.task.Umask)
	if err := r.logs.open(r); err != nil {
		return runner.Failed(err)
	}
	if r.isHosted() {
		runtime.SetDefaultGOMAXPROCS() // for checkpoints
		return r.host()
	}
	return r.runPlain()
}

func (r *run) environment() []string {
	env := slices.DeleteFunc(r.task.Env.Entries(), func(entry string) bool { // a job may have submitted this one
		return strings.HasPrefix(entry, "ACCRUN_JOB=") || strings.HasPrefix(entry, "ACCRUN_INDEX=")
	})
	if r.task.Index != "" {
		env = append(env, "ACCRUN_INDEX="+r.task.Index)
	}
	return append(env, fmt.Sprint("ACCRUN_JOB=", r.id.Job))
}

func (r *run) endingOf(report runner.Report, lost error) queue.Ending {
	result := &queue.Result{ExitCode: report.ExitCode, Limit: string(report.Limit), Reason: report.Message}
	if report.Lost {
		r.trouble = report.Message
	}
	switch {
	case r.verdict != nil:
		result = r.verdict
	case r.trouble != "" && (report.Status != runner.StatusExited || report.Signal == unix.SIGKILL):
		return queue.Ending{Trouble: r.trouble, Stopped: report.Saved, Ran: time.Since(r.began)}
	case report.Status == runner.StatusStopped:
		result = nil
	case report.Saved: // the message would speak of accrun restore
		result.Reason = "out of fuel"
	case report.Signal != 0:
		result.Reason = "killed by " + unix.SignalName(report.Signal)
	case report.Status == runner.StatusExited && report.ExitCode != 0:
		result.Reason = fmt.Sprint("exit status ", report.ExitCode)
	case lost != nil:
		result = &queue.Result{ExitCode: runner.ExitError, Reason: lost.Error()}
	}
	if result != nil {
		if result.At = time.Now(); report.Saved && result.Limit != "" {
			result.Reason += fmt.Sprintf("; saved: go on with accrun resume %d --%s MORE", r.id.Job, result.Limit)
		}
	}
	unrestored := r.task.Restore && report.Status == runner.StatusError && report.RestoreMS == 0
	return queue.Ending{Result: result, Stopped: report.Saved, Unrestored: unrestored, Ran: time.Since(r.began)}
}

func (r *run) emit(event queue.Event) {
	event.Run, event.At = r.id, time.Now()
	r.tell(event)
}

func (r *run) obey(order Order) {
	switch order.Verb {
	case queue.Save:
		r.request(func(c runner.Control) { r.emit(queue.Event{Kind: queue.SaveEnded, Text: refusal(r.save(c))}) })
	case queue.Stop:
		r.request(func(c runner.Control) {
			if err := c.Stop(false); err != nil {
				r.emit(queue.Event{Kind: queue.StopRefused, Text: refusal(err)})
			}
		})
	case queue.Move, queue.Answer:
		r.takeMove(order)
	case queue.Lease:
		if r.copied.Store(&order.Copied); r.renew(order.Until) {
			r.emit(queue.Event{Kind: queue.Leased})
		}
	case queue.Renew:
		r.renew(order.Until)
	case queue.Cancel:
		r.terminate(queue.Cancellation(time.Now()))
	case queue.SetLimits:
		r.setLimits(order.Limits)
		r.request(func(c runner.Control) { c.SetLimits(programLimits(r.currentLimits())) })
	}
}

func (r *run) save(c runner.Control) error {
	err := c.Save()
	if err == nil {
		r.emit(queue.Event{Kind: queue.Checkpointed})
	}
	return err
}

func refusal(err error) string {
	if err == nil {
		return ""
	}
	return "cannot save: " + err.Error()
}

// request never waits, so that a program that is stuck can still be cancelled.
func (r *run) request(request runner.Request) {
	if !r.isHosted() {
		return
	}
	select {
	case r.requests <- request:
	default:
		go func() {
			select {
			case r.requests <- request:
			case <-r.killed.Done():
			}
		}()
	}
}

func (r *run) currentLimits() queue.Limits {
	r.state.Lock()
	defer r.state.Unlock()
	return r.limits
}

func (r *run) setLimits(limits queue.Limits) {
	r.state.Lock()
	defer r.state.Unlock()
	if r.deadline != nil {
		r.deadline.Stop()
	}
	r.limits = limits
	r.deadline = time.AfterFunc(cmp.Or(limits.Time, queue.Never)-r.task.Ran-time.Since(r.began), func() {
		r.passLimit("time", fmt.Sprint("out of time: the limit is ", limits.Time))
	})
}

// passLimit ends the run, after saving the job if it can be.
func (r *run) passLimit(limit, reason string) {
	result := &queue.Result{ExitCode: runner.ExitLimit, Limit: limit, Reason: reason}
	r.saveOrTerminate(result, result)
}

func (r *run) interrupt() {
	r.saveOrTerminate(nil, &queue.Result{ExitCode: queue.ExitLost, Reason: "its keeper was told to end, as happens before a reboot"})
}

func (r *run) saveOrTerminate(ifSaved, ifNot *queue.Result) {
	if !r.task.Program.Movable() {
		r.terminate(ifNot)
		return
	}
	r.request(func(c runner.Control) {
		if err := c.Stop(true); err != nil {
			ifNot.Reason += "; " + refusal(err)
			r.terminate(ifNot)
		} else {
			r.condemn(ifSaved)
		}
	})
}

// condemn records why the run ends, unless that is known already.
func (r *run) condemn(verdict *queue.Result) (first bool) {
	r.state.Lock()
	defer r.state.Unlock()
	first = r.verdict == nil
	r.verdict = cmp.Or(r.verdict, verdict)
	return first
}

// terminate asks the job's processes to end, and then makes them.
func (r *run) terminate(verdict *queue.Result) {
	if !r.condemn(verdict) {
		return
	}
	if r.isHosted() {
		r.request(runner.Control.Terminate)
	} else {
		r.signal(unix.SIGTERM)
	}
	time.AfterFunc(grace, func() {
		r.cancel()
		r.signal(unix.SIGKILL)
	})
}

func (r *run) signal(signal unix.Signal) {
	r.state.Lock()
	defer r.state.Unlock()
	if !r.over {
		signalDescendants(signal)
	}
}
