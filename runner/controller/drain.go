package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
)

// evacuate takes a running job off a host that is being drained: with its home, if that loses it nothing.
func (c *Controller) evacuate(ctx context.Context, j *queue.Job, from *queue.Host) (err error) {
	var newHome *queue.Host
	c.mu.Lock()
	if j.Home == from.ID {
		newHome = c.emptiest(func(h *queue.Host) bool {
			return c.queue.CheckRehome(j, h) == nil && j.SharesDir(h, from)
		})
	}
	c.mu.Unlock()
	if newHome != nil {
		if err = c.rehome(ctx, j, newHome, ifShared); err == nil {
			return nil
		}
	}
	var to *queue.Host
	var leaves bool
	if awaitErr := c.await(ctx, func() bool {
		to = c.emptiest(func(h *queue.Host) bool { return c.queue.CheckMove(j, h) == nil })
		leaves = j.State == queue.Running && j.Host == from.ID
		return c.isAtRest(j)
	}); awaitErr != nil || !leaves {
		return cmp.Or(awaitErr, err)
	}
	if to != nil {
		if _, moveErr := c.moveTo(ctx, j, to); moveErr == nil {
			return err
		}
	}
	_, err = c.control(ctx, cluster.Caller{User: j.Batch.User}, []queue.ID{j.ID}, (*queue.Queue).Yield, refusalOf)
	return err
}

// emptiest needs c.mu. It returns nil if no member suits.
func (c *Controller) emptiest(suits func(*queue.Host) bool) *queue.Host {
	hosts := slices.DeleteFunc(c.queue.Members(), func(h *queue.Host) bool { return !suits(h) })
	if len(hosts) == 0 {
		return nil
	}
	return slices.MinFunc(hosts, func(a, b *queue.Host) int { return cmp.Compare(a.Fullness(), b.Fullness()) })
}

func (c *Controller) drain(ctx context.Context, caller cluster.Caller, r *api.DrainRequest) (*api.Drained, error) {
	var host *queue.Host
	var jobs []*queue.Job
	err := c.change(func(q *queue.Queue, _ time.Time) (err error) {
		if host, err = q.HostNamed(r.Host); err != nil {
			return err
		}
		jobs = slices.DeleteFunc(q.Running(), func(j *queue.Job) bool { return r.Undo || !j.Needs(host.ID) || !j.Movable() })
		return q.Drain(caller.UID, host, !r.Undo)
	})
	if err = cmp.Or(err, c.confirm(ctx)); err != nil || r.Undo {
		return &api.Drained{}, err
	}
	failures := make(map[*queue.Job]error)
	for _, j := range jobs {
		if failures[j] = c.evacuate(ctx, j, host); errors.Is(failures[j], api.ErrInterrupted) {
			return nil, failures[j]
		}
	}
	return &api.Drained{Left: c.leftOn(host, failures)}, ctx.Err()
}

func (c *Controller) leftOn(host *queue.Host, failures map[*queue.Job]error) (lines []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	left := slices.DeleteFunc(c.queue.Visible(c.queue.Admin), func(j *queue.Job) bool { return !j.Needs(host.ID) })
	for _, j := range left[:min(len(left), mostTold)] {
		line := fmt.Sprintf("job %d has its files on %s", j.ID, host.Name)
		if j.State == queue.Running && j.Host == host.ID {
			line = fmt.Sprintf("job %d still runs on %s", j.ID, host.Name)
		}
		if failures[j] != nil {
			line += ": " + failures[j].Error()
		}
		lines = append(lines, line)
	}
	if more := len(left) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return lines
}
