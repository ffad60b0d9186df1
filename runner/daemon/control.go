package daemon

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/spool"
	"github.com/acc/acc/runner/store"
)

// A step is an action on one job.
type step func(*queue.Queue, *queue.Job) error

// control takes a step with each job. Given a check, it waits for the keepers'
// answers and lets that judge them. It returns once all is on disk.
func (d *daemon) control(ctx context.Context, caller queue.User, ids []queue.ID, act, check step) (*api.Nothing, error) {
	if len(ids) == 0 {
		return nil, errors.New("name a job")
	}
	jobs, err := d.find(caller, ids...)
	if err != nil {
		return nil, err
	}
	jobs, refusals := d.each(jobs, act)
	if check != nil {
		if err := d.awaitEach(ctx, jobs, func(j *queue.Job) bool { return !j.Busy() }); err != nil {
			return nil, err
		}
		_, failures := d.each(jobs, check)
		refusals = append(refusals, failures...)
	}
	const mostTold = 10
	if more := len(refusals) - mostTold; more > 0 {
		refusals = append(refusals[:mostTold], fmt.Errorf("and %d more", more))
	}
	return &api.Nothing{}, errors.Join(append(refusals, d.confirm(ctx))...)
}

func (d *daemon) each(jobs []*queue.Job, act step) (passed []*queue.Job, refusals []error) {
	_ = d.change(func(q *queue.Queue, _ time.Time) error {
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

func (d *daemon) confirm(ctx context.Context) error {
	if err := d.sync(ctx); err != nil {
		return fmt.Errorf("done, but not yet on disk: %w", err)
	}
	return nil
}

func (d *daemon) cancel(ctx context.Context, caller queue.User, s *api.Selection) (*api.Nothing, error) {
	return d.control(ctx, caller, s.IDs, func(q *queue.Queue, j *queue.Job) error {
		q.Cancel(j, time.Now())
		return nil
	}, func(*queue.Queue, *queue.Job) error { return nil })
}

func (d *daemon) suspend(ctx context.Context, caller queue.User, s *api.Selection) (*api.Nothing, error) {
	return d.control(ctx, caller, s.IDs, (*queue.Queue).Suspend, func(_ *queue.Queue, j *queue.Job) error { return j.Refusal() })
}

func (d *daemon) withLimits(act func(*queue.Queue, *queue.Job, queue.Limits) error) handler[api.Change, api.Nothing] {
	return func(ctx context.Context, caller queue.User, change *api.Change) (*api.Nothing, error) {
		return d.control(ctx, caller, change.IDs, func(q *queue.Queue, j *queue.Job) error {
			if err := checkLimits(j.Program(), change.Limits); err != nil {
				return fmt.Errorf("job %d: %w", j.ID, err)
			}
			return act(q, j, change.Limits)
		}, nil)
	}
}

func (d *daemon) rename(ctx context.Context, caller queue.User, r *api.Renaming) (*api.Nothing, error) {
	if err := checkName(r.Name); err != nil {
		return nil, err
	}
	return d.control(ctx, caller, []queue.ID{r.ID}, func(q *queue.Queue, j *queue.Job) error {
		q.Rename(j, r.Name)
		return nil
	}, nil)
}

func (d *daemon) save(ctx context.Context, caller queue.User, r *api.SaveRequest) (*api.Nothing, error) {
	if !filepath.IsAbs(string(r.Path)) {
		return nil, fmt.Errorf("%q is not an absolute path", r.Path)
	}
	_, err := d.control(ctx, caller, []queue.ID{r.ID}, func(q *queue.Queue, j *queue.Job) error {
		if j.Batch.User.UID != caller.UID { // the copy would be made from that user's files, with root's rights
			return fmt.Errorf("%w: only its owner may save job %d", queue.ErrDenied, j.ID)
		}
		return q.Save(j)
	}, func(_ *queue.Queue, j *queue.Job) error { return j.Refusal() })
	if err != nil {
		return nil, err
	}
	return &api.Nothing{}, d.as(caller, func(folder spool.Spool) error { return store.Copy(folder.Image(r.ID), string(r.Path)) })
}

func (d *daemon) clean(ctx context.Context, caller queue.User, r *api.CleanRequest) (*api.Cleaned, error) {
	d.mu.Lock()
	owners := d.queue.Owners(caller.UID)
	d.mu.Unlock()
	owners[caller.UID] = caller // who may have no jobs, but programs from submissions that were refused
	var cleaned api.Cleaned
	var errs []error
	for _, owner := range owners {
		count, err := d.cleanFor(owner, time.Now().Add(-r.Age))
		cleaned.Count, errs = cleaned.Count+count, append(errs, err)
	}
	return &cleaned, errors.Join(append(errs, d.confirm(ctx))...)
}

// cleanFor does not wait for the disk before it removes files, since that may be full.
func (d *daemon) cleanFor(user queue.User, before time.Time) (count int, err error) {
	lock := d.spoolLock(user.UID)
	lock.Lock()
	defer lock.Unlock()
	d.mu.Lock()
	count = d.queue.Clean(user.UID, before)
	jobs, programs := d.queue.Holdings(user.UID)
	d.advance()
	d.mu.Unlock()
	return count, d.as(user, func(folder spool.Spool) error { return folder.Sweep(jobs, programs) })
}

func (d *daemon) quota(ctx context.Context, caller queue.User, r *api.QuotaRequest) (*api.Tree, error) {
	var user *queue.User
	var err error
	if r.User != "" {
		if user, err = findUser(r.User); err != nil {
			return nil, err
		}
	}
	if r.Quota != (queue.Quota{}) {
		if err := d.change(func(q *queue.Queue, _ time.Time) error { return q.SetQuota(caller.UID, user, r.Quota) }); err != nil {
			return nil, err
		}
		err = d.confirm(ctx)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return &api.Tree{Nodes: d.queue.Tree(caller.UID)}, err
}

// shutdown is not cut short by a caller who leaves, or the queue would stand still.
func (d *daemon) shutdown(ctx context.Context, caller queue.User, _ *api.Nothing) (*api.Nothing, error) {
	var stopping []*queue.Job
	err := d.change(func(q *queue.Queue, _ time.Time) error {
		if caller.UID != q.Admin {
			return fmt.Errorf("%w: only the daemon's own user may shut it down", queue.ErrDenied)
		}
		d.draining, stopping = true, q.Vacate()
		return nil
	})
	if err != nil {
		return nil, err
	}
	_ = d.awaitEach(context.WithoutCancel(ctx), stopping, func(j *queue.Job) bool { return !j.Busy() }) // or it is stopping anyway
	d.stop()
	<-d.finished
	return &api.Nothing{}, nil
}
