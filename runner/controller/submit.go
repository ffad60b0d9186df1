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

func (c *Controller) enqueue(ctx context.Context, caller cluster.Caller, e *cluster.Enqueuing) (*api.Submitted, error) {
	var b *queue.Batch
	err := c.change(func(q *queue.Queue, _ time.Time) (err error) {
		if b = q.Submitted(caller.UID, e.Token); b == nil {
			b, err = c.submit(caller, e)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	// Not ctx: a caller that has gone may come back with the same token.
	if err := c.sync(context.WithoutCancel(ctx)); errors.Is(err, api.ErrInterrupted) {
		return nil, err
	} else if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.queue.Retract(b, time.Now()) {
			return nil, fmt.Errorf("not submitted: %w", err)
		}
	}
	return &api.Submitted{First: b.First, Count: b.Size()}, nil
}

// submit needs c.mu.
func (c *Controller) submit(caller cluster.Caller, e *cluster.Enqueuing) (*queue.Batch, error) {
	origin, err := c.hostOf(caller)
	if err != nil {
		return nil, err
	} else if e.Batch == nil || e.Batch.User.UID != caller.UID || len(e.Batch.Commands) == 0 {
		return nil, errors.New("nothing was submitted")
	}
	b := *e.Batch
	b.Token, b.Origin, b.Host, b.Submitted = e.Token, origin.ID, 0, time.Now()
	if e.Host != "" {
		host, err := c.queue.HostNamed(e.Host)
		if err != nil {
			return nil, err
		}
		b.Host = host.ID
	}
	if err := c.Store.CheckSize(&b); err != nil {
		return nil, err
	}
	return c.queue.Submit(&b)
}
