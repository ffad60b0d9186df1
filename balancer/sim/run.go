package sim

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/acc/acc/balancer"
)

// A Result sums up one run or several.
type Result struct {
	// Slowdowns has each job's time from submission to end, over its time alone on the fastest core.
	Slowdowns []float64
	// Time and Work are the sums of those two times.
	Time, Work float64
	Moves      int
	// MostMoves is the most that any one job moved.
	MostMoves int
	balancer.Traffic
}

// Slowdown returns the mean.
func (r Result) Slowdown() float64 {
	sum := 0.0
	for _, s := range r.Slowdowns {
		sum += s
	}
	return sum / float64(len(r.Slowdowns))
}

// WeightedSlowdown returns the mean in which each job counts by its length.
func (r Result) WeightedSlowdown() float64 { return r.Time / r.Work }

// MessagesPerSearch returns the mean, or NaN if there was no search.
func (r Result) MessagesPerSearch() float64 { return float64(r.SearchMessages) / float64(r.Searches) }

// MessagesPerOperation also counts insertions into the ring and deletions from it.
func (r Result) MessagesPerOperation() float64 { return float64(r.Messages) / float64(r.Operations) }

// MovesPerJob returns the mean.
func (r Result) MovesPerJob() float64 { return float64(r.Moves) / float64(len(r.Slowdowns)) }

// Percentile returns the slowdown that this percentage of the jobs stay within.
func (r Result) Percentile(percent int) float64 {
	return slices.Sorted(slices.Values(r.Slowdowns))[(len(r.Slowdowns)-1)*percent/100]
}

func (r *Result) add(other Result) {
	r.Slowdowns = append(r.Slowdowns, other.Slowdowns...)
	r.Time += other.Time
	r.Work += other.Work
	r.Moves += other.Moves
	r.MostMoves = max(r.MostMoves, other.MostMoves)
	r.Operations += other.Operations
	r.Messages += other.Messages
	r.Searches += other.Searches
	r.SearchMessages += other.SearchMessages
}

type run struct {
	*world
	Policy
	// chance is the policy's own, so that its draws leave the world's alone.
	chance   *rand.Rand
	balancer *balancer.Balancer
	// byLoad orders the hosts for placement. It is nil until a job arrives in this tick.
	byLoad  *ranking
	report  []balancer.Job
	movesOf map[balancer.JobID]int
	result  Result
}

// Evaluate plays an hour on as many clusters of this size as make up at least so many hosts in all.
func Evaluate(p Policy, hosts, inAll int) (sum Result) {
	for seed := range max(1, inAll/hosts) {
		sum.add(Run(Scenario{Hosts: hosts, Length: time.Hour, Seed: uint64(seed)}, p))
	}
	return sum
}

// Run plays a scenario to its end.
func Run(s Scenario, p Policy) Result {
	r := &run{world: newWorld(s), Policy: p, chance: rand.New(rand.NewPCG(s.Seed, 0)), movesOf: make(map[balancer.JobID]int)}
	r.balancer = balancer.New(balancer.Config{})
	if p.search != nil {
		r.balancer = balancer.New(balancer.Config{Search: p.search(r.chance)})
	}
	for now := time.Duration(0); now < s.Length || len(r.result.Slowdowns) < r.jobCount; now += tick {
		r.changeOutsideLoad(now.Seconds())
		r.byLoad = nil
		r.arrivals(now.Seconds(), func(j *job) {
			j.home = p.place(r, j.home)
			j.home.jobs = append(j.home.jobs, j)
		})
		if p.search != nil {
			r.balance(now)
		}
		if p.perfect {
			r.balancePerfectly()
		}
		for _, h := range r.hosts {
			r.work(h, now.Seconds())
		}
	}
	r.result.Traffic = r.balancer.Traffic()
	return r.result
}

// balance runs a round of package balancer, and carries out its moves.
func (r *run) balance(now time.Duration) {
	const unlimited = 1 << 20
	for _, h := range r.hosts {
		r.report = r.report[:0]
		for _, j := range h.jobs {
			r.report = append(r.report, balancer.Job{
				ID: j.id, Home: j.home.name, Fixed: j.paused > 0, Age: now - time.Duration(j.born)*time.Second,
				Demand: j.demand, Memory: j.size, Calls: j.calls * j.pace,
			})
		}
		speed := h.speed * (1 + probeNoise*(2*r.chance.Float64()-1))
		r.balancer.Report(now, balancer.Host{Name: h.name, Cores: h.cores, Speed: speed, Others: h.others, Room: unlimited, Jobs: r.report})
	}
	for _, d := range r.balancer.Decide(now) {
		from := r.named(d.From)
		j := r.move(from, slices.IndexFunc(from.jobs, func(j *job) bool { return j.id == d.Job }), r.named(d.To))
		j.paused = balancer.DefaultLink.MoveTime(j.size).Seconds()
	}
}

func (r *run) named(name string) *host {
	index, _ := strconv.Atoi(name) // the world made the name
	return r.hosts[index]
}

func (r *run) move(from *host, index int, to *host) *job {
	j := from.jobs[index]
	from.jobs, to.jobs = slices.Delete(from.jobs, index, index+1), append(to.jobs, j)
	r.movesOf[j.id]++
	r.result.Moves++
	r.result.MostMoves = max(r.result.MostMoves, r.movesOf[j.id])
	return j
}

// work gives a host's jobs their shares of one tick.
func (r *run) work(h *host, now float64) {
	stretch := h.stretch(0)
	h.jobs = slices.DeleteFunc(h.jobs, func(j *job) bool {
		pause := min(j.paused, tick.Seconds())
		j.paused -= pause
		perWork := stretch
		if j.home != h && !r.perfect {
			perWork += balancer.DefaultLink.Delay(j.calls, 0)
		}
		j.pace, j.demand = 1/perWork, stretch/perWork
		if needs := pause + j.left*perWork; needs <= tick.Seconds() {
			took, alone := now+needs-j.born, j.length/r.fastest
			r.result.Slowdowns = append(r.result.Slowdowns, took/alone)
			r.result.Time += took
			r.result.Work += alone
			return true
		}
		j.left -= (tick.Seconds() - pause) / perWork
		return false
	})
}
