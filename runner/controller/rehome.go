package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
)

// A job that is rehomed unasked needs its very working directory. For an owner who asks, one of that name will do.
func ifShared(copied *cluster.Copied) bool  { return copied.SharesDir }
func ifPresent(copied *cluster.Copied) bool { return copied.HasDir }

// rehome stops a job, copies its files to a host, and lets it go on there if accept does.
// If anything fails, even the controller, the job goes on at its old home.
func (c *Controller) rehome(ctx context.Context, j *queue.Job, to *queue.Host, accept func(*cluster.Copied) bool) (refusal error) {
	q := c.queue
	err := c.await(ctx, func() bool {
		if refusal = q.CheckRehome(j, to); refusal != nil || j.Home == to.ID {
			return true
		}
		return c.isAtRest(j) && q.BeginCopy(j)
	})
	if err = cmp.Or(err, refusal); err != nil {
		return err
	}
	var home queue.Host
	_ = c.change(func(*queue.Queue, time.Time) error {
		if home = *q.Origin(j); home.ID != to.ID {
			q.Hold(j, true)
			_ = q.Yield(j) // it is movable
		}
		return nil
	})
	if home.ID == to.ID {
		_, err := c.moveTo(ctx, j, to)
		return err
	}
	err = c.handOver(ctx, j, home, to, accept)
	_ = c.change(func(*queue.Queue, time.Time) error {
		q.EndCopy(j)
		q.Hold(j, false)
		return nil
	})
	if err == nil {
		err = c.awaitArrival(ctx, j, to)
	}
	if err != nil {
		return fmt.Errorf("cannot rehome job %d: %w", j.ID, err)
	}
	return c.confirm(ctx)
}

// awaitArrival waits until a job has gone on at its new home, unless it has to wait for a slot.
func (c *Controller) awaitArrival(ctx context.Context, j *queue.Job, at *queue.Host) (refusal error) {
	err := c.await(ctx, func() bool {
		if last := j.LastMove(); last != nil && j.Home != at.ID {
			refusal = errors.New(last.Text)
		}
		return j.Former == 0 || j.State != queue.Running && !j.Cleared || c.isCutOff(j)
	})
	return cmp.Or(err, refusal)
}

func (c *Controller) handOver(ctx context.Context, j *queue.Job, home queue.Host, to *queue.Host, accept func(*cluster.Copied) bool) (refusal error) {
	var target queue.Host
	var again bool
	err := c.await(ctx, func() bool {
		if target, again = *to, j.Backup == to.ID; c.isAtRest(j) && (j.State == queue.Running || j.State.Ended()) {
			refusal = cmp.Or(j.Refusal(), fmt.Errorf("it is %s", j.State))
		}
		return c.isAtRest(j)
	})
	if err = cmp.Or(err, refusal); err != nil {
		return err
	}
	copied, err := cluster.Call(ctx, c.Net, target, j.Batch.User, cluster.Copy, &cluster.Copying{ID: j.ID, Home: home, Again: again, Program: j.Program()})
	switch {
	case err != nil:
		return err
	case copied.Needs != "":
		return fmt.Errorf("it has %s open, which is not in a folder that is shared with %s", copied.Needs, target.Name)
	case !accept(copied):
		return fmt.Errorf("its working directory is not shared with %s", target.Name)
	}
	return c.change(func(q *queue.Queue, _ time.Time) error {
		err := q.CheckRehome(j, to)
		if err == nil {
			q.Rehome(j, to)
		}
		return err
	})
}
