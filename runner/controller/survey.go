package controller

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/acc/acc/balancer"
	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/load"
	"github.com/acc/acc/runner/queue"
)

const (
	// keptMoves is how many moves the controller remembers, and shownMoves how many an overview has.
	keptMoves, shownMoves = 10_000, 50
	// watchFor is how long hosts go on measuring after someone has asked to see that.
	watchFor = 5 * time.Second
	// measuringTime is how long that someone waits for the first figures.
	measuringTime = 1500 * time.Millisecond
)

// A history is the latest moves, oldest first.
type history struct {
	moves        []ownedMove
	made, failed map[string]int // by cause
}

type ownedMove struct {
	api.MoveRecord
	owner queue.UID
}

// record notes a move, which someone asked for if it has no decision. It needs c.mu.
func (c *Controller) record(j *queue.Job, route queue.Whereabouts, decision *balancer.Decision, failure string, now time.Time) {
	m := api.MoveRecord{
		At: now, Job: j.ID, From: c.queue.Host(route.Host).Name, To: c.queue.Host(route.To).Name,
		Cause: api.Asked, Reason: "asked for by a user or by the program", Failure: failure,
	}
	if decision != nil {
		m.Cause, m.Reason = string(decision.Cause), decision.Reason()
		c.Log.Printf("job %d, from %s to %s: %s", m.Job, m.From, m.To, api.Printable(m.Why()))
	} else if c.queue.Host(route.Host).Draining {
		m.Reason = m.From + " is being drained"
	}
	h := &c.balancing.history
	if h.made == nil {
		h.made, h.failed = make(map[string]int), make(map[string]int)
	}
	if failure == "" {
		h.made[m.Cause]++
	} else {
		h.failed[m.Cause]++
	}
	h.moves = append(h.moves[max(0, len(h.moves)+1-keptMoves):], ownedMove{m, j.Batch.User.UID})
}

// movesFor returns those that the caller may see. It needs c.mu.
func (c *Controller) movesFor(caller cluster.Caller) []api.MoveRecord {
	moves := []api.MoveRecord{}
	for _, m := range c.balancing.history.moves {
		if caller.UID == m.owner || caller.UID == c.queue.Admin {
			moves = append(moves, m.MoveRecord)
		}
	}
	return moves
}

func (c *Controller) moves(_ context.Context, caller cluster.Caller, s *api.Selection) (*api.MoveListing, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, err := c.queue.Find(caller.UID, s.IDs...)
	ids := slices.Sorted(slices.Values(s.IDs))
	return &api.MoveListing{Moves: slices.DeleteFunc(c.movesFor(caller), func(m api.MoveRecord) bool {
		_, named := slices.BinarySearch(ids, m.Job)
		return len(ids) > 0 && !named
	})}, err
}

func (c *Controller) survey(ctx context.Context, caller cluster.Caller, r *api.SurveyRequest) (*api.Overview, error) {
	if r.Measure {
		c.awaitLoads(ctx)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	o := &api.Overview{User: caller.Name, Hosts: c.hostLoads(now), Moves: c.movesFor(caller)}
	o.Jobs, o.Counts = c.jobLoads(caller, max(0, r.Most), now)
	slices.Reverse(o.Moves)
	o.Moves = o.Moves[:min(len(o.Moves), shownMoves)]
	for _, cause := range []string{string(balancer.Load), string(balancer.Memory), string(balancer.IO), api.Asked} {
		o.Totals = append(o.Totals, api.MoveTotal{Cause: cause, Made: c.balancing.history.made[cause], Failed: c.balancing.history.failed[cause]})
	}
	return o, nil
}

// awaitLoads has the hosts measure, and waits a moment for them if they were not doing so.
func (c *Controller) awaitLoads(ctx context.Context) {
	c.mu.Lock()
	began := time.Now()
	wasMeasuring := c.wantsLoads(began)
	c.balancing.watchedUntil = began.Add(watchFor)
	c.mu.Unlock()
	if wasMeasuring {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, measuringTime)
	defer cancel()
	_ = c.await(ctx, func() bool { // the overview does without what is late
		for _, s := range c.sessions {
			if h := c.balancing.hosts[s.host.ID]; h == nil || h.at.Before(began) {
				return false
			}
		}
		c.balance(time.Now())
		return true
	})
}

// hostLoads needs c.mu, as does jobLoads.
func (c *Controller) hostLoads(now time.Time) (hosts []api.HostLoad) {
	b, members := &c.balancing, c.queue.Members()
	fastest, demand := 0.0, make(map[queue.HostID]float64)
	for _, host := range members {
		if h := b.measured(host, now); h != nil {
			fastest = max(fastest, h.Speed)
		}
	}
	for _, j := range c.queue.Running() {
		demand[j.Host] += b.figuresOf(j).Demand
	}
	for i, view := range c.queue.HostViews(c.self.ID) {
		shown := api.HostLoad{HostView: view}
		standing, known := b.Standing(view.Name)
		if h := b.measured(members[i], now); known && h != nil {
			shown.Load, shown.Score, shown.Light = standing.Load*fastest, standing.Score, standing.Light
			shown.Cores, shown.Threads, shown.Memory, shown.Free = h.Cores, standing.Others+demand[members[i].ID], h.Memory, h.Free
		}
		hosts = append(hosts, shown)
	}
	return hosts
}

func (c *Controller) jobLoads(caller cluster.Caller, most int, now time.Time) ([]api.JobLoad, map[queue.State]int) {
	counts := make(map[queue.State]int)
	var running, waiting, ended []*queue.Job
	for _, j := range c.queue.Visible(caller.UID) {
		state := j.State
		switch {
		case j.Moving():
			state, running = queue.Moving, append(running, j)
		case state == queue.Running:
			running = append(running, j)
		case state.Ended():
			ended = append(ended, j)
		default:
			waiting = append(waiting, j)
		}
		counts[state]++
	}
	slices.Reverse(ended) // which leaves them nearly sorted
	slices.SortFunc(ended, func(a, b *queue.Job) int { return cmp.Or(b.Result.At.Compare(a.Result.At), cmp.Compare(b.ID, a.ID)) })
	first := func(jobs []*queue.Job) []*queue.Job { return jobs[:min(len(jobs), most)] }
	jobs := slices.Concat(first(running), first(waiting), first(ended))

	loads := make([]api.JobLoad, len(jobs))
	for i, view := range c.queue.Views(jobs, now) {
		if loads[i].View = view; jobs[i].State != queue.Running {
			continue
		}
		if f := c.balancing.figuresOf(jobs[i]); now.Sub(f.measured) < load.Stale {
			loads[i].CPU, loads[i].Resident = f.CPU, f.Resident
		}
	}
	return loads, counts
}
