package queue

import (
	"fmt"
	"time"

	"github.com/acc/acc/rtlib/image"
)

// A Run is one stay of a job in a slot.
type Run struct {
	Job    ID  `json:"job"`
	Number int `json:"number"`
}

// A Verb says what an order asks of a keeper.
type Verb string

// The verbs.
const (
	Start     Verb = "start"
	Save      Verb = "save" // answered by SaveEnded
	Stop      Verb = "stop" // save and stop: answered by Ended or StopRefused
	Cancel    Verb = "cancel"
	SetLimits Verb = "limits"
)

// An Order is for the keeper of a run.
type Order struct {
	Verb   Verb   `json:"verb"`
	Run    Run    `json:"run"`
	Limits Limits `json:"limits"`
	Task   *Task  `json:"task,omitempty"` // of a Start
}

// A Task is all that it takes to start a run.
type Task struct {
	Setting
	Command
	Index string `json:"index,omitempty"`
	// Restore says to go on from the job's image, and Ran how much time has been used.
	Restore bool          `json:"restore,omitempty"`
	Ran     time.Duration `json:"ran_ns,omitempty"`
}

// A Kind says what an event tells.
type Kind string

// The kinds.
const (
	Began       Kind = "began"
	Progressed  Kind = "progressed"   // Usage
	Noticed     Kind = "noticed"      // Text, or none once the trouble is over
	SaveEnded   Kind = "save-ended"   // Text, if it was refused
	StopRefused Kind = "stop-refused" // Text
	Ended       Kind = "ended"        // Usage and Ending
)

// An Event is news of a run, from its keeper.
type Event struct {
	Kind   Kind        `json:"kind"`
	Run    Run         `json:"run"`
	At     time.Time   `json:"at"`
	Text   string      `json:"text,omitempty"`
	Usage  image.Usage `json:"usage,omitzero"`
	Ending Ending      `json:"ending,omitzero"`
}

// An Ending says how a run ended.
type Ending struct {
	// Result is nil if the job was stopped with nothing wrong.
	Result *Result `json:"result,omitempty"`
	// Stopped says that it was saved as it ended, and HasImage that it has been at some time.
	Stopped  bool          `json:"stopped,omitempty"`
	HasImage bool          `json:"has_image,omitempty"`
	Ran      time.Duration `json:"ran_ns"`
}

// The exit codes of jobs that did not exit.
const (
	ExitLost      = 125
	ExitCancelled = 143
)

// Cancellation is the result of a job that was cancelled.
func Cancellation(at time.Time) *Result {
	return &Result{ExitCode: ExitCancelled, Reason: "cancelled", At: at, Cancelled: true}
}

func (j *Job) run() Run { return Run{j.ID, j.Runs} }

func (j *Job) task() *Task {
	return &Task{j.Batch.Setting, Command{j.Program(), j.args()}, j.index(), j.Saved, j.Ran}
}

func (q *Queue) order(j *Job, verb Verb) *Order {
	q.orders = append(q.orders, Order{Verb: verb, Run: j.run(), Limits: j.Limits})
	return &q.orders[len(q.orders)-1]
}

func (q *Queue) begin(j *Job, at time.Time) {
	q.starts++
	q.account(j.Batch.User.UID).lastStart = q.starts
	q.update(j, func() {
		j.State, j.Runs, j.Began, j.Notice = Running, j.Runs+1, at, ""
		if j.Saved {
			j.Moves++
		}
	})
}

func (q *Queue) stop(j *Job, why intent) {
	q.update(j, func() { j.Intent, j.refusal = why, "" })
	q.orderStop(j)
}

func (q *Queue) orderStop(j *Job) {
	if j.Intent == toCancel {
		q.order(j, Cancel)
	} else if j.Intent != "" {
		q.order(j, Stop)
	}
}

// Apply takes in an event from a keeper that runs as user. That user can forge
// events, so they reach no one else's jobs. An event may be applied twice.
func (q *Queue) Apply(user UID, e Event) {
	j := q.jobs[e.Run.Job]
	if j == nil || j.Batch.User.UID != user {
		return
	}
	if j.Cleared && e.Run.Number == j.Runs+1 { // its start was never stored
		q.begin(j, e.At)
	}
	if j.State != Running || e.Run != j.run() {
		return
	}
	switch e.Kind {
	case Progressed:
		j.Usage = e.Usage // not worth a write
	case Noticed:
		j.Notice = e.Text
	case SaveEnded:
		j.Notice, j.refusal, j.saving = e.Text, e.Text, false
	case StopRefused:
		if j.Notice, j.refusal, j.refusedAt = e.Text, e.Text, e.At; j.Intent != toCancel {
			q.update(j, func() { j.Intent = "" })
		}
	case Ended:
		q.notePace(user, e.Ending.Ran, e.At)
		q.update(j, func() {
			j.Ran, j.Saved = j.Ran+e.Ending.Ran, e.Ending.HasImage
			if e.Usage != (image.Usage{}) { // a restore that failed knows none
				j.Usage = e.Usage
			}
		})
		q.endRun(j, e.Ending, e.At)
	}
}

func (q *Queue) endRun(j *Job, e Ending, at time.Time) {
	result := e.Result
	switch {
	case j.Intent == toCancel && (result == nil || result.ExitCode != 0), result != nil && result.Cancelled:
		q.finish(j, Cancelled, Cancellation(at))
	case result == nil && j.Intent != toSuspend:
		q.update(j, func() { j.State = Queued })
	case result == nil || e.Stopped:
		q.update(j, func() { j.State, j.Result = Suspended, result })
	case result.ExitCode == 0:
		q.finish(j, Done, result)
	default:
		q.finish(j, Failed, result)
	}
}

// finish ends a job, and releases or fails those that wait for it.
func (q *Queue) finish(j *Job, state State, result *Result) {
	q.update(j, func() { j.State, j.Result = state, result })
	for _, b := range q.dependents[j.ID] {
		if state == Done {
			q.release(b, j.ID)
			continue
		}
		unmet := &Result{ExitCode: ExitLost, Reason: fmt.Sprintf("it was to follow job %d, which %s", j.ID, state.told()), At: result.At}
		for i := range b.jobs {
			if !b.jobs[i].State.Ended() {
				q.finish(&b.jobs[i], Failed, unmet)
			}
		}
	}
	if state == Done {
		delete(q.dependents, j.ID)
	}
}

func (q *Queue) release(b *Batch, awaited ID) {
	if delete(b.awaited, awaited); len(b.awaited) > 0 {
		return
	}
	for i := range b.jobs {
		q.index(&b.jobs[i])
	}
}

// Lose settles a run whose keeper has gone, once all its events have been
// applied. Certain says that those events are all that happened.
func (q *Queue) Lose(run Run, certain bool, now time.Time) {
	j := q.jobs[run.Job]
	switch {
	case j == nil || j.State != Running || j.run() != run:
	case certain: // it never started
		q.endRun(j, Ending{}, now)
	case j.Movable(): // its next keeper will fail it if there is no checkpoint
		q.update(j, func() { j.Saved = true })
		q.endRun(j, Ending{}, now)
	default:
		reason := "interrupted by a reboot or the death of its keeper; accrun retry starts it again"
		q.endRun(j, Ending{Result: &Result{ExitCode: ExitLost, Reason: reason, At: now}}, now)
	}
}

// Recover settles a loaded queue, once the events of all keepers have been
// applied. Kept holds the runs that go on. Certain says of a user whether those
// events are all that happened.
func (q *Queue) Recover(kept map[Run]bool, certain func(UID) bool, now time.Time) {
	for _, j := range inOrder(q.cleared) {
		if !certain(j.Batch.User.UID) {
			q.begin(j, now)
		}
	}
	for _, j := range inOrder(q.running) {
		if kept[j.run()] { // the last daemon may not have passed these on
			q.order(j, SetLimits)
			q.orderStop(j)
		} else {
			q.Lose(j.run(), certain(j.Batch.User.UID), now)
		}
	}
}
