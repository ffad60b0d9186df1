// Package daemon is a queue's one controller. It joins the decisions of package
// queue to the disk, to the keepers and to the socket.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/spool"
	"github.com/acc/acc/runner/state"
)

var errStopping = errors.New("the daemon is shutting down; jobs are kept")

type daemon struct {
	Config
	store  *state.Store
	accrun *os.File // what keepers run

	life     context.Context
	stop     func()
	finished chan struct{} // closed once another daemon could start
	spools   sync.Map      // of each UID, a *sync.RWMutex that keeps Clean and Submit apart

	mu       sync.Mutex
	queue    *queue.Queue
	keepers  map[*slot]bool
	draining bool
	changed  chan struct{} // closed and replaced by each change
	dirty    chan struct{} // wakes the committer

	// Commits are numbered. One has begun, all up to stored are on disk, and
	// trouble is why the one numbered failed is not.
	begun, stored, failed uint64
	trouble               error
}

// change lets edit act on the queue, and carries out what follows from that.
func (d *daemon) change(edit func(*queue.Queue, time.Time) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	err := edit(d.queue, time.Now())
	d.advance()
	return err
}

// advance needs d.mu.
func (d *daemon) advance() {
	switch {
	case d.draining:
		d.queue.Hold("the daemon is shutting down")
	case d.trouble != nil:
		d.queue.Hold(d.trouble.Error())
	default:
		d.queue.Hold("")
	}
	for _, order := range d.queue.Plan(time.Now()) {
		d.dispatch(order)
	}
	if d.queue.Urgent() {
		d.wakeCommitter()
	}
	close(d.changed)
	d.changed = make(chan struct{})
}

func (d *daemon) wakeCommitter() {
	select {
	case d.dirty <- struct{}{}:
	default:
	}
}

// await returns once a condition, which is tested under d.mu, holds. It outlasts
// the daemon's last commit, so that a failed sync means what it says.
func (d *daemon) await(ctx context.Context, holds func() bool) error {
	for {
		d.mu.Lock()
		done, changed := holds(), d.changed
		d.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-d.finished:
			return errStopping
		}
	}
}

// awaitEach is await for a condition that each job must meet once.
func (d *daemon) awaitEach(ctx context.Context, jobs []*queue.Job, holds func(*queue.Job) bool) error {
	return d.await(ctx, func() bool {
		for len(jobs) > 0 && holds(jobs[0]) {
			jobs = jobs[1:]
		}
		return len(jobs) == 0
	})
}

// needed returns the number of the commit that will hold all changes so far. It needs d.mu.
func (d *daemon) needed() uint64 {
	if d.queue.Changed() {
		return d.begun + 1
	}
	return d.begun
}

// sync returns once every change so far is on disk, or has failed to get there.
func (d *daemon) sync(ctx context.Context) (failure error) {
	d.mu.Lock()
	needed := d.needed()
	d.mu.Unlock()
	d.wakeCommitter()
	err := d.await(ctx, func() bool {
		if d.stored < needed && d.failed >= needed {
			failure = d.trouble
		}
		return d.stored >= needed || failure != nil
	})
	return cmp.Or(err, failure)
}

// commit stores whatever has changed since the last commit, so that one write
// to the disk serves many changes. It is for one goroutine at a time.
func (d *daemon) commit() error {
	d.mu.Lock()
	if !d.queue.Changed() {
		d.mu.Unlock()
		return nil
	}
	d.begun++
	changes := d.queue.Changes()
	d.mu.Unlock()

	err := d.checkSpace(changes.Size())
	if err == nil {
		err = d.store.Commit(context.Background(), changes)
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	if err != nil && d.trouble == nil {
		d.Log.Printf("cannot store the queue, so no job will start: %v", err)
	}
	d.queue.Stored(err == nil)
	if d.trouble = err; err == nil {
		d.stored = d.begun
	} else {
		d.failed = d.begun
	}
	d.advance()
	return err
}

// checkSpace fails unless the disk has room to store this many records.
func (d *daemon) checkSpace(records int) error {
	const perRecord = 2 << 10 // in etcd's log and in its database
	if free, _ := spool.Space(string(d.Dir)); free < state.Reserve+uint64(records)*perRecord {
		return fmt.Errorf("the disk of %s is full, with %v left: free some space, as accrun clean does", d.Dir, quantity.Size(free))
	}
	return nil
}

// work commits at each tick, and at once when something waits for that, until
// the daemon is told to stop.
func (d *daemon) work() error {
	tick := time.NewTicker(200 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case <-d.dirty:
		case <-tick.C:
			d.mu.Lock()
			d.releaseKeepers(idleLife)
			d.advance()
			d.mu.Unlock()
		case <-d.life.Done():
			return d.windUp()
		}
		_ = d.commit() // it is tried again
	}
}

// windUp leaves no job cleared to start, so that a reboot casts doubt on none.
func (d *daemon) windUp() error {
	d.mu.Lock()
	d.draining = true
	d.advance()
	d.mu.Unlock()
	err := d.commit()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.releaseKeepers(0)
	return err
}
