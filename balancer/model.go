package balancer

import (
	"math"
	"time"
)

// A Host is what one host has reported, with the jobs that the queue has put on it.
type Host struct {
	Name string
	// Processors, if set, names its cores. Hosts that share theirs have only slots to offer each other.
	Processors string
	// Cores is how many threads it runs at once.
	Cores float64
	// Speed is what one core does in a second, in any unit that all hosts share.
	Speed float64
	// Others is the number of threads, not its jobs', that run or wait for a core.
	Others float64
	// Memory is its bytes in all, or zero if that is unknown; Free is those that it can spare.
	Memory, Free uint64
	// Room is how many more jobs it will take.
	Room int
	// Waiting counts the jobs that must start on it, and have no slot.
	Waiting int
	Link    Link
	// Jobs includes those that are on their way to it.
	Jobs []Job
}

// A Link is a host's connection to the rest.
type Link struct {
	RoundTrip time.Duration
	// Rate is in bytes a second.
	Rate float64
}

// A JobID names a job.
type JobID uint64

// A Job is a running job.
type Job struct {
	ID JobID
	// Home is the host of its deputy.
	Home string
	// Fixed says that it is pinned, cannot be saved, or is moving already.
	Fixed bool
	// Age is how long it has run.
	Age time.Duration
	// Demand is the mean number of its threads that run or wait for a core.
	Demand float64
	// Memory is in bytes, and stands for the size of its image.
	Memory uint64
	// Calls and Bytes are its I/O in a second, which away from home goes through its deputy.
	Calls, Bytes float64
	// Service is how long its deputy has been seen to take over a call, waiting for a core included.
	Service time.Duration
}

// Margin is the least part of its time that a job must gain by leaving a host. It is above the noise of a probe.
const Margin = 0.15

const (
	// fixedCost is the part of a move that does not depend on the image's size.
	fixedCost = 50 * time.Millisecond
	// idle is the Demand below which a job has no use for a better CPU.
	idle = 0.05
)

// A node is a host as the balancer knows it.
type node struct {
	Host
	place
	heard time.Duration
	// threads is how many want its cores: Others, its jobs' and those of the waiting jobs.
	threads float64
	// level is the logarithm of its load, so that one swamped host does not hide the next.
	level float64
	// heavySince is when it last was not above the threshold.
	heavySince time.Duration
	// quietUntil is when its memory's figures will show its latest move.
	quietUntil time.Duration
	// leftAt and leftLevel are from when a search last pushed it off the ring.
	leftAt    time.Duration
	leftLevel float64
}

// stretch is the time that a unit of work takes when so many threads want the cores.
func (n *node) stretch(threads float64) float64 { return max(1, threads/n.Cores) / n.Speed }

// load is the time that one more thread would take for a unit of work.
func (n *node) load() float64 { return n.stretch(n.threads + 1) }

// add counts more threads, or fewer.
func (n *node) add(threads float64) {
	n.threads += threads
	n.level = math.Log(n.load())
}

// price is what it costs all the threads on the host, in time for each unit of
// their work, when more join those that are there. A move for load must lower
// the sum of these costs, so no series of moves can lead back to its start.
func (n *node) price(there, more float64) float64 {
	return (there+more)*n.stretch(there+more) - there*n.stretch(there)
}

func (n *node) sharesCores(other *node) bool {
	return n.Processors != "" && n.Processors == other.Processors
}

// reserve is the memory that a host should keep free.
func (n *node) reserve() uint64 { return n.Memory / 20 }

func (n *node) shortOfMemory() bool { return n.Free < n.reserve() }

// holds reports whether the job would leave the host well clear of a shortage.
func (n *node) holds(j *Job) bool { return n.Memory == 0 || n.Free >= j.Memory+2*n.reserve() }

// between returns the link that joins two hosts.
func between(a, b *node) Link {
	return Link{RoundTrip: max(a.Link.RoundTrip, b.Link.RoundTrip), Rate: min(a.Link.Rate, b.Link.Rate)}
}

// MoveTime is how long a job of this size stands still to cross the link.
func (l Link) MoveTime(bytes uint64) time.Duration {
	return fixedCost + time.Duration(float64(bytes)/l.Rate*float64(time.Second))
}

// Delay is the seconds that so much I/O takes to cross the link.
func (l Link) Delay(calls, bytes float64) float64 {
	return calls*l.RoundTrip.Seconds() + bytes/l.Rate
}

// A prospect is what a job would get from a move.
type prospect struct {
	// cpu and io are parts of its time saved, and may be negative.
	cpu, io float64
	cost    time.Duration
}

func (p prospect) gain() float64 { return p.cpu + p.io }

// surplus is the seconds saved within the horizon, less the move's own.
func (p prospect) surplus(horizon time.Duration) float64 {
	if p.gain() < Margin {
		return 0
	}
	return p.gain()*horizon.Seconds() - p.cost.Seconds()
}

func (b *Balancer) appraise(j *Job, from, to *node) prospect {
	p := prospect{cost: between(from, to).MoveTime(j.Memory)}
	if j.Demand >= idle && (!to.sharesCores(from) || from.Waiting > 0) {
		p.cpu = min(1, j.Demand) * (1 - to.price(to.threads, j.Demand)/from.price(from.threads-j.Demand, j.Demand))
	}
	// With more of a core it would make its calls faster too.
	pace := max(1, from.stretch(from.threads)/to.stretch(to.threads+j.Demand))
	p.io = min(1, b.deputyTime(j, from)) - pace*b.deputyTime(j, to)
	return p
}

// deputyTime is the part of its time that a job on this host waits for its deputy.
func (b *Balancer) deputyTime(j *Job, on *node) float64 {
	if j.Home == on.Name || j.Calls+j.Bytes == 0 {
		return 0
	}
	link := on.Link
	if home := b.byName[j.Home]; home != nil {
		link = between(on, home)
	}
	return link.Delay(j.Calls, j.Bytes) + j.Calls*j.Service.Seconds()
}
