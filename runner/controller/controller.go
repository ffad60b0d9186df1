// Package controller is the one place where a cluster's decisions are made. It
// joins package queue to etcd, to the hosts and to users' calls.
package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/state"
)

// ErrUnfit says that a host cannot be the controller of this cluster, now or later.
var ErrUnfit = errors.New("cannot serve this cluster")

// A Config says how to be the controller.
type Config struct {
	Store *state.Store
	Net   *cluster.Net
	Self  queue.Profile
	// Turn is as in [queue.Queue].
	Turn time.Duration
	// Lease is how long a host that has fallen silent may still run jobs that could go on without it.
	Lease time.Duration
	// Balance says to place and move jobs by the hosts' loads.
	Balance bool
	// Listen opens this host to others, and returns its addresses.
	Listen func() ([]string, error)
	// CheckSpace fails unless the store has room for this many records.
	CheckSpace func(records int) error
	Log        *log.Logger
}

// A Controller is a host's time in office.
type Controller struct {
	Config
	office   *Office
	life     context.Context
	end      context.CancelCauseFunc
	finished chan struct{} // closed after its last commit

	mu          sync.Mutex
	queue       *queue.Queue
	self        *queue.Host
	balancing   balancing
	sessions    map[queue.HostID]*session
	attachments map[queue.HostID]uint64 // how many each host has begun
	// staleBackups has the jobs whose checkpoints are being copied, and whether there is a newer one.
	staleBackups map[*queue.Job]bool
	changed      chan struct{} // closed and replaced by each change
	dirty        chan struct{} // wakes the committer

	// Commits are numbered. One has begun, all up to stored are on disk, and
	// trouble is why the one numbered failed is not.
	begun, stored, failed uint64
	trouble               error
}

// Take loads the queue and makes this host the controller. The caller must Run it.
func (o *Office) Take(ctx context.Context, config Config) (*Controller, error) {
	stored, err := config.Store.Load(ctx)
	if err != nil {
		return nil, err
	}
	c := &Controller{
		Config: config, office: o, finished: make(chan struct{}), queue: queue.Load(stored),
		sessions: make(map[queue.HostID]*session), attachments: make(map[queue.HostID]uint64), staleBackups: make(map[*queue.Job]bool),
		changed: make(chan struct{}), dirty: make(chan struct{}, 1),
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	c.queue.Admin, c.queue.Turn, c.queue.Lease = config.Self.UID, config.Turn, config.Lease
	if c.self, err = c.queue.Admit(c.Net.Self, config.Self); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnfit, err)
	}
	c.startBalancing()
	c.publishRoster()
	o.holder.Store(c)
	return c, nil
}

// change lets edit act on the queue, and carries out what follows from that.
func (c *Controller) change(edit func(*queue.Queue, time.Time) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := edit(c.queue, time.Now())
	c.advance()
	return err
}

// advance needs c.mu.
func (c *Controller) advance() {
	if c.queue.Halt(""); c.trouble != nil {
		c.queue.Halt(c.trouble.Error())
	}
	for _, order := range c.queue.Plan(time.Now()) {
		c.dispatch(order)
	}
	if c.queue.Urgent() {
		c.wakeCommitter()
	}
	close(c.changed)
	c.changed = make(chan struct{})
}

func (c *Controller) wakeCommitter() {
	select {
	case c.dirty <- struct{}{}:
	default:
	}
}

// await returns once a condition, which is tested under c.mu, holds. It outlasts
// the controller's last commit, so that a failed sync means what it says.
func (c *Controller) await(ctx context.Context, holds func() bool) error {
	for {
		c.mu.Lock()
		done, changed := holds(), c.changed
		c.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-c.finished:
			return api.ErrInterrupted
		}
	}
}

// awaitEach is await for a condition that each job must meet once.
func (c *Controller) awaitEach(ctx context.Context, jobs []*queue.Job, holds func(*queue.Job) bool) error {
	return c.await(ctx, func() bool {
		for len(jobs) > 0 && holds(jobs[0]) {
			jobs = jobs[1:]
		}
		return len(jobs) == 0
	})
}

// needed returns the number of the commit that will hold all changes so far. It needs c.mu.
func (c *Controller) needed() uint64 {
	if c.queue.Changed() {
		return c.begun + 1
	}
	return c.begun
}

// sync returns once every change so far is on disk, or has failed to get there.
func (c *Controller) sync(ctx context.Context) (failure error) {
	c.mu.Lock()
	needed := c.needed()
	c.mu.Unlock()
	c.wakeCommitter()
	err := c.await(ctx, func() bool {
		if c.stored < needed && c.failed >= needed {
			if failure = c.trouble; c.Store.IsExternal() {
				failure = fmt.Errorf("%w: %w", api.ErrInterrupted, c.trouble)
			}
		}
		return c.stored >= needed || failure != nil
	})
	return cmp.Or(err, failure)
}

// commit stores whatever has changed since the last commit, so that one write
// to the disk serves many changes. It is for one goroutine at a time.
func (c *Controller) commit() error {
	c.mu.Lock()
	if !c.queue.Changed() {
		c.mu.Unlock()
		return nil
	}
	c.begun++
	changes := c.queue.Changes()
	c.mu.Unlock()

	err := c.CheckSpace(changes.Size())
	if err == nil {
		err = c.Store.Commit(context.Background(), changes)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && c.trouble == nil {
		c.Log.Printf("cannot store the queue, so no job will start: %v", err)
	}
	c.queue.Stored(err == nil)
	if c.trouble = err; err == nil {
		c.stored = c.begun
	} else {
		c.failed = c.begun
	}
	c.advance()
	return err
}

// Run commits at each tick, and at once when something waits for that, until
// ctx is done or the controller can no longer be sure of what is stored.
func (c *Controller) Run(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { c.end(context.Cause(ctx)) })()
	defer close(c.finished)
	defer c.office.holder.Store(nil)
	go c.watchHosts(time.Now())
	tick := time.NewTicker(200 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-c.dirty:
		case <-tick.C:
			c.mu.Lock()
			c.balance(time.Now())
			c.advance()
			c.mu.Unlock()
		case <-c.life.Done():
			if cause := context.Cause(c.life); !errors.Is(cause, context.Canceled) {
				return cause
			}
			return c.commit()
		}
		// An embedded store is tried again. In an external one, the write could yet land after a later one.
		if err := c.commit(); err != nil && c.Store.IsExternal() {
			c.end(err)
		}
	}
}
