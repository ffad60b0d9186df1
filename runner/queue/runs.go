package queue

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/acc/acc/rtlib/image"
)

func (j *Job) run() Run { return Run{j.ID, j.Runs} }

func (j *Job) claim() Claim { return Claim{j.Batch.User.UID, j.run()} }

func (q *Queue) task(j *Job) *Task {
	task := &Task{
		Setting: j.Batch.Setting, Command: Command{j.Program(), j.args()}, Index: j.index(), Restore: j.Saved, Ran: j.Ran,
		Home: q.Host(j.Home).place(), Platform: q.Host(j.Home).Platform, Departs: j.Moving(), Leased: j.Leased,
	}
	if j.Home != j.Batch.Origin {
		task.Origin = j.Batch.Origin
	}
	return task
}

func (q *Queue) order(j *Job, verb Verb) *Order {
	q.orders = append(q.orders, Order{Verb: verb, Claim: j.claim(), Limits: j.Limits, Copied: j.Copied, Home: j.Home})
	return &q.orders[len(q.orders)-1]
}

// begin begins a run where the job is cleared for.
func (q *Queue) begin(j *Job, at time.Time) {
	q.starts++
	q.account(j.Batch.User.UID).lastStart = q.starts
	q.update(j, func() {
		j.State, j.Runs, j.Began, j.Notice, j.RunMoves, j.leasing = Running, j.Runs+1, at, "", 0, false
		if j.Site == j.Home {
			j.Host, j.Want, j.Attempt = j.Home, 0, 0
		} else { // it passes through its home, and needs no slot there
			j.Host, j.To, j.Attempt = 0, j.Site, 1
		}
		if j.Site = 0; j.Saved {
			j.Moves++
		}
	})
}

// runOf returns the job whose run that is, if it is going on at that home.
func (q *Queue) runOf(home HostID, c Claim, at time.Time) *Job {
	j := q.jobs[c.Run.Job]
	if j == nil || j.Batch.User.UID != c.User || j.Home != home {
		return nil
	}
	if j.Cleared && c.Run.Number == j.Runs+1 { // its start was never stored
		q.begin(j, at)
	}
	if j.State != Running || c.Run != j.run() {
		return nil
	}
	return j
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

// Apply takes in an event from a keeper that runs on home as user. That user can
// forge events, so they reach no one else's jobs. An event may be applied twice.
// It returns the job, unless the event is of no run that is going on.
func (q *Queue) Apply(home HostID, user UID, e Event) *Job {
	j := q.runOf(home, Claim{user, e.Run}, e.At)
	if j == nil {
		return nil
	}
	switch e.Kind {
	case Progressed:
		if j.Usage = e.Usage; j.Former != 0 { // the usage alone is not worth a write
			q.update(j, func() { j.Former = 0 })
		}
	case Noticed:
		j.Notice = e.Text
	case SaveEnded:
		j.Notice, j.refusal, j.saving = e.Text, e.Text, false
	case StopRefused:
		if j.Notice, j.refusal, j.refusedAt = e.Text, e.Text, e.At; j.Intent != toCancel {
			q.update(j, func() { j.Intent = "" })
		}
	case Leased:
		if j.leasing && !j.Leased {
			q.update(j, func() { j.Leased = true })
		}
	case Wants:
		q.grant(j, e.Text)
	case Moved:
		q.arrive(j, e)
	case Ended:
		q.notePace(j, e.Ending.Ran, e.At)
		q.update(j, func() {
			j.Ran, j.Saved = j.Ran+e.Ending.Ran, e.Ending.HasImage
			if e.Usage != (image.Usage{}) { // a restore that failed knows none
				j.Usage = e.Usage
			}
		})
		q.endRun(j, e.Ending, e.At)
	}
	return j
}

func (q *Queue) endRun(j *Job, e Ending, at time.Time) {
	result := e.Result
	if j.Notice = e.Trouble; e.Trouble != "" {
		q.shun(j, cmp.Or(j.Host, j.To), at)
		if result == nil && j.Want != 0 { // trying again would not help
			result, e.Stopped, j.Want = &Result{ExitCode: ExitLost, Reason: e.Trouble, At: at}, false, 0
		}
	}
	if j.Former != 0 && result != nil && (e.Unstarted || e.Unrestored) {
		j.Notice, result = fmt.Sprintf("cannot go on at %s: %s", q.Host(j.Home).Name, result.Reason), nil
		q.update(j, func() { j.Home, j.Host, j.Moves = j.Former, j.Former, j.Moves-1 })
		j.lastMove = &Event{Text: j.Notice}
	}
	j.Former = 0
	if e.Unstarted && j.FalseStarts == j.Runs-1 { // nothing of it is on that host
		if j.FalseStarts++; j.Home != j.Batch.Origin && j.Home != j.Batch.Host {
			q.shun(j, j.Home, at)
			j.Notice, result = result.Reason, nil
		}
	}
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
		if b.verdict = nil; state == Done {
			q.release(b, j.ID)
			continue
		}
		if b.doomed {
			continue
		}
		b.doomed = true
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
func (q *Queue) Lose(home HostID, c Claim, certain bool, now time.Time) {
	switch j := q.runOf(home, c, now); {
	case j == nil:
	case certain: // it never started
		q.endRun(j, Ending{}, now)
	case j.Movable(): // its next keeper will fail it if there is no checkpoint
		if j.Host != j.Home || j.Moving() { // its process elsewhere may not have heard
			j.restUntil = now.Add(GuestPatience(q.Lease))
		}
		q.update(j, func() { j.Saved = true })
		q.endRun(j, Ending{}, now)
	default:
		reason := "interrupted by a reboot or the death of its keeper; accrun retry starts it again"
		q.endRun(j, Ending{Result: &Result{ExitCode: ExitLost, Reason: reason, At: now}}, now)
	}
}

// Recover settles the jobs of a home that has attached, once the events of all
// its keepers have been applied. Kept holds the runs that go on. Certain says of
// a user whether those events are all that happened.
func (q *Queue) Recover(home HostID, kept map[Claim]bool, certain func(UID) bool, now time.Time) {
	for _, j := range q.doubtful {
		switch {
		case !j.doubtful || j.Home != home:
		case certain(j.Batch.User.UID):
			q.update(j, func() { j.doubtful = false })
		default:
			q.begin(j, now)
		}
	}
	q.doubtful = slices.DeleteFunc(q.doubtful, func(j *Job) bool { return !j.doubtful })
	for _, j := range inOrder(q.running) {
		switch {
		case j.Home != home:
		case kept[j.claim()]: // these may not have reached it
			q.order(j, SetLimits)
			if q.awaitStore(j); j.Leased || j.leasing {
				q.order(j, Lease)
			}
			if q.orderStop(j); j.saving {
				q.order(j, Save)
			}
		default:
			q.Lose(home, j.claim(), certain(j.Batch.User.UID), now)
		}
	}
	for c := range kept {
		if q.runOf(home, c, now) == nil { // it was given up, cancelled or cleaned away meanwhile
			q.orders = append(q.orders, Order{Verb: Cancel, Claim: c, Home: home})
		}
	}
}
