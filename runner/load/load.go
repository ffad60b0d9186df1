// Package load measures a host for the balancer: how fast its cores are, who
// else wants them, and what each of its jobs uses. It needs no privilege.
package load

import (
	"io/fs"
	"os"
	"time"

	"github.com/acc/acc/runner/queue"
)

// A Report is a host's figures, averaged over the time since its last.
type Report struct {
	// Processors names its cores. Daemons that share theirs report the same.
	Processors string  `json:"processors"`
	Cores      float64 `json:"cores"`
	// Speed is the probes that one core would run in a second.
	Speed float64 `json:"speed"`
	// Others is the number of threads, not its jobs', that run or wait for one of its cores.
	Others float64 `json:"others"`
	Memory uint64  `json:"memory"`
	Free   uint64  `json:"free"`
	// RoundTrip is to the controller. A Meter leaves it to its owner.
	RoundTrip time.Duration `json:"round_trip_ns"`
	// Jobs leaves out those that are too new to have been measured.
	Jobs map[queue.ID]Job `json:"jobs,omitempty"`
}

// A Job is what a job's processes on this host use.
type Job struct {
	// CPU is the cores that it gets, and Demand those that it would take.
	CPU    float64 `json:"cpu"`
	Demand float64 `json:"demand"`
	// Resident is the bytes of memory that are its alone.
	Resident uint64 `json:"resident"`
	// Calls and Bytes are its reads and writes in a second.
	Calls float64 `json:"calls,omitempty"`
	Bytes float64 `json:"bytes,omitempty"`
}

const (
	// shortestInterval is the least time between readings. On a host with many
	// threads it is longer, so that they take one part in thrift of one core.
	shortestInterval = 150 * time.Millisecond
	thrift           = 100
	// savings is how much of that may be spent ahead, since the dearest readings
	// come as jobs do, when the next are needed most.
	savings = 30 * time.Second
	// Stale is the age past which a reading says nothing about now.
	Stale = 8 * time.Second
)

// A Meter does nothing between calls. It is for one goroutine at a time.
type Meter struct {
	system   system
	families families
	probe    probe
	last     reading
	due      time.Time
	paidAt   time.Time // when the readings so far will have taken just their part
}

// A reading is the counters at one moment.
type reading struct {
	at    time.Time
	ticks ticks
	jobs  map[queue.ID]counters
	// others is as in its report, and doubted says that the report repeats the last.
	others  float64
	doubted bool
}

// NewMeter returns a meter of this host.
func NewMeter() *Meter { return &Meter{system: system{os.DirFS("/")}} }

// Measure takes a reading if one is due, and returns a report if there is also a
// recent one to compare it with. Parents gives each job's parent process, which
// is not counted with it.
func (m *Meter) Measure(parents map[queue.ID]int) (report *Report) {
	if now := time.Now(); now.After(m.due) {
		cost := onCPU(func() { report = m.read(now, affinity(), parents) })
		debt := min(max(m.paidAt.Sub(now), 0)+thrift*cost, savings+Stale/2)
		m.paidAt, m.due = now.Add(debt), now.Add(max(shortestInterval, debt-savings))
	}
	return report
}

func (m *Meter) read(now time.Time, cpus []int, parents map[queue.ID]int) *Report {
	before := m.last
	m.last = reading{at: now, ticks: m.system.ticks(cpus), jobs: make(map[queue.ID]counters)}
	if len(parents) > 0 {
		m.families.update(m.system)
	}
	for id, parent := range parents {
		if pids := m.families.descendants(parent); len(pids) > 0 {
			m.last.jobs[id] = m.system.counters(pids)
		}
	}
	elapsed := now.Sub(before.at)
	if elapsed > Stale {
		return nil
	}

	r := &Report{Speed: m.probe.speed(now), Jobs: make(map[queue.ID]Job)}
	var jobs Job
	for id, after := range m.last.jobs {
		if j, ok := after.since(before.jobs[id], elapsed); ok {
			r.Jobs[id] = j
			jobs.CPU, jobs.Demand = jobs.CPU+j.CPU, jobs.Demand+j.Demand
		}
	}
	r.Cores = float64(len(cpus))
	r.Others = m.last.ticks.others(before.ticks, r.Cores, jobs, func() float64 { return m.probe.stretch(now) })
	// A job that came or went would pass for a stranger. Where jobs never stop doing so, they are as good as one.
	if turnover := len(r.Jobs) < max(len(m.last.jobs), len(before.jobs)); turnover && !before.doubted {
		r.Others, m.last.doubted = min(r.Others, before.others), true
	}
	m.last.others = r.Others
	m.system.describe(r, cpus)
	return r
}

// A system is the root of a file system with /proc and /sys. What cannot be read there counts as nothing.
type system struct{ fs.FS }

func (s system) read(path string) string {
	content, _ := fs.ReadFile(s, path)
	return string(content)
}
