package node

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/keeper"
	"github.com/acc/acc/runner/queue"
)

// idleLife is how long a keeper is kept for its user's next job.
const idleLife = 3 * time.Second

// A slot is the daemon's view of a keeper.
type slot struct {
	*keeper.Link
	user      *queue.User // nil if it is to get no more runs
	runs      int
	idleSince time.Time
	unstored  int // how many of the ends that it has told the controller may yet lose
	released  bool
}

// A stay is a run that has its home here.
type stay struct {
	slot    *slot          // nil while its program is being fetched
	waiting []keeper.Order // until then
	// told holds the latest event of each kind that a new controller must hear.
	told   map[queue.Kind]queue.Event
	leased bool
}

func (s *slot) suits(user queue.User) bool {
	return s.user != nil && s.runs < keeper.MostRuns &&
		s.user.UID == user.UID && s.user.GID == user.GID && slices.Equal(s.user.Groups, user.Groups)
}

// obey needs n.mu, as do all the methods here but follow, fetchFor and findKeepers.
func (n *Node) obey(order queue.Order) {
	switch order.Verb {
	case queue.Start:
		n.start(order)
	case queue.Move:
		go n.arrange(order)
	case queue.Lease:
		if st := n.stays[order.Claim]; st != nil && n.leaseEnd != 0 {
			st.leased = true
			n.send(keeper.Order{Order: order, Until: n.leaseEnd})
		}
	default:
		n.send(keeper.Order{Order: order})
	}
}

func (n *Node) send(order keeper.Order) {
	switch st := n.stays[order.Claim]; {
	case st == nil:
	case st.slot == nil:
		st.waiting = append(st.waiting, order)
	default:
		st.slot.Send(order)
	}
}

func (n *Node) start(order queue.Order) {
	task := order.Task
	n.stays[order.Claim] = &stay{leased: task.Leased}
	if stop := n.copies[order.Run.Job]; stop != nil { // of an older state of the job
		stop()
	}
	if task.Origin == 0 {
		n.hand(order, nil)
		return
	}
	go func() {
		err := n.fetchFor(task)
		n.mu.Lock()
		defer n.mu.Unlock()
		n.hand(order, err)
	}()
}

// fetchFor readies a job that was submitted on another host.
func (n *Node) fetchFor(task *queue.Task) (err error) {
	if task.User, err = n.welcome(task.User); err != nil || task.Restore {
		return err
	}
	lock := n.spoolLock(task.User.UID)
	lock.RLock()
	defer lock.RUnlock()
	return n.fetchProgram(context.Background(), task.Origin, task.User, task.Program)
}

// hand gives a Start to a keeper, unless there is a failure, with which it ends the run.
func (n *Node) hand(start queue.Order, failure error) {
	st := n.stays[start.Claim]
	if failure == nil {
		st.slot, failure = n.slotFor(start.Task.User)
	}
	if failure != nil {
		now := time.Now()
		result := &queue.Result{ExitCode: queue.ExitLost, Reason: fmt.Sprintf("cannot start on %s: %v", start.Task.Home.Name, failure), At: now}
		ending := queue.Ending{Result: result, HasImage: start.Task.Restore, Unstarted: true}
		n.hear(nil, start.User, queue.Event{Kind: queue.Ended, Run: start.Run, At: now, Ending: ending})
		return
	}
	order := keeper.Order{Order: start}
	if st.leased {
		order.Until = n.leaseEnd
	}
	n.busy[st.slot], st.slot.runs = start.Run, st.slot.runs+1
	for _, order := range append([]keeper.Order{order}, st.waiting...) {
		st.slot.Send(order)
	}
	st.waiting = nil
}

func (n *Node) slotFor(user queue.User) (*slot, error) {
	for s := range n.keepers {
		if _, busy := n.busy[s]; !busy && s.suits(user) {
			return s, nil
		}
	}
	link, err := keeper.Spawn(n.Dir.Join(KeepersDir), n.Accrun, user, n.spoolOf(user.UID))
	if err != nil {
		return nil, err
	}
	s := &slot{Link: link, user: &user}
	n.keepers[s] = true
	go func() {
		_, _ = s.History() // it has none, and a failure shows again in follow
		n.follow(s)
	}()
	return s, nil
}

// follow takes in a keeper's events until it has gone.
func (n *Node) follow(s *slot) {
	for {
		event, err := s.Next()
		if err != nil {
			break
		}
		n.mu.Lock()
		if run, busy := n.busy[s]; busy && event.Run == run {
			n.hear(s, s.User, event)
		}
		n.mu.Unlock()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if !s.released {
		n.bury(s)
	}
}

// hear passes an event on, and keeps what a new controller would have to be told.
func (n *Node) hear(s *slot, user queue.UID, event queue.Event) {
	news, st := cluster.News{User: user, Event: event}, n.stays[queue.Claim{User: user, Run: event.Run}]
	switch {
	case event.Kind == queue.Ended:
		n.end(s, news)
		return
	case st != nil && (event.Kind == queue.Began || event.Kind == queue.Moved || event.Kind == queue.Checkpointed):
		if st.told == nil {
			st.told = make(map[queue.Kind]queue.Event)
		}
		st.told[event.Kind] = event
	}
	n.post(news)
}

// end keeps the end of a run, and its keeper, until the controller has stored it.
func (n *Node) end(s *slot, news cluster.News) {
	delete(n.stays, queue.Claim{User: news.User, Run: news.Event.Run})
	if s != nil {
		delete(n.busy, s)
		s.idleSince, s.unstored = time.Now(), s.unstored+1
	}
	n.ends = append(n.ends, ending{News: news, slot: s})
	n.post(news)
}

// replay takes in a keeper's history.
func (n *Node) replay(s *slot, history []queue.Event) {
	for _, event := range history {
		claim := queue.Claim{User: s.User, Run: event.Run}
		if _, busy := n.busy[s]; event.Kind == queue.Began && !busy && n.stays[claim] == nil {
			n.busy[s], n.stays[claim] = event.Run, &stay{slot: s}
		}
		if run, busy := n.busy[s]; busy && event.Run == run {
			n.hear(s, s.User, event)
		}
	}
}

// bury takes in the will of a keeper that has gone, and reports whether there was one.
func (n *Node) bury(s *slot) (certain bool) {
	history, certain := s.Bury()
	s.user = nil
	n.replay(s, history)
	if run, busy := n.busy[s]; busy {
		n.end(s, cluster.News{User: s.User, Event: queue.Event{Run: run}, Lost: true, Certain: certain})
	}
	return certain
}

func (n *Node) releaseKeepers(idleFor time.Duration) {
	for s := range n.keepers {
		if _, busy := n.busy[s]; !busy && s.unstored == 0 && time.Since(s.idleSince) >= idleFor {
			s.Release()
			s.released = true
			delete(n.keepers, s)
		}
	}
}

// findKeepers learns what has happened since the last daemon.
func (n *Node) findKeepers() error {
	links, err := keeper.Find(n.Dir.Join(KeepersDir))
	if err != nil {
		return err
	}
	var asking sync.WaitGroup // all at once, since each may be slow
	for _, link := range links {
		asking.Go(func() {
			history, err := link.History()
			n.mu.Lock()
			defer n.mu.Unlock()
			s := &slot{Link: link}
			if n.keepers[s] = true; err == nil {
				n.replay(s, history)
				go n.follow(s)
			} else if !n.bury(s) {
				n.doubted = append(n.doubted, s.User)
			}
		})
	}
	asking.Wait()
	return nil
}

// kept returns the runs that go on, and what is known of them.
func (n *Node) kept() (runs []queue.Claim, news []cluster.News) {
	for run, st := range n.stays {
		runs = append(runs, run)
		began := cmp.Or(st.told[queue.Began], queue.Event{Kind: queue.Began, Run: run.Run, At: time.Now()})
		for _, event := range []queue.Event{began, st.told[queue.Moved], st.told[queue.Checkpointed]} {
			if event.Kind != "" {
				news = append(news, cluster.News{User: run.User, Event: event})
			}
		}
	}
	return runs, news
}
