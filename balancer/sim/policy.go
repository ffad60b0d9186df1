package sim

import (
	"cmp"
	"container/heap"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/acc/acc/balancer"
)

// A Policy is where jobs start, and how they move afterwards.
type Policy struct {
	Name  string
	place func(r *run, origin *host) *host
	// search is nil unless package balancer moves jobs.
	search func(*rand.Rand) balancer.Search
	// perfect says that jobs move at once and for nothing, and need no deputy.
	perfect bool
}

// The policies. Placement sees true loads, without noise or delay.
var (
	NoMigration = Policy{Name: "no migration", place: atOrigin}
	LeastLoaded = Policy{Name: "least-loaded placement", place: onShortestQueue}
	Probed      = Policy{Name: "probed placement", place: onLightest}
	TwoChoices  = Policy{Name: "two choices", place: onLighterOfTwo, search: twoChoices}
	RingAlone   = Policy{Name: "ring alone", place: atOrigin, search: ring}
	Default     = Policy{Name: "placement and ring", place: awayIfLighter, search: ring}
	Oracle      = Policy{Name: "oracle", place: onLightest, perfect: true}
)

// Policies lists them all.
var Policies = []Policy{NoMigration, LeastLoaded, Probed, TwoChoices, RingAlone, Default, Oracle}

func ring(*rand.Rand) balancer.Search { return balancer.Ring{} }

func twoChoices(random *rand.Rand) balancer.Search { return balancer.TwoChoices{Random: random} }

func atOrigin(_ *run, origin *host) *host { return origin }

func onLighterOfTwo(r *run, _ *host) *host {
	first, second := r.hosts[r.chance.IntN(len(r.hosts))], r.hosts[r.chance.IntN(len(r.hosts))]
	if second.stretch(1) < first.stretch(1) {
		return second
	}
	return first
}

// onShortestQueue knows every run queue, outside load included, but no host's speed.
func onShortestQueue(r *run, _ *host) *host {
	return r.least(func(h *host) float64 { return (h.others + float64(len(h.jobs)+1)) / h.cores })
}

// onLightest picks the host on which the job would run fastest.
func onLightest(r *run, _ *host) *host {
	return r.least(func(h *host) float64 { return h.stretch(1) })
}

// awayIfLighter is the queue's rule: a job needs a reason to start far from its files.
func awayIfLighter(r *run, origin *host) *host {
	if lightest := onLightest(r, origin); lightest.stretch(1) < (1-balancer.Margin)*origin.stretch(1) {
		return lightest
	}
	return origin
}

func (r *run) least(load func(*host) float64) *host {
	if r.byLoad == nil {
		r.byLoad = rank(r.hosts, load)
	}
	return r.byLoad.first()
}

// balancePerfectly moves jobs from the host where one costs most to that where it
// would cost least, until no move lowers the sum of their stretches. The job with
// least work left goes, since its slowdown gains most.
func (r *run) balancePerfectly() {
	total := func(h *host, more int) float64 { return float64(len(h.jobs)+more) * h.stretch(more) }
	price := func(h *host) float64 { return total(h, 1) - total(h, 0) }
	saving := func(h *host) float64 {
		if len(h.jobs) == 0 {
			return math.Inf(-1)
		}
		return total(h, 0) - total(h, -1)
	}
	const rounding = 1e-9
	for moved := true; moved; {
		moved = false
		sources, targets := rank(r.hosts, func(h *host) float64 { return -saving(h) }), rank(r.hosts, price)
		for from, to := sources.first(), targets.first(); saving(from) > price(to)+rounding; from, to = sources.first(), targets.first() {
			soonest := slices.MinFunc(from.jobs, func(a, b *job) int { return cmp.Compare(a.left, b.left) })
			r.move(from, slices.Index(from.jobs, soonest), to)
			moved = true
		}
	}
}

// A ranking is a heap of hosts. Their keys may rise, but not fall.
type ranking struct {
	entries []ranked
	key     func(*host) float64
}

type ranked struct {
	*host
	key float64
}

func rank(hosts []*host, key func(*host) float64) *ranking {
	r := &ranking{entries: make([]ranked, len(hosts)), key: key}
	for i, h := range hosts {
		r.entries[i] = ranked{h, key(h)}
	}
	heap.Init(r)
	return r
}

// first returns the host with the least key.
func (r *ranking) first() *host {
	for top := &r.entries[0]; top.key != r.key(top.host); heap.Fix(r, 0) {
		top.key = r.key(top.host)
	}
	return r.entries[0].host
}

func (r *ranking) Len() int           { return len(r.entries) }
func (r *ranking) Less(i, j int) bool { return r.entries[i].key < r.entries[j].key }
func (r *ranking) Swap(i, j int)      { r.entries[i], r.entries[j] = r.entries[j], r.entries[i] }
func (r *ranking) Push(any)           { panic("a ranking does not grow") }
func (r *ranking) Pop() any           { panic("a ranking does not shrink") }
