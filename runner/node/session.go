package node

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/keeper"
	"github.com/acc/acc/runner/lease"
	"github.com/acc/acc/runner/queue"
)

const heartbeat = 200 * time.Millisecond

// A session is this host's time with one controller.
type session struct {
	*Node
	cluster.Welcome
	controller queue.Host
	renewed    lease.Instant
}

// Run works for whoever is the controller, until ctx is done. It returns early
// if the host has been removed, or if its first Hello is refused.
func (n *Node) Run(ctx context.Context) error {
	firstTime := sync.OnceFunc(func() { close(n.attached) })
	var complaint string
	for ctx.Err() == nil {
		s, err := n.attach(ctx)
		if err == nil {
			if complaint != "" {
				n.Log.Print("in touch with the controller again")
			}
			complaint, err = "", s.work(ctx, firstTime)
		}
		switch {
		case ctx.Err() != nil:
		case errors.Is(err, queue.ErrRemoved):
			n.abandon()
			return err
		case !cluster.IsTransient(err) && !n.wasAttached():
			return err
		case complaint == "" && n.wasAttached():
			complaint = err.Error()
			n.Log.Printf("lost the controller: %v", err)
		}
		select {
		case <-time.After(heartbeat / 4):
		case <-ctx.Done():
		}
	}
	return nil
}

func (n *Node) wasAttached() bool {
	select {
	case <-n.attached:
		return true
	default:
		return false
	}
}

// abandon ends the jobs of a host that has been removed. The cluster has failed them.
func (n *Node) abandon() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for run := range n.stays {
		n.obey(queue.Order{Verb: queue.Cancel, Claim: run})
	}
}

func (n *Node) hello() *cluster.Hello {
	hello := &cluster.Hello{Version: cluster.Version, Profile: n.Profile()}
	n.mu.Lock()
	defer n.mu.Unlock()
	hello.Quota, hello.Rebooted, hello.Doubted = n.Quota, n.rebooted, n.doubted
	for i := range n.ends {
		n.ends[i].posted, n.ends[i].commit = true, 0
		hello.News = append(hello.News, n.ends[i].News)
	}
	kept, news := n.kept()
	hello.Kept, hello.News, n.outbox = kept, append(hello.News, news...), []cluster.News{}
	return hello
}

func (n *Node) attach(ctx context.Context) (*session, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	asked := lease.Now()
	welcome, controller, err := cluster.Try(ctx, n.Net, cluster.Daemon(), cluster.Attach, n.hello())
	if err != nil {
		return nil, err
	}
	s := &session{Node: n, Welcome: *welcome, controller: controller}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lease, n.Quota = s.Lease, queue.Quota{}
	s.renew(asked)
	n.forgetStored(0)
	// All is on disk. From now on, no trace may cast doubt on a job that has not started.
	if n.releaseKeepers(0); n.rebooted {
		if err := os.WriteFile(n.Dir.Join(BootFile), []byte(n.boot), 0o644); err != nil {
			return nil, err
		}
	}
	n.rebooted, n.doubted = false, nil
	return s, nil
}

// renew needs n.mu, as do post and forgetStored. The lease has been renewed since that time.
func (s *session) renew(since lease.Instant) {
	if s.renewed = since; s.Permanent {
		return
	}
	s.leaseEnd = since + queue.KillWithin(s.Lease)
	for run, st := range s.stays {
		if st.leased && st.slot != nil {
			st.slot.Send(keeper.Order{Order: queue.Order{Verb: queue.Renew, Claim: run}, Until: s.leaseEnd})
		}
	}
}

func (n *Node) post(news cluster.News) {
	if n.outbox == nil {
		return
	}
	n.outbox = append(n.outbox, news)
	n.reportSoon()
}

func (n *Node) reportSoon() {
	select {
	case n.wake <- struct{}{}:
	default:
	}
}

func (n *Node) forgetStored(stored uint64) {
	n.ends = slices.DeleteFunc(n.ends, func(e ending) bool {
		isStored := e.posted && e.commit <= stored
		if isStored && e.slot != nil {
			e.slot.unstored--
		}
		return isStored
	})
}

// work ends only once no order from this controller can still be obeyed, so that the next Hello is complete.
func (s *session) work(life context.Context, attached func()) error {
	ctx, fail := context.WithCancelCause(life)
	var polling sync.WaitGroup
	polling.Go(func() { fail(s.poll(ctx, attached)) })
	fail(s.report(ctx))
	polling.Wait()
	if life.Err() != nil {
		s.takeLeave()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outbox = nil
	return context.Cause(ctx)
}

func (s *session) poll(ctx context.Context, attached func()) error {
	for {
		orders, err := cluster.Call(ctx, s.Net, s.controller, cluster.Daemon(), cluster.Poll, &s.Session)
		if err != nil {
			return err
		}
		if orders.Roster != nil {
			s.Remember(orders.Roster)
			attached()
		}
		s.mu.Lock()
		for _, order := range orders.Orders {
			s.obey(order)
		}
		s.mu.Unlock()
	}
}

func (s *session) report(ctx context.Context) error {
	tick := time.NewTicker(min(heartbeat, s.Lease/10))
	defer tick.Stop()
	for {
		select {
		case <-s.wake:
		case <-tick.C:
		case <-ctx.Done():
			return nil
		}
		if err := s.tell(ctx, false); err != nil {
			return err
		}
	}
}

func (s *session) tell(ctx context.Context, last bool) error {
	s.mu.Lock()
	asked, told := lease.Now(), len(s.ends)
	report := &cluster.Report{Session: s.Session, News: s.outbox, Renew: !s.Permanent && asked-s.renewed > s.Lease/15, Last: last, Load: s.gauge.take()}
	s.outbox = []cluster.News{}
	s.mu.Unlock()
	if !s.Permanent {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, s.Lease/4)
		defer cancel()
	}
	receipt, err := cluster.Call(ctx, s.Net, s.controller, cluster.Daemon(), cluster.Tell, report)
	if err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for i := told - 1; i >= 0 && !s.ends[i].posted; i-- {
		s.ends[i].posted, s.ends[i].commit = true, receipt.Commit
	}
	if s.forgetStored(receipt.Stored); report.Renew && !last {
		s.renew(asked)
	}
	if s.releaseKeepers(idleLife); receipt.Measure {
		s.measure(lease.Now() - asked)
	}
	return nil
}

// takeLeave leaves no job cleared to start here, so that a reboot casts doubt on none.
func (s *session) takeLeave() {
	if s.tell(context.Background(), true) == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.releaseKeepers(0)
	}
}
