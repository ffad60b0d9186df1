package node

import (
	"maps"
	"os/exec"
	"sync"
	"time"

	"github.com/acc/acc/runner/load"
	"github.com/acc/acc/runner/queue"
)

// A gauge measures the host between heartbeats, so that a slow reading delays none.
type gauge struct {
	reading sync.Mutex // guards meter
	meter   *load.Meter

	// The node's mu guards the rest.
	fresh     *load.Report
	jobs      int // in the latest report
	roundTrip time.Duration
	// guests has the process that holds each job of another host's.
	guests map[queue.ID]int
}

func newGauge() *gauge { return &gauge{meter: load.NewMeter(), guests: make(map[queue.ID]int)} }

// take returns a report once, or nil.
func (g *gauge) take() (report *load.Report) {
	if report, g.fresh = g.fresh, nil; report != nil {
		report.RoundTrip = g.roundTrip
	}
	return report
}

// measure starts on a report for the next heartbeat, given how long the last took. It needs n.mu.
func (n *Node) measure(roundTrip time.Duration) {
	g := n.gauge
	// The quickest of late is the network's own time, without a wait for a core or for etcd.
	if g.roundTrip += g.roundTrip / 100; g.roundTrip == 0 || roundTrip < g.roundTrip {
		g.roundTrip = roundTrip
	}
	if !g.reading.TryLock() {
		return
	}
	parents := maps.Clone(g.guests)
	for keeper, run := range n.busy {
		parents[run.Job] = keeper.Pid()
	}
	go func() {
		defer g.reading.Unlock()
		if report := g.meter.Measure(parents); report != nil {
			n.mu.Lock()
			defer n.mu.Unlock()
			if g.fresh = report; len(report.Jobs) > g.jobs { // a new job cannot move until it has been reported
				n.reportSoon()
			}
			g.jobs = len(report.Jobs)
		}
	}()
}

// trackGuest counts a process's descendants as a job until it ends. It needs n.mu.
func (n *Node) trackGuest(job queue.ID, guest *exec.Cmd) {
	pid := guest.Process.Pid
	n.gauge.guests[job] = pid
	go func() {
		_ = guest.Wait() // its home hears of any failure
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.gauge.guests[job] == pid {
			delete(n.gauge.guests, job)
		}
	}()
}
