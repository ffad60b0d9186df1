package controller

import (
	"cmp"
	"time"

	"github.com/acc/acc/balancer"
	"github.com/acc/acc/runner/load"
	"github.com/acc/acc/runner/queue"
)

// All the methods here need c.mu.

// balancing joins package balancer to the queue and to the hosts' reports.
type balancing struct {
	*balancer.Balancer
	epoch time.Time
	// watchedUntil is when a lone host may stop measuring.
	watchedUntil time.Time
	// hastened says that a round is coming ahead of the next tick.
	hastened bool
	hosts    map[queue.HostID]*hostFigures
	jobs     map[queue.Run]*jobFigures
	history  history
}

type hostFigures struct {
	load.Report
	at time.Time
	// rate is the bytes of a job that its latest large move took across in a second.
	rate   float64
	rateAt time.Time
}

// jobFigures are what is known of a running job. They go with it from host to host.
type jobFigures struct {
	load.Job
	// measured is when its host last reported on it, and arrived when it came there.
	measured, arrived time.Time
	// service is the time that its deputy took over a call, when it last had one.
	service time.Duration
	// ordered is the balancer's decision on the move that is under way, if there is one.
	ordered *balancer.Decision
}

const (
	// newcomer is how long a job on a host may go unmeasured, or its last host still show it.
	newcomer = 2 * time.Second
	// A move of a job with at least telling bytes shows its link's rate, which is believed for rateLife.
	telling  = 32 << 20
	rateLife = 10 * time.Minute
)

func (c *Controller) startBalancing() {
	c.balancing = balancing{
		Balancer: balancer.New(balancer.Config{Fits: c.fits}), epoch: time.Now(),
		hosts: make(map[queue.HostID]*hostFigures), jobs: make(map[queue.Run]*jobFigures),
	}
	if c.Balance {
		c.queue.Burden = c.balancing.Burden
	}
}

func (c *Controller) job(id queue.ID) *queue.Job {
	if jobs, err := c.queue.Find(c.queue.Admin, id); err == nil {
		return jobs[0]
	}
	return nil
}

func (c *Controller) fits(id balancer.JobID, host string) bool {
	j := c.job(queue.ID(id))
	to, err := c.queue.HostNamed(host)
	return err == nil && c.queue.CheckMove(j, to) == nil && !j.Shuns(to.ID, time.Now())
}

// wantsLoads reports whether anything would use the hosts' measurements.
func (c *Controller) wantsLoads(now time.Time) bool {
	return c.Balance && len(c.sessions) > 1 || now.Before(c.balancing.watchedUntil)
}

func (b *balancing) figuresOf(j *queue.Job) *jobFigures {
	run := queue.Run{Job: j.ID, Number: j.Runs}
	if b.jobs[run] == nil {
		b.jobs[run] = &jobFigures{arrived: j.Began}
	}
	return b.jobs[run]
}

// hearLoad takes in a host's report, if it has sent one.
func (c *Controller) hearLoad(host *queue.Host, report *load.Report, now time.Time) {
	if report == nil {
		return
	}
	b := &c.balancing
	if b.hosts[host.ID] == nil {
		b.hosts[host.ID] = new(hostFigures)
	}
	h := b.hosts[host.ID]
	h.Report, h.at = *report, now
	for id, use := range report.Jobs {
		j := c.job(id)
		if j == nil || j.State != queue.Running || j.Moving() {
			continue
		}
		switch f := b.figuresOf(j); {
		case j.Host == host.ID:
			if j.Host != j.Home {
				use.Calls /= 2 // each is a request and its answer
			}
			f.learn(use, now)
		case now.Sub(f.arrived) > newcomer: // its deputy
			h.Others += use.Demand
			f.learnDeputy(use)
		}
	}
}

// learn weighs a reading by its length, since a job's work and its I/O come in bursts.
func (f *jobFigures) learn(use load.Job, now time.Time) {
	const smoothing = time.Second
	elapsed := now.Sub(f.measured)
	weight := elapsed.Seconds() / (elapsed.Seconds() + smoothing.Seconds())
	blend := func(old, latest float64) float64 { return old + weight*(latest-old) }
	f.measured, f.Job = now, load.Job{
		CPU: blend(f.CPU, use.CPU), Demand: blend(f.Demand, use.Demand), Resident: use.Resident,
		Calls: blend(f.Calls, use.Calls), Bytes: blend(f.Bytes, use.Bytes),
	}
}

// learnDeputy ignores a deputy with few calls, and caps the rest: it may be busy with the job's children.
func (f *jobFigures) learnDeputy(deputy load.Job) {
	const fewCalls, longest = 10, 20 * time.Millisecond
	if f.Calls > fewCalls {
		f.service += (min(longest, time.Duration(deputy.Demand/f.Calls*float64(time.Second))) - f.service) / 4
	}
}

// measured returns a host's figures, unless it has none that are recent.
func (b *balancing) measured(host *queue.Host, now time.Time) *hostFigures {
	if h := b.hosts[host.ID]; h != nil && host.Presence() == queue.Up && now.Sub(h.at) < load.Stale {
		return h
	}
	return nil
}

// balance runs a round, and orders its moves.
func (c *Controller) balance(now time.Time) {
	b := &c.balancing
	for run := range b.jobs {
		if j := c.job(run.Job); j == nil || j.State != queue.Running || j.Runs != run.Number {
			delete(b.jobs, run)
		}
	}
	if !c.wantsLoads(now) {
		return
	}
	c.reportHosts(now)
	for _, decision := range b.Decide(now.Sub(b.epoch)) {
		j := c.job(queue.ID(decision.Job))
		to, err := c.queue.HostNamed(decision.To)
		if err == nil {
			err = c.queue.Move(j, to)
		}
		if err == nil { // or an earlier move of this round took the last of a quota
			b.figuresOf(j).ordered = &decision
		}
	}
}

// hasten keeps the core that a job has just left from idling until the next tick.
// Queued jobs get a moment to take its slot first.
func (c *Controller) hasten(now time.Time) {
	const moment = 20 * time.Millisecond
	if c.balancing.hastened || !c.wantsLoads(now) {
		return
	}
	c.balancing.hastened = true
	time.AfterFunc(moment, func() {
		_ = c.change(func(_ *queue.Queue, now time.Time) error {
			if c.balancing.hastened = false; c.life.Err() == nil {
				c.balance(now)
			}
			return nil
		})
	})
}

func (c *Controller) reportHosts(now time.Time) {
	b := &c.balancing
	jobs, waiting := make(map[queue.HostID][]balancer.Job), c.queue.Waiting()
	for _, j := range c.queue.Running() {
		host := cmp.Or(j.To, j.Host)
		jobs[host] = append(jobs[host], c.describe(j, now))
	}
	for _, host := range c.queue.Members() {
		h := b.measured(host, now)
		if h == nil {
			b.Leave(host.Name)
			continue
		}
		link := balancer.Link{RoundTrip: h.RoundTrip}
		if now.Sub(h.rateAt) < rateLife {
			link.Rate = h.rate
		}
		b.Report(now.Sub(b.epoch), balancer.Host{
			Name: host.Name, Processors: h.Processors, Cores: h.Cores, Speed: h.Speed, Others: h.Others, Memory: h.Memory, Free: h.Free,
			Room: host.Room(), Waiting: waiting[host.ID], Link: link, Jobs: jobs[host.ID],
		})
	}
}

func (c *Controller) describe(j *queue.Job, now time.Time) balancer.Job {
	f := c.balancing.figuresOf(j)
	described := balancer.Job{ID: balancer.JobID(j.ID), Home: c.queue.Host(j.Home).Name, Age: j.Ran + now.Sub(j.Began), Fixed: true}
	switch {
	case now.Sub(f.measured) < load.Stale || j.Moving() && !f.measured.IsZero():
		described.Demand, described.Memory = f.Demand, f.Resident
		described.Calls, described.Bytes, described.Service = f.Calls, f.Bytes, f.service
		described.Fixed = !c.Balance || j.Pinned || !j.Movable() || j.Moving() || j.Busy()
	case j.Moving() || now.Sub(f.arrived) < newcomer:
		described.Demand = 1
	}
	return described
}

// applyEvent is [queue.Queue.Apply], which also notes the end of each move.
func (c *Controller) applyEvent(home *queue.Host, user queue.UID, e queue.Event, now time.Time) *queue.Job {
	var before queue.Whereabouts
	if j := c.job(e.Run.Job); j != nil {
		before = j.Whereabouts
	}
	j := c.queue.Apply(home.ID, user, e)
	if e.Kind == queue.Ended {
		c.hasten(now)
	}
	if j == nil || e.Kind != queue.Moved || before.To == 0 || j.Moving() {
		return j
	}
	b := &c.balancing
	f := b.figuresOf(j)
	decision, failed := f.ordered, e.Text != ""
	if f.ordered, f.arrived = nil, now; before.Host == 0 { // it has only started there
		return j
	}
	c.record(j, before, decision, e.Text, now)
	switch {
	case decision != nil && failed:
		b.Failed(now.Sub(b.epoch), decision.Job)
	case decision != nil:
		b.Arrived(now.Sub(b.epoch), decision.Job)
	case !failed:
		b.Chosen(now.Sub(b.epoch), balancer.JobID(j.ID))
	}
	for _, h := range []*hostFigures{b.hosts[before.Host], b.hosts[before.To]} {
		if h != nil && !failed && f.Resident >= telling && e.Pause > 0 {
			h.rate, h.rateAt = float64(f.Resident)/e.Pause.Seconds(), now
		}
	}
	return j
}
