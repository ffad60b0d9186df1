package controller

import (
	"context"
	"slices"
	"time"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
)

func (c *Controller) find(caller cluster.Caller, ids ...queue.ID) ([]*queue.Job, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(ids) == 0 {
		return c.queue.Visible(caller.UID), nil
	}
	return c.queue.Find(caller.UID, ids...)
}

func (c *Controller) show(jobs []*queue.Job) *api.Listing {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &api.Listing{Jobs: c.queue.Views(jobs, time.Now())}
}

func (c *Controller) list(_ context.Context, caller cluster.Caller, s *api.Selection) (*api.Listing, error) {
	jobs, err := c.find(caller, s.IDs...)
	return c.show(jobs), err
}

func (c *Controller) wait(ctx context.Context, caller cluster.Caller, s *api.Selection) (*api.Listing, error) {
	jobs, err := c.find(caller, s.IDs...)
	if err != nil {
		return nil, err
	}
	if len(s.IDs) == 0 {
		c.mu.Lock()
		jobs = slices.DeleteFunc(jobs, func(j *queue.Job) bool { return j.Batch.User.UID != caller.UID || j.Settled() })
		c.mu.Unlock()
	}
	if err := c.awaitEach(ctx, jobs, (*queue.Job).Settled); err != nil {
		return nil, err
	}
	_ = c.sync(ctx) // if the disk is full, the keepers hold the results
	return c.show(jobs), nil
}

func (c *Controller) locate(_ context.Context, caller cluster.Caller, r *cluster.JobRequest) (*cluster.Location, error) {
	jobs, err := c.find(caller, r.ID)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	j := jobs[0]
	return &cluster.Location{Owner: j.Batch.User, Home: *c.queue.Origin(j), Settled: j.Settled()}, nil
}

func (c *Controller) holdings(_ context.Context, caller cluster.Caller, _ *api.Nothing) (*cluster.Holdings, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	holdings := &cluster.Holdings{Jobs: make(map[queue.ID]bool), Programs: make(map[string]bool)}
	for _, j := range c.queue.Visible(caller.UID) {
		if j.Batch.User.UID == caller.UID {
			holdings.Jobs[j.ID], holdings.Busy = true, holdings.Busy || !j.State.Ended()
			for _, build := range j.Program().Builds() {
				holdings.Programs[build.Key] = true
			}
		}
	}
	return holdings, nil
}
