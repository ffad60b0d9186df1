// Package sim runs package balancer on an imagined cluster. A run depends only on
// its Scenario and Policy, and every policy meets the same jobs and outside load.
package sim

import (
	"math"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/acc/acc/balancer"
)

// A Scenario is a cluster and its work.
type Scenario struct {
	Hosts int
	// Length is how long jobs keep arriving. The run goes on until all have ended.
	Length time.Duration
	Seed   uint64
}

// The hosts: each is of a size and a speed drawn from these.
var (
	coreCounts = []float64{1, 2, 4}
	speeds     = []float64{1, 0.8, 0.6}
)

// Outside load comes and goes on each host, with these mean lengths in seconds.
// While it is there, it has from one to three threads for each core.
const meanQuiet, meanBusy = 600, 150

// The jobs. Lengths are in seconds on the fastest core, from a bounded Pareto distribution.
const (
	shortest, longest, tail = 10.0, 3600.0, 1.1
	// use is the part of the cluster's capacity that they ask for.
	use = 0.5
	// meanBurst jobs are submitted together, on one host.
	meanBurst = 4
	// Sizes are spread evenly over the powers of two between these.
	smallest, largest = 4 << 20, 1 << 30
	// One job in chattyEvery makes chattyCalls for each second of its work.
	chattyEvery, chattyCalls = 10, 5000
)

// probeNoise is the most by which a host misjudges its speed.
const probeNoise = 0.05

// A tick is the step of the simulation, and the time between rounds.
const tick = time.Second

type host struct {
	name         string
	cores, speed float64
	// others is the outside load, which lasts until the second in changesAt.
	others, changesAt float64
	jobs              []*job
}

// stretch is the time that a second of work takes with so many more jobs.
func (h *host) stretch(more int) float64 {
	return max(1, (h.others+float64(len(h.jobs)+more))/h.cores) / h.speed
}

type job struct {
	id   balancer.JobID
	home *host
	// born, length, left and paused are in seconds. paused is what remains of a move.
	born, length, left, paused float64
	size                       uint64
	calls                      float64
	// pace is the work that it did in the last second, and demand the part of that time when it wanted a core.
	pace, demand float64
}

// A world is all that no policy can change.
type world struct {
	Scenario
	random *rand.Rand
	hosts  []*host
	// fastest is the speed of the fastest host.
	fastest float64
	// burstAt is the second of the next burst, and burstGap the mean time between them.
	burstAt, burstGap float64
	jobCount          int
}

func newWorld(s Scenario) *world {
	w := &world{Scenario: s, random: rand.New(rand.NewPCG(s.Seed, uint64(s.Hosts)))}
	capacity := 0.0
	for i := range s.Hosts {
		h := &host{name: strconv.Itoa(i), cores: coreCounts[w.random.IntN(len(coreCounts))], speed: speeds[w.random.IntN(len(speeds))]}
		w.setOutsideLoad(h, 0, w.random.Float64()*(meanQuiet+meanBusy) < meanBusy)
		w.hosts, capacity = append(w.hosts, h), capacity+h.cores*h.speed
		w.fastest = max(w.fastest, h.speed)
	}
	meanLength := tail / (tail - 1) * shortest * (1 - math.Pow(shortest/longest, tail-1)) / (1 - math.Pow(shortest/longest, tail))
	w.burstGap = meanBurst * meanLength / (use * capacity)
	w.burstAt = w.random.ExpFloat64() * w.burstGap
	return w
}

func (w *world) setOutsideLoad(h *host, now float64, busy bool) {
	h.others, h.changesAt = 0, now+w.random.ExpFloat64()*meanQuiet
	if busy {
		h.others, h.changesAt = h.cores*float64(1+w.random.IntN(3)), now+w.random.ExpFloat64()*meanBusy
	}
}

func (w *world) changeOutsideLoad(now float64) {
	for _, h := range w.hosts {
		if now >= h.changesAt {
			w.setOutsideLoad(h, now, h.others == 0)
		}
	}
}

// arrivals yields the jobs that are submitted in this second, each with its home set to where that was.
func (w *world) arrivals(now float64, yield func(*job)) {
	for ; w.burstAt <= now && w.burstAt < w.Length.Seconds(); w.burstAt += w.random.ExpFloat64() * w.burstGap {
		origin := w.hosts[w.random.IntN(len(w.hosts))]
		for more := true; more; more = w.random.IntN(meanBurst) != 0 {
			yield(w.newJob(now, origin))
		}
	}
}

func (w *world) newJob(now float64, origin *host) *job {
	w.jobCount++
	length := shortest / math.Pow(1-w.random.Float64()*(1-math.Pow(shortest/longest, tail)), 1/tail)
	j := &job{id: balancer.JobID(w.jobCount), home: origin, born: now, length: length, left: length, demand: 1}
	j.size = uint64(smallest * math.Pow(largest/smallest, w.random.Float64()))
	if w.random.IntN(chattyEvery) == 0 {
		j.calls = chattyCalls
	}
	return j
}
