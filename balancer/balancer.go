// Package balancer decides which running jobs should move, and where. It does no
// I/O and reads no clock: its caller reports on hosts, and asks for decisions.
// Times are durations since any fixed moment. See docs/balancer.md.
package balancer

import (
	"math"
	"slices"
	"time"
)

// A Config sets up a balancer. The zero value is the default.
type Config struct {
	// Search finds targets for heavy hosts. It is [Ring] unless it is set.
	Search Search
	// Fits, if set, reports whether a job is able to run on a host.
	Fits func(job JobID, host string) bool
}

// A Balancer is for one goroutine at a time.
type Balancer struct {
	config  Config
	nodes   []*node
	byName  map[string]*node
	rests   rests
	traffic Traffic
	ring    ring

	// These belong to the latest round.
	now       time.Duration
	scale     scale
	heavy     []*node
	decisions []Decision
}

const (
	// Silence is how long a host may go without a report before it counts as dead.
	Silence = 10 * time.Second
	// smoothing is the time constant with which a host's Others are believed.
	smoothing = 2 * time.Second
)

// DefaultLink stands for a link that has not been measured: gigabit Ethernet.
var DefaultLink = Link{RoundTrip: 200 * time.Microsecond, Rate: 110e6}

// New returns a balancer that knows no host.
func New(config Config) *Balancer {
	if config.Search == nil {
		config.Search = Ring{}
	}
	b := &Balancer{config: config, byName: make(map[string]*node), rests: make(rests)}
	b.ring.traffic = &b.traffic
	return b
}

// Report gives the latest on a host, which joins if it is new. One whose cores or
// speed are not known yet is ignored.
func (b *Balancer) Report(now time.Duration, h Host) {
	if !positive(h.Cores) || !positive(h.Speed) {
		return
	}
	if !positive(h.Others) {
		h.Others = 0
	}
	if !positive(h.Link.Rate) {
		h.Link.Rate = DefaultLink.Rate
	}
	if h.Link.RoundTrip <= 0 {
		h.Link.RoundTrip = DefaultLink.RoundTrip
	}
	n := b.byName[h.Name]
	if n == nil {
		n = &node{heavySince: now, leftLevel: math.Inf(1)}
		b.nodes, b.byName[h.Name] = append(b.nodes, n), n
		b.ring.add(n)
	} else {
		elapsed := float64(now - n.heard)
		h.Others = n.Others + (h.Others-n.Others)*elapsed/(elapsed+float64(smoothing))
	}
	h.Jobs = append(n.Jobs[:0], h.Jobs...)
	n.Host, n.heard, n.threads = h, now, h.Others
	for i := range h.Jobs {
		n.threads += h.Jobs[i].Demand
	}
	if h.Waiting > 0 { // spare cores are of no use to those, and a long queue is no worse than a short one
		n.threads = max(n.threads, h.Cores) + min(float64(h.Waiting), 2*h.Cores)
	}
	n.add(0)
}

func positive(x float64) bool { return x > 0 && !math.IsInf(x, 0) }

// Leave says that a host has gone.
func (b *Balancer) Leave(host string) {
	n := b.byName[host]
	if n == nil {
		return
	}
	delete(b.byName, host)
	b.nodes = slices.DeleteFunc(b.nodes, func(other *node) bool { return other == n })
	var heir *node
	if len(b.nodes) > 0 {
		heir = b.nodes[0]
	}
	b.ring.remove(n, heir)
}

// Chosen says that a job has moved because someone asked. That is not undone soon.
func (b *Balancer) Chosen(now time.Duration, job JobID) { b.rests[job] = rest{now, chosenRest} }

// Arrived says that an ordered move is over. However long that took, the job's rest is still to come.
func (b *Balancer) Arrived(now time.Duration, job JobID) {
	b.rests[job] = rest{now, max(shortestRest, b.rests[job].length)}
}

// Failed says that an ordered move did not happen.
func (b *Balancer) Failed(now time.Duration, job JobID) { b.rests.begin(job, now, failedRest) }

// Decide runs a round and returns its moves. Until it fails, each job must from
// now on be reported on its target.
func (b *Balancer) Decide(now time.Duration) []Decision {
	b.now, b.decisions = now, nil
	b.rests.forget(now)
	for i := len(b.nodes) - 1; i >= 0; i-- {
		if n := b.nodes[i]; now-n.heard > Silence {
			b.Leave(n.Name)
		}
	}
	if len(b.nodes) == 0 {
		return nil
	}
	b.scale = scaleOf(b.nodes)
	for _, n := range b.nodes {
		b.relieveMemory(n)
		b.bringHome(n)
	}
	b.config.Search.prepare(b)
	b.spreadLoad()
	return b.decisions
}

// A Standing is how a host compares with the rest.
type Standing struct {
	// Load is the time that one more thread would take for a unit of work.
	Load float64
	// Score is 50 for the mean load, and 10 more for each standard deviation above it.
	Score float64
	// Others is the host's, as far as it is believed.
	Others float64
	// Light says that it is on the ring.
	Light bool
}

// Standing returns a host's as of the latest round, if the host is known.
func (b *Balancer) Standing(host string) (Standing, bool) {
	n := b.byName[host]
	if n == nil || b.scale == (scale{}) {
		return Standing{}, false
	}
	return Standing{Load: n.load(), Score: b.scale.score(n.level), Others: n.Others, Light: n.member}, true
}

// Traffic returns the counts so far.
func (b *Balancer) Traffic() Traffic { return b.traffic }
