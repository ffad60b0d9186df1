package queue

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/acc/acc/runner/quantity"
)

// told completes "job 3 ...".
func (s State) told() string {
	switch s {
	case Failed:
		return "has failed"
	case Cancelled:
		return "was cancelled"
	}
	return "is " + string(s)
}

func (j *Job) cannot(action string) error {
	return fmt.Errorf("cannot %s job %d: it %s", action, j.ID, j.State.told())
}

func (j *Job) checkMovable() error {
	if j.Movable() {
		return nil
	}
	return fmt.Errorf("job %d cannot be saved: build %s with accbuild, with move", j.ID, j.Program().Name)
}

// Refusal says why a Save or a Suspend has come to nothing, once the job is no longer Busy.
func (j *Job) Refusal() error {
	switch {
	case j.State == Running && j.refusal != "":
		return fmt.Errorf("job %d runs on: %s", j.ID, j.refusal)
	case j.State.Ended() && !j.Saved:
		return fmt.Errorf("job %d %s", j.ID, j.State.told())
	}
	return nil
}

// Cancel ends a job. One that has ended stays as it is.
func (q *Queue) Cancel(j *Job, now time.Time) {
	if j.State == Running {
		q.stop(j, toCancel)
	} else if !j.State.Ended() {
		q.finish(j, Cancelled, Cancellation(now))
	}
}

// Suspend has a running job saved and stopped, or holds a queued one back.
func (q *Queue) Suspend(j *Job) error {
	switch {
	case j.State.Ended():
		return j.cannot("suspend")
	case j.doubtful:
		return fmt.Errorf("cannot suspend job %d until %s has said whether it started", j.ID, q.Host(j.Home).Name)
	case j.State != Running:
		q.update(j, func() { j.State = Suspended })
	case !j.Movable():
		return j.checkMovable()
	case j.Intent != toCancel:
		q.stop(j, toSuspend)
	}
	return nil
}

// Save asks for a checkpoint of a running job, and accepts the one that any other has.
func (q *Queue) Save(j *Job) error {
	switch {
	case !j.Movable():
		return j.checkMovable()
	case j.State == Running:
		j.saving, j.refusal = true, ""
		q.order(j, Save)
	case !j.Saved:
		return fmt.Errorf("%w, and has no checkpoint", j.cannot("save"))
	}
	return nil
}

// Resume queues a suspended job again, or one that ended early and has a checkpoint.
func (q *Queue) Resume(j *Job, change Limits) error {
	if resumable := j.State == Suspended || j.State.Ended() && j.Saved; !resumable {
		return j.cannot("resume")
	}
	switch limits := change.Over(j.Limits); {
	case limits.Fuel != 0 && j.Usage.Units >= limits.Fuel:
		return fmt.Errorf("job %d has used %v units: resume it with a larger --fuel", j.ID, quantity.Count(j.Usage.Units))
	case limits.Time != 0 && j.Ran >= limits.Time:
		return fmt.Errorf("job %d has run for %v: resume it with a longer --time", j.ID, j.Ran.Round(time.Millisecond))
	}
	return q.requeue(j, change, j.Record)
}

// Retry queues a failed or cancelled job to start from the beginning.
func (q *Queue) Retry(j *Job, change Limits) error {
	if j.State != Failed && j.State != Cancelled {
		return j.cannot("retry")
	}
	next := Record{ID: j.ID, Name: j.Name, Runs: j.Runs, FalseStarts: j.FalseStarts, Whereabouts: Whereabouts{Home: j.Home, Pinned: j.Pinned}}
	if wanted := q.Host(j.Batch.Host); wanted != nil && !wanted.Removed && (j.Movable() || !j.hasRun()) {
		next.Want = wanted.ID
	}
	return q.requeue(j, change, next)
}

func (q *Queue) requeue(j *Job, change Limits, next Record) error {
	next.State, next.Result, next.Limits = Queued, nil, change.Over(j.Limits)
	if err := q.checkRoom(j, next.Limits); err != nil {
		return err
	}
	if err := q.checkAwaited(j.Batch); err != nil {
		return err
	}
	q.update(j, func() { j.Record, j.Batch.doomed = next, false })
	for _, b := range q.dependents[j.ID] {
		b.verdict = nil
	}
	return nil
}

func (q *Queue) checkAwaited(b *Batch) error {
	if b.verdict == nil {
		b.verdict = new(q.findUnmet(b))
	}
	return *b.verdict
}

func (q *Queue) findUnmet(b *Batch) error {
	for _, id := range b.After {
		if other := q.jobs[id]; other != nil && other.State.Ended() && other.State != Done {
			return fmt.Errorf("cannot follow job %d, which %s: retry that first", id, other.State.told())
		}
	}
	return nil
}

// Limit changes those of a job's limits that are set in change.
func (q *Queue) Limit(j *Job, change Limits) error {
	if j.State.Ended() {
		return j.cannot("limit")
	}
	user, limits := j.Batch.User.UID, change.Over(j.Limits)
	if err := q.checkRoom(j, limits); err != nil {
		return err
	}
	if j.State == Running && (limits.Mem > j.Limits.Mem || limits.CPU > j.Limits.CPU) {
		host := q.Host(cmp.Or(j.To, j.Host))
		why := cmp.Or(q.userShortage(user, limits, q.account(user).used.minus(j.Limits)), host.shortage(limits, host.used.minus(j.Limits)))
		if why != "" {
			return fmt.Errorf("cannot raise the limits of job %d: %s; suspend it, and resume it with them", j.ID, why)
		}
	}
	if q.update(j, func() { j.Limits = limits }); j.State == Running {
		q.order(j, SetLimits)
	}
	return nil
}

// Rename gives a job another name.
func (q *Queue) Rename(j *Job, name Text) { q.update(j, func() { j.Name = name }) }

// Clean forgets a user's batches whose jobs all ended before a time, and returns them.
func (q *Queue) Clean(user UID, before time.Time) []*Batch {
	return q.forget(func(b *Batch) bool { return b.User.UID == user && b.endedBefore(before) })
}

// Retract forgets a batch unless it has been stored, and reports whether it is gone.
func (q *Queue) Retract(b *Batch, now time.Time) bool {
	if q.unstored.added[b.First] != nil || q.storing.added[b.First] != nil {
		for i := range b.jobs {
			q.Cancel(&b.jobs[i], now) // none can have started
		}
		q.forget(func(other *Batch) bool { return other == b })
	}
	return q.jobs[b.First] == nil
}

// forget is only for batches whose jobs have all ended.
func (q *Queue) forget(picks func(*Batch) bool) (forgotten []*Batch) {
	q.batches = slices.DeleteFunc(q.batches, func(b *Batch) bool {
		if !picks(b) {
			return false
		}
		forgotten = append(forgotten, b)
		q.unstored.removed[b.First] = b
		q.account(b.User.UID).jobs -= b.Size()
		delete(q.tokens, token{b.User.UID, b.Token})
		for i := range b.jobs {
			id := b.jobs[i].ID
			for _, dependent := range q.dependents[id] { // it has failed, and may now be retried
				delete(dependent.awaited, id)
				dependent.verdict = nil
			}
			delete(q.dependents, id)
			delete(q.jobs, id)
		}
		return true
	})
	return forgotten
}

func (b *Batch) endedBefore(t time.Time) bool {
	for i := range b.jobs {
		if j := &b.jobs[i]; !j.State.Ended() || j.Result.At.After(t) {
			return false
		}
	}
	return true
}

// Owners returns the users whose jobs the caller may see.
func (q *Queue) Owners(caller UID) map[UID]User {
	owners := make(map[UID]User)
	for _, b := range q.batches {
		if q.maySee(caller, b) {
			owners[b.User.UID] = b.User
		}
	}
	return owners
}
