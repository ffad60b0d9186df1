package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
)

// mostTold bounds the jobs that one answer lists.
const mostTold = 10

// A step is an action on one job.
type step func(*queue.Queue, *queue.Job) error

// control takes a step with each job. Given a check, it waits for the keepers'
// answers and lets that judge them. It returns once all is on disk.
func (c *Controller) control(ctx context.Context, caller cluster.Caller, ids []queue.ID, act, check step) (*api.Nothing, error) {
	if len(ids) == 0 {
		return nil, errors.New("name a job")
	}
	jobs, err := c.find(caller, ids...)
	if err != nil {
		return nil, err
	}
	jobs, refusals := c.each(jobs, act)
	if check != nil {
		if err := c.awaitEach(ctx, jobs, func(j *queue.Job) bool { return !j.Busy() || c.isCutOff(j) }); err != nil {
			return nil, err
		}
		_, failures := c.each(jobs, func(q *queue.Queue, j *queue.Job) error {
			if j.Busy() && c.isCutOff(j) {
				return fmt.Errorf("the home of job %d does not answer: it will be told when it does", j.ID)
			}
			return check(q, j)
		})
		refusals = append(refusals, failures...)
	}
	if more := len(refusals) - mostTold; more > 0 {
		refusals = append(refusals[:mostTold], fmt.Errorf("and %d more", more))
	}
	return &api.Nothing{}, errors.Join(append(refusals, c.confirm(ctx))...)
}

func (c *Controller) each(jobs []*queue.Job, act step) (passed []*queue.Job, refusals []error) {
	_ = c.change(func(q *queue.Queue, _ time.Time) error {
		for _, j := range jobs {
			_, err := q.Find(q.Admin, j.ID) // it may have been cleaned away since
			if err == nil {
				err = act(q, j)
			}
			if err == nil {
				passed = append(passed, j)
			} else {
				refusals = append(refusals, err)
			}
		}
		return nil
	})
	return passed, refusals
}

func (c *Controller) confirm(ctx context.Context) error {
	if err := c.sync(ctx); err != nil {
		return fmt.Errorf("done, but not yet on disk: %w", err)
	}
	return nil
}

func (c *Controller) cancel(ctx context.Context, caller cluster.Caller, s *api.Selection) (*api.Nothing, error) {
	return c.control(ctx, caller, s.IDs, func(q *queue.Queue, j *queue.Job) error {
		q.Cancel(j, time.Now())
		return nil
	}, func(*queue.Queue, *queue.Job) error { return nil })
}

func (c *Controller) suspend(ctx context.Context, caller cluster.Caller, s *api.Selection) (*api.Nothing, error) {
	return c.control(ctx, caller, s.IDs, (*queue.Queue).Suspend, refusalOf)
}

func refusalOf(_ *queue.Queue, j *queue.Job) error { return j.Refusal() }

func withLimits(act func(*queue.Queue, *queue.Job, queue.Limits) error) method[api.Change, api.Nothing] {
	return func(c *Controller, ctx context.Context, caller cluster.Caller, change *api.Change) (*api.Nothing, error) {
		return c.control(ctx, caller, change.IDs, func(q *queue.Queue, j *queue.Job) error {
			if err := j.Program().Check(change.Limits); err != nil {
				return fmt.Errorf("job %d: %w", j.ID, err)
			}
			return act(q, j, change.Limits)
		}, nil)
	}
}

func (c *Controller) rename(ctx context.Context, caller cluster.Caller, r *api.Renaming) (*api.Nothing, error) {
	if err := queue.CheckJobName(r.Name); err != nil {
		return nil, err
	}
	return c.control(ctx, caller, []queue.ID{r.ID}, func(q *queue.Queue, j *queue.Job) error {
		q.Rename(j, r.Name)
		return nil
	}, nil)
}

// saveAt takes a checkpoint, and says where it is.
func (c *Controller) saveAt(ctx context.Context, caller cluster.Caller, r *cluster.JobRequest) (*cluster.Location, error) {
	_, err := c.control(ctx, caller, []queue.ID{r.ID}, func(q *queue.Queue, j *queue.Job) error {
		if j.Batch.User.UID != caller.UID { // the copy would be made from that user's files, with root's rights
			return fmt.Errorf("%w: only its owner may save job %d", queue.ErrDenied, j.ID)
		}
		return q.Save(j)
	}, refusalOf)
	if err != nil {
		return nil, err
	}
	return c.locate(ctx, caller, r)
}

// clean does not wait for the disk before hosts remove files, since that may be full.
// A host that is not up keeps its files until the next time.
func (c *Controller) clean(ctx context.Context, caller cluster.Caller, r *api.CleanRequest) (*api.Cleaned, error) {
	var cleaned api.Cleaned
	var owners map[queue.UID]queue.User
	var hosts []queue.Host
	journals := make(map[queue.UID][]queue.Text)
	_ = c.change(func(q *queue.Queue, now time.Time) error {
		owners, hosts = q.Owners(caller.UID), c.roster()
		owners[caller.UID] = caller.User // who may have no jobs, but programs from submissions that were refused
		for owner := range owners {
			for _, b := range q.Clean(owner, now.Add(-r.Age)) {
				if cleaned.Count += b.Size(); b.Journals != "" {
					journals[owner] = append(journals[owner], b.Journals)
				}
			}
		}
		return nil
	})
	var errs []error
	for _, host := range hosts {
		for _, owner := range owners {
			if host.Presence() == queue.Up && host.Serves(owner.UID) {
				_, err := cluster.Call(ctx, c.Net, host, owner, cluster.Sweep, &cluster.Sweeping{Journals: journals[owner.UID]})
				errs = append(errs, err)
			}
		}
	}
	return &cleaned, errors.Join(append(errs, c.confirm(ctx))...)
}
