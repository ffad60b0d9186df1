package queue

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Moving reports whether the job is on its way to a host.
func (j *Job) Moving() bool { return j.To != 0 }

// LastMove tells how the latest Move went, once the job is no longer Moving. It is nil if there was nothing to do.
func (j *Job) LastMove() *Event { return j.lastMove }

// CheckMove says why a running job cannot move to a host now, or returns nil.
func (q *Queue) CheckMove(j *Job, to *Host) error {
	home := q.Host(j.Home)
	switch {
	case !j.Movable():
		return fmt.Errorf("build %s with accbuild, with move", j.Program().Name)
	case j.State != Running:
		return fmt.Errorf("it %s", j.State.told())
	case j.Moving() || j.Intent != "":
		return errors.New("it is being moved or stopped")
	case home.presence != Up:
		return errors.New(home.absence())
	}
	if why := to.closedTo(j.Batch.User); why != "" {
		return errors.New(why)
	}
	if why := to.unfitFor(home); why != "" {
		return errors.New(why)
	}
	if what := to.limit().lacks(to.used, j.Limits); what != "" {
		return fmt.Errorf("not enough %s free on %s", what, to.Name)
	}
	return nil
}

// Move sends a running job to a host, where it holds a slot from now on. Any
// other job that has yet to end will go on there.
func (q *Queue) Move(j *Job, to *Host) (err error) {
	switch {
	case j.State.Ended():
		return j.cannot("move")
	case j.State != Running:
		err = q.want(j, to)
	case j.Host != to.ID:
		if err = q.CheckMove(j, to); err == nil {
			q.update(j, func() { j.To, j.Attempt = to.ID, j.Attempt+1 })
			q.awaitStore(j)
		}
	}
	if j.lastMove = nil; err != nil {
		return fmt.Errorf("cannot move job %d: %w", j.ID, err)
	}
	return nil
}

func (q *Queue) want(j *Job, host *Host) error {
	asked := *j
	asked.Want = host.ID
	if _, why := q.siteOn(&asked, host); why != "" {
		return errors.New(why)
	}
	if err := q.checkRoom(&asked, j.Limits); err != nil {
		return err
	}
	q.update(j, func() { j.Want = host.ID })
	return nil
}

// awaitStore has a move ordered once it is on disk, so that the next controller too keeps its slot free.
func (q *Queue) awaitStore(j *Job) {
	if j.Moving() {
		q.unordered = append(q.unordered, j)
	}
}

func (q *Queue) orderStoredMoves() {
	q.unordered = slices.DeleteFunc(q.unordered, func(j *Job) bool {
		if stored := q.isStored(j); stored || !j.Moving() {
			q.orderMove(j)
			return true
		}
		q.unstored.urgent = q.unstored.urgent || q.unstored.jobs[j.ID] != nil
		return false
	})
}

func (q *Queue) orderMove(j *Job) {
	if j.Moving() {
		order := q.order(j, Move)
		order.To, order.Attempt, order.Owner = q.Host(j.To).place(), j.Attempt, &j.Batch.User
	}
}

// arrive takes in where a job is after a move, which the last controller may have ordered.
func (q *Queue) arrive(j *Job, e Event) {
	if q.Host(e.Host) == nil || e.Attempt < j.Attempt {
		return
	}
	if j.lastMove, j.Notice = &e, e.Text; e.Text != "" {
		j.shunned.add(j.To, e.At)
	}
	q.update(j, func() {
		j.Moves += e.Moves - j.RunMoves
		j.Host, j.To, j.Want, j.Attempt, j.RunMoves = e.Host, 0, 0, e.Attempt, e.Moves
	})
}

// grant answers a program that asks to go to a host.
func (q *Queue) grant(j *Job, name string) {
	if j.Moving() { // it asks again after that move
		return
	}
	to, err := q.HostNamed(name)
	if err == nil && to.ID != j.Host {
		err = q.CheckMove(j, to)
	}
	if err == nil && to.ID != j.Host {
		_ = q.Move(j, to) // it has been checked
		return
	}
	answer := q.order(j, Answer)
	if answer.To.Name = name; err != nil {
		answer.Refusal = err.Error()
	}
}

// Pin keeps the balancer from moving a job, or lets it again.
func (q *Queue) Pin(j *Job, pinned bool) { q.update(j, func() { j.Pinned = pinned }) }

// Yield has a running job saved and requeued.
func (q *Queue) Yield(j *Job) error {
	if err := j.checkMovable(); err != nil {
		return err
	}
	if j.State == Running && j.Intent == "" {
		q.stop(j, toYield)
	}
	return nil
}

// Running returns the jobs that hold a slot, in order.
func (q *Queue) Running() []*Job { return inOrder(q.running) }

// Needs reports whether a job that has yet to end runs on a host, or has its files there.
func (j *Job) Needs(host HostID) bool {
	return !j.State.Ended() && (j.origin() == host || j.State == Running && (j.Host == host || j.To == host))
}

// Shuns reports whether a host has failed the job of late.
func (j *Job) Shuns(host HostID, now time.Time) bool {
	return host != j.origin() && now.Before(j.shunned[host])
}
