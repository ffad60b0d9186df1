package controller

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
)

// findOn returns a job that the caller may see, and a member.
func (c *Controller) findOn(caller cluster.Caller, id queue.ID, host string) (*queue.Job, *queue.Host, error) {
	jobs, err := c.find(caller, id)
	if err != nil {
		return nil, nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	h, err := c.queue.HostNamed(host)
	return jobs[0], h, err
}

func (c *Controller) move(ctx context.Context, caller cluster.Caller, r *api.MoveRequest) (*api.Moved, error) {
	j, to, err := c.findOn(caller, r.ID, r.Host)
	if err != nil {
		return nil, err
	}
	if r.Rehome {
		return &api.Moved{}, c.rehome(ctx, j, to, ifPresent)
	}
	c.mu.Lock()
	otherCPU := j.Program().Twin != nil && c.queue.Origin(j).Platform != to.Platform && j.Runs > 0
	c.mu.Unlock()
	if otherCPU { // which no deputy can serve
		return &api.Moved{}, c.rehome(ctx, j, to, ifShared)
	}
	return c.moveTo(ctx, j, to)
}

// moveTo waits for any move that is under way, and then for its own.
func (c *Controller) moveTo(ctx context.Context, j *queue.Job, to *queue.Host) (*api.Moved, error) {
	var refusal error
	var running bool
	err := c.await(ctx, func() bool {
		if !c.isAtRest(j) {
			return false
		}
		refusal, running = c.queue.Move(j, to), j.State == queue.Running
		c.advance()
		return true
	})
	if err = cmp.Or(err, refusal); err != nil {
		return nil, err
	} else if !running {
		return &api.Moved{}, c.confirm(ctx)
	}
	var moved api.Moved
	err = c.await(ctx, func() bool {
		switch last := j.LastMove(); {
		case last != nil && last.Text != "":
			refusal = fmt.Errorf("job %d stays on %s: %s", j.ID, c.queue.Host(last.Host).Name, last.Text)
		case last != nil:
			moved = api.Moved{Pause: last.Pause, Bytes: last.Bytes}
		case j.State != queue.Running:
			refusal = fmt.Errorf("job %d has not moved: it is %s", j.ID, cmp.Or(j.Notice, string(j.State)))
		case c.isCutOff(j):
			refusal = fmt.Errorf("lost touch with the home of job %d: accrun ls will show where it is", j.ID)
		case j.Moving() && c.trouble != nil:
			refusal = fmt.Errorf("job %d will move once that can be stored: %w", j.ID, c.trouble)
		case j.Moving():
			return false
		}
		return true
	})
	return &moved, cmp.Or(err, refusal)
}

// isCutOff needs c.mu, as does isAtRest. It reports whether no answer can be expected from a job's keeper.
func (c *Controller) isCutOff(j *queue.Job) bool {
	return j.State == queue.Running && c.queue.Host(j.Home).Presence() != queue.Up
}

func (c *Controller) isAtRest(j *queue.Job) bool { return !j.Moving() && !j.Busy() || c.isCutOff(j) }

func (c *Controller) pin(ctx context.Context, caller cluster.Caller, r *api.PinRequest) (*api.Nothing, error) {
	return c.control(ctx, caller, r.IDs, func(q *queue.Queue, j *queue.Job) error {
		q.Pin(j, !r.Undo)
		return nil
	}, nil)
}

// fork saves a job, and has its home submit the image.
func (c *Controller) fork(ctx context.Context, caller cluster.Caller, r *api.ForkRequest) (*api.Submitted, error) {
	j, _, err := c.findOn(caller, r.ID, r.Host)
	if err != nil {
		return nil, err
	}
	location, err := c.saveAt(ctx, caller, &cluster.JobRequest{ID: r.ID})
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	copied := &queue.Batch{Setting: j.Batch.Setting, Name: queue.Text(c.queue.Views([]*queue.Job{j}, time.Now())[0].Name), Limits: j.Limits}
	c.mu.Unlock()
	return cluster.Call(ctx, c.Net, location.Home, location.Owner, cluster.Clone,
		&cluster.Cloning{ID: r.ID, Enqueuing: cluster.Enqueuing{Token: r.Token, Batch: copied, Host: r.Host}})
}
