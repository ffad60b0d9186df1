package daemon

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/acc/acc/runner/keeper"
	"github.com/acc/acc/runner/queue"
)

// idleLife is how long a keeper is kept for its user's next job.
const idleLife = 3 * time.Second

// A slot is the daemon's view of a keeper.
type slot struct {
	*keeper.Link
	user      *queue.User // nil if it is to get no more runs
	run       queue.Run   // zero while it is idle
	runs      int
	idleSince time.Time
	commit    uint64 // the one that holds all that it has told
	released  bool
}

func (s *slot) isIdle() bool { return s.run == queue.Run{} }

func (s *slot) suits(user queue.User) bool {
	return s.isIdle() && s.user != nil && s.runs < keeper.MostRuns &&
		s.user.UID == user.UID && s.user.GID == user.GID && slices.Equal(s.user.Groups, user.Groups)
}

// dispatch needs d.mu, as do all the methods here but follow and recover.
func (d *daemon) dispatch(order queue.Order) {
	if order.Verb == queue.Start {
		d.start(order)
		return
	}
	for s := range d.keepers {
		if s.run == order.Run {
			s.Send(order)
		}
	}
}

func (d *daemon) start(order queue.Order) {
	s, err := d.slotFor(order.Task.User)
	if err != nil {
		now := time.Now()
		failure := &queue.Result{ExitCode: queue.ExitLost, Reason: "cannot start a keeper: " + err.Error(), At: now}
		d.queue.Apply(order.Task.User.UID, queue.Event{
			Kind: queue.Ended, Run: order.Run, At: now, Ending: queue.Ending{Result: failure, HasImage: order.Task.Restore},
		})
		return
	}
	s.run, s.runs = order.Run, s.runs+1
	s.Send(order)
}

func (d *daemon) slotFor(user queue.User) (*slot, error) {
	for s := range d.keepers {
		if s.suits(user) {
			return s, nil
		}
	}
	link, err := keeper.Spawn(d.Dir.Join(keepersDir), d.accrun, user, d.spoolOf(user.UID))
	if err != nil {
		return nil, err
	}
	s := &slot{Link: link, user: &user}
	d.keepers[s] = true
	go func() {
		_, _ = s.History() // it has none, and a failure shows again in follow
		d.follow(s)
	}()
	return s, nil
}

// follow takes in a keeper's events until it has gone.
func (d *daemon) follow(s *slot) {
	for {
		event, err := s.Next()
		if err != nil {
			break
		}
		_ = d.change(func(*queue.Queue, time.Time) error {
			if event.Run == s.run {
				d.apply(s, event)
			}
			return nil
		})
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !s.released {
		run := s.run
		d.queue.Lose(run, d.bury(s), time.Now())
		d.idle(s)
		d.advance()
	}
}

func (d *daemon) apply(s *slot, events ...queue.Event) {
	for _, event := range events {
		switch d.queue.Apply(s.User, event); event.Kind {
		case queue.Began:
			s.run = event.Run
		case queue.Ended:
			d.idle(s)
		}
	}
}

func (d *daemon) idle(s *slot) { s.run, s.idleSince, s.commit = queue.Run{}, time.Now(), d.needed() }

// bury takes in the will of a keeper that has gone, and reports whether there was one.
func (d *daemon) bury(s *slot) (certain bool) {
	history, certain := s.Bury()
	d.apply(s, history...)
	s.user = nil
	return certain
}

func (d *daemon) releaseKeepers(idleFor time.Duration) {
	for s := range d.keepers {
		if s.isIdle() && s.commit <= d.stored && time.Since(s.idleSince) >= idleFor {
			s.Release()
			s.released = true
			delete(d.keepers, s)
		}
	}
}

// recover learns what has happened since the last commit of the last daemon.
func (d *daemon) recover(ctx context.Context) error {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil {
		return err
	}
	lastBoot, err := d.store.Boot(ctx)
	if err != nil {
		return err
	}
	links, err := keeper.Find(d.Dir.Join(keepersDir))
	if err != nil {
		return err
	}
	var living []*slot
	kept, doubted := make(map[queue.Run]bool), make(map[queue.UID]bool)
	for _, link := range links {
		s := &slot{Link: link}
		d.keepers[s] = true
		if history, err := s.History(); err != nil {
			doubted[s.User] = !d.bury(s) || doubted[s.User]
			d.idle(s)
		} else {
			d.apply(s, history...)
			if _, err := d.queue.Find(s.User, s.run.Job); err == nil {
				kept[s.run] = true
			}
			living = append(living, s)
		}
	}
	// A power cut can take the very traces of a keeper with it.
	d.queue.Recover(kept, func(user queue.UID) bool { return lastBoot == string(boot) && !doubted[user] }, time.Now())

	// Until all this is on disk, the next daemon must find the same traces, and
	// from then on none that could cast doubt on a job that has not started.
	d.draining = true
	if err := d.commit(); err != nil {
		return err
	}
	if err := d.store.SetBoot(ctx, string(boot)); err != nil {
		return err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.releaseKeepers(0)
	d.draining = false
	d.advance()
	for _, s := range living {
		go d.follow(s)
	}
	return nil
}
