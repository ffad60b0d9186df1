package controller

import (
	"context"
	"sync/atomic"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
)

// An Office is a host's place for the controller, which it may or may not have at any time.
type Office struct {
	net    *cluster.Net
	holder atomic.Pointer[Controller]
}

// NewOffice offers the controller's procedures on a host.
func NewOffice(net *cluster.Net) *Office {
	o := &Office{net: net}
	offer(o, cluster.Join, (*Controller).join)
	offer(o, cluster.Attach, (*Controller).attach)
	offer(o, cluster.Tell, (*Controller).tell)
	offer(o, cluster.Poll, (*Controller).poll)
	offer(o, cluster.Enqueue, (*Controller).enqueue)
	offer(o, cluster.Locate, (*Controller).locate)
	offer(o, cluster.SaveAt, (*Controller).saveAt)
	offer(o, cluster.HoldingOf, (*Controller).holdings)
	offer(o, cluster.Vacate, (*Controller).vacate)

	offer(o, api.List, (*Controller).list)
	offer(o, api.Wait, (*Controller).wait)
	offer(o, api.Cancel, (*Controller).cancel)
	offer(o, api.Suspend, (*Controller).suspend)
	offer(o, api.Resume, withLimits((*queue.Queue).Resume))
	offer(o, api.Retry, withLimits((*queue.Queue).Retry))
	offer(o, api.Limit, withLimits((*queue.Queue).Limit))
	offer(o, api.Rename, (*Controller).rename)
	offer(o, api.Clean, (*Controller).clean)
	offer(o, api.Quota, (*Controller).quota)
	offer(o, api.Hosts, (*Controller).hosts)
	offer(o, api.Move, (*Controller).move)
	offer(o, api.Fork, (*Controller).fork)
	offer(o, api.Pin, (*Controller).pin)
	offer(o, api.Drain, (*Controller).drain)
	offer(o, api.Remove, (*Controller).remove)
	offer(o, api.Token, (*Controller).token)
	offer(o, api.Survey, (*Controller).survey)
	offer(o, api.Moves, (*Controller).moves)
	return o
}

type method[Request, Response any] = func(*Controller, context.Context, cluster.Caller, *Request) (*Response, error)

func offer[Request, Response any](o *Office, p api.Procedure[Request, Response], answer method[Request, Response]) {
	cluster.Handle(o.net, p, func(ctx context.Context, caller cluster.Caller, request *Request) (*Response, error) {
		c := o.holder.Load()
		if c == nil {
			return nil, cluster.ErrNotController
		}
		if err := c.checkCaller(caller); err != nil {
			return nil, err
		}
		return answer(c, ctx, caller, request)
	})
}

func (c *Controller) checkCaller(caller cluster.Caller) error {
	if caller.Name == "" { // a daemon
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.queue.CheckName(caller.User)
}
