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
	"github.com/acc/acc/runner/trust"
)

// A token is a secret that opens the cluster, so it is not for keeping.
const (
	defaultTokenLife = time.Hour
	longestTokenLife = 30 * 24 * time.Hour
)

func (c *Controller) hosts(context.Context, cluster.Caller, *api.Nothing) (*api.HostListing, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &api.HostListing{Hosts: c.queue.HostViews(c.self.ID)}, nil
}

func (c *Controller) token(ctx context.Context, caller cluster.Caller, r *api.TokenRequest) (*api.Invitation, error) {
	switch {
	case caller.UID != c.queue.Admin:
		return nil, fmt.Errorf("%w: only the daemon's own user may make a token", queue.ErrDenied)
	case r.Life < 0 || r.Life > longestTokenLife:
		return nil, fmt.Errorf("a token lasts at most %v", longestTokenLife)
	}
	addresses, err := c.Listen()
	if err != nil {
		return nil, err
	}
	token := cluster.Token{Secret: trust.NewSecret(), Key: c.Net.Self, Addresses: addresses}
	if err := c.Store.AddToken(ctx, token.Secret.Fingerprint(), cmp.Or(r.Life, defaultTokenLife)); err != nil {
		return nil, err
	}
	err = c.change(func(*queue.Queue, time.Time) error {
		profile := c.self.Profile
		profile.Addresses = addresses
		return c.describeHost(c.self, profile)
	})
	return &api.Invitation{Token: token.String(), Addresses: addresses}, err
}

func (c *Controller) remove(ctx context.Context, caller cluster.Caller, r *api.HostName) (*api.Nothing, error) {
	err := c.change(func(q *queue.Queue, now time.Time) error {
		host, err := q.HostNamed(r.Host)
		if err != nil {
			return err
		} else if host == c.self {
			return errors.New(host.Name + " is the controller, and cannot be removed")
		}
		uncovered := slices.DeleteFunc(q.Visible(q.Admin), func(j *queue.Job) bool { return j.Backup != host.ID })
		if err := q.Remove(caller.UID, host, now); err != nil {
			return err
		}
		for _, j := range uncovered {
			c.tendBackup(j, true)
		}
		c.endSession(host, queue.Down)
		c.publishRoster()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &api.Nothing{}, c.confirm(ctx)
}

// vacate closes the calling host until it attaches again, and has its movable jobs saved and requeued.
func (c *Controller) vacate(ctx context.Context, caller cluster.Caller, _ *api.Nothing) (*api.Nothing, error) {
	var stopping []*queue.Job
	err := c.change(func(q *queue.Queue, _ time.Time) error {
		host, err := c.hostOf(caller)
		if err == nil {
			stopping = q.Vacate(host)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return &api.Nothing{}, c.awaitEach(ctx, stopping, func(j *queue.Job) bool {
		_, copying := c.staleBackups[j] // or a job could go on from an older copy
		return c.isAtRest(j) && !copying
	})
}

func (c *Controller) quota(ctx context.Context, caller cluster.Caller, r *api.QuotaRequest) (*api.Tree, error) {
	var tree api.Tree
	var user *queue.User
	var err error
	if r.User != "" {
		if user, err = cluster.FindUser(r.User); err != nil {
			return nil, err
		}
	}
	changes := r.Quota != (queue.Quota{})
	err = c.change(func(q *queue.Queue, _ time.Time) error {
		host, err := c.hostOf(caller)
		if err == nil && changes {
			err = q.SetQuota(caller.UID, host, user, r.Quota)
		}
		if err == nil {
			tree.Nodes = q.Tree(caller.UID, host)
		}
		return err
	})
	if err == nil && changes {
		err = c.confirm(ctx)
	}
	return &tree, err
}
