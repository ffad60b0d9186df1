package controller

import (
	"context"
	"crypto/rand"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/state"
)

var errNoSession = fmt.Errorf("the session is over: %w", api.ErrInterrupted)

// A session is the controller's hold on a host, from its Hello until anything fails.
type session struct {
	id     string
	host   *queue.Host
	lease  state.Lease
	heard  time.Time
	orders []queue.Order
	roster bool          // it has yet to be told of a change
	wake   chan struct{} // for its Poll
}

func (s *session) nudge() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// dispatch needs c.mu, as do the others here that take no context. An order for a
// host that is not attached is given again when it is.
func (c *Controller) dispatch(order queue.Order) {
	if s := c.sessions[order.Home]; s != nil {
		s.orders = append(s.orders, order)
		s.nudge()
	}
}

func (c *Controller) roster() (hosts []queue.Host) {
	for _, h := range c.queue.Hosts() {
		hosts = append(hosts, *h)
	}
	return hosts
}

func (c *Controller) publishRoster() {
	c.Net.SetRoster(c.roster())
	for _, s := range c.sessions {
		s.roster = true
		s.nudge()
	}
}

// describeHost tells the others only of a change, or the attachments after an election would take the square of the hosts.
func (c *Controller) describeHost(host *queue.Host, profile queue.Profile) error {
	if reflect.DeepEqual(host.Profile, profile) {
		return nil
	}
	_, err := c.queue.Admit(host.Key, profile)
	c.publishRoster()
	return err
}

func (c *Controller) endSession(host *queue.Host, presence queue.Presence) {
	if s := c.sessions[host.ID]; s != nil {
		delete(c.sessions, host.ID)
		s.nudge()
	}
	c.queue.SetPresence(host.ID, presence)
}

func (c *Controller) sessionOf(caller cluster.Caller, name cluster.Session) (*session, error) {
	host, err := c.hostOf(caller)
	if err != nil {
		return nil, err
	}
	if s := c.sessions[host.ID]; s != nil && s.id == name.ID {
		return s, nil
	}
	return nil, errNoSession
}

func (c *Controller) hostOf(caller cluster.Caller) (*queue.Host, error) {
	if host := c.queue.HostWithKey(caller.Host); host != nil {
		return host, nil
	}
	return nil, queue.ErrRemoved
}

// isPermanent reports whether a host has the etcd, without which there is no cluster for it to be cut off from.
func (c *Controller) isPermanent(host *queue.Host) bool {
	return host.Key == c.Net.Self && !c.Store.IsExternal()
}

func (c *Controller) join(ctx context.Context, _ cluster.Caller, r *cluster.JoinRequest) (*cluster.Roster, error) {
	var roster cluster.Roster
	err := c.change(func(q *queue.Queue, _ time.Time) error {
		_, err := q.Admit(r.Key, r.Profile)
		c.publishRoster()
		roster.Hosts = c.roster()
		return err
	})
	if err != nil {
		return nil, err
	}
	return &roster, c.sync(ctx)
}

// attach takes in all that a host knows. The host is Up only from its first
// Poll, by when it has removed the traces that this answer makes needless.
func (c *Controller) attach(ctx context.Context, caller cluster.Caller, hello *cluster.Hello) (*cluster.Welcome, error) {
	if hello.Version != cluster.Version {
		return nil, fmt.Errorf("this host speaks version %d, and the controller %d: install the same accrun on both", hello.Version, cluster.Version)
	}
	s := &session{id: rand.Text(), roster: true, wake: make(chan struct{}, 1)}
	err := c.change(func(q *queue.Queue, now time.Time) (err error) {
		if s.host, err = c.hostOf(caller); err != nil {
			return err
		}
		if err := c.describeHost(s.host, hello.Profile); err != nil {
			return err
		}
		if hello.Quota != (queue.Quota{}) {
			if err := q.SetQuota(s.host.UID, s.host, nil, hello.Quota); err != nil {
				return err
			}
		}
		c.endSession(s.host, queue.Silent)
		c.sessions[s.host.ID], s.heard = s, now
		c.attachments[s.host.ID]++
		c.recover(s.host, hello, now)
		return nil
	})
	if err != nil {
		return nil, err
	}
	welcome := &cluster.Welcome{Session: cluster.Session{ID: s.id}, Lease: c.Lease, Permanent: c.isPermanent(s.host)}
	if !welcome.Permanent {
		if s.lease, err = c.Store.Grant(ctx, s.host.ID, c.Lease); err != nil {
			return nil, fmt.Errorf("%w: %w", errNoSession, err)
		}
	}
	return welcome, c.sync(ctx)
}

func (c *Controller) recover(host *queue.Host, hello *cluster.Hello, now time.Time) {
	c.apply(host, hello.News, now)
	kept := make(map[queue.Claim]bool)
	for _, run := range hello.Kept {
		kept[run] = true
	}
	c.queue.Recover(host.ID, kept, func(user queue.UID) bool { return !hello.Rebooted && !slices.Contains(hello.Doubted, user) }, now)
}

func (c *Controller) apply(host *queue.Host, news []cluster.News, now time.Time) {
	for _, n := range news {
		if n.Lost {
			c.queue.Lose(host.ID, queue.Claim{User: n.User, Run: n.Event.Run}, n.Certain, now)
		} else if j := c.applyEvent(host, n.User, n.Event, now); j != nil {
			c.tendBackup(j, n.Event.Kind == queue.Checkpointed || n.Event.Ending.Stopped)
		}
	}
}

func (c *Controller) tell(ctx context.Context, caller cluster.Caller, r *cluster.Report) (*cluster.Receipt, error) {
	c.mu.Lock()
	s, err := c.sessionOf(caller, r.Session)
	if err != nil {
		c.mu.Unlock()
		return nil, err
	}
	s.heard = time.Now()
	c.hearLoad(s.host, r.Load, s.heard)
	if c.apply(s.host, r.News, s.heard); r.Last {
		c.endSession(s.host, queue.Silent)
	}
	if len(r.News) > 0 || r.Last {
		c.advance()
	}
	receipt := &cluster.Receipt{Commit: c.needed(), Stored: c.stored, Measure: c.wantsLoads(s.heard)}
	c.mu.Unlock()

	switch {
	case r.Last:
		err, receipt.Stored = c.sync(ctx), receipt.Commit
	case r.Renew:
		err = c.Store.Renew(ctx, s.lease)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNoSession, err)
	}
	return receipt, nil
}

func (c *Controller) poll(ctx context.Context, caller cluster.Caller, name *cluster.Session) (*cluster.Orders, error) {
	for {
		orders, wake, err := c.takeOrders(caller, *name)
		if orders != nil || err != nil {
			return orders, err
		}
		select {
		case <-wake:
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-c.finished:
			return nil, errNoSession
		}
	}
}

func (c *Controller) takeOrders(caller cluster.Caller, name cluster.Session) (*cluster.Orders, <-chan struct{}, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, err := c.sessionOf(caller, name)
	if err != nil {
		return nil, nil, err
	}
	if s.host.Presence() != queue.Up {
		c.queue.SetPresence(s.host.ID, queue.Up)
		c.advance()
	}
	if len(s.orders) == 0 && !s.roster {
		return nil, s.wake, nil
	}
	orders := &cluster.Orders{Orders: s.orders}
	if s.roster {
		orders.Roster = c.roster()
	}
	s.orders, s.roster = nil, false
	return orders, nil, nil
}

// watchHosts notices the hosts that have fallen silent, and then those whose leases have ended.
func (c *Controller) watchHosts(began time.Time) {
	for {
		select {
		case <-time.After(c.Lease / 20):
		case <-c.life.Done():
			return
		}
		if absent := c.absentHosts(began); len(absent) > 0 {
			c.checkLeases(absent)
		}
	}
}

// absentHosts returns those without a session that are not known to be down, with how often each has attached.
func (c *Controller) absentHosts(began time.Time) map[*queue.Host]uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	absent, patience := make(map[*queue.Host]uint64), c.Lease/3
	for _, h := range c.queue.Members() {
		s := c.sessions[h.ID]
		if c.isPermanent(h) || h.Presence() == queue.Down || s != nil && time.Since(s.heard) < patience {
			continue
		}
		if s != nil || time.Since(began) > patience {
			c.endSession(h, queue.Silent)
		}
		absent[h] = c.attachments[h.ID]
	}
	return absent
}

func (c *Controller) checkLeases(absent map[*queue.Host]uint64) {
	ctx, cancel := context.WithTimeout(c.life, c.Lease/3)
	defer cancel()
	leased, err := c.Store.Leased(ctx)
	if err != nil {
		return // it is tried again
	}
	_ = c.change(func(*queue.Queue, time.Time) error {
		for h, attachments := range absent {
			if !leased[h.ID] && attachments == c.attachments[h.ID] {
				c.Log.Printf("%s is down: its lease has ended", h.Name)
				c.endSession(h, queue.Down)
			}
		}
		return nil
	})
}
