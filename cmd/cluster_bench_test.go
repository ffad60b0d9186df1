package cmd_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/acc/acc/rewrite/acctest"
	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/queue"
)

// BenchmarkClusterMove takes a new job each round from home to another host, on
// to a third, home, and out again, over links of 1 Gbit/s. It reports medians.
// The smallest job's pause is a move's fixed cost, and the others give the cost of a byte.
func BenchmarkClusterMove(b *testing.B) {
	const linkRate = 1e9 / 8
	s := newSite(b, 3)
	s.needNamespaces()
	for _, h := range s.hosts {
		s.run("tc", "-n", h.namespace, "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "1gbit", "burst", "512kb", "latency", "20ms")
	}
	a, _, _ := s.form().three()
	a.install(acctest.Build(b, "accbuild", acctest.Path("bench/heaps")), "heaps")
	var fixed float64
	for _, shape := range []string{"small", "nodes", "floats"} {
		b.Run(shape, func(b *testing.B) {
			figures := medians{}
			for b.Loop() {
				id := a.submit("--every", "none", "./heaps", shape)
				a.do("pin", id)
				a.awaitLog(id, "ready")
				for _, leg := range []struct{ name, to string }{{"out", "b"}, {"onward", "c"}, {"home", "a"}, {"again", "b"}} {
					moved, took := a.timeMove(id, leg.to)
					pause := milliseconds(moved.Pause)
					figures.add(leg.name+"-MB", float64(moved.Bytes)/1e6)
					figures.add(leg.name+"-pause-ms", pause)
					if figures.add(leg.name+"-call-ms", milliseconds(took)); leg.name == "out" && shape == "floats" {
						figures.add("ns/byte", (pause-fixed)*1e6/float64(moved.Bytes))
						figures.add("pause/link", moved.Pause.Seconds()*linkRate/float64(moved.Bytes))
					}
				}
				a.do("cancel", id)
			}
			if figures.report(b); shape == "small" {
				fixed = figures.of("out-pause-ms")
			}
		})
	}
}

// timeMove first waits for any copy of a checkpoint, which would share the link.
func (h *host) timeMove(id, to string) (*api.Moved, time.Duration) {
	if h.jobs(id)[0].Backup == "" {
		h.do("save", id, "copy.image")
		h.awaitCopy(id)
	}
	number, err := strconv.ParseUint(id, 10, 64)
	h.check(err)
	began := time.Now()
	moved, err := api.Call(h.Context(), api.Client{Dir: h.queue}, api.Move, api.MoveRequest{ID: queue.ID(number), Host: to})
	h.check(err)
	return moved, time.Since(began)
}
