package cmd_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/acc/acc/rewrite/acctest"
	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/queue"
)

// BenchmarkClusterMove moves three jobs from home, on to a third host and back,
// over links of 1 Gbit/s. It reports medians. The smallest job's pause is a
// move's fixed cost, and the largest gives the cost of a byte.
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
		id := a.submit("--every", "none", "./heaps", shape)
		a.do("pin", id)
		a.awaitLog(id, "ready")
		a.do("move", id, "b") // to have the binary and a checkpoint where they belong
		a.do("move", id, "c")
		a.do("move", id, "a")
		b.Run(shape, func(b *testing.B) {
			number, _ := strconv.ParseUint(id, 10, 64)
			figures := medians{}
			for b.Loop() {
				for _, leg := range []struct{ name, to string }{{"out", "b"}, {"onward", "c"}, {"home", "a"}} {
					began := time.Now()
					moved, err := api.Call(b.Context(), api.Client{Dir: a.queue}, api.Move, api.MoveRequest{ID: queue.ID(number), Host: leg.to})
					if err != nil {
						b.Fatal(err)
					}
					pause := milliseconds(moved.Pause)
					if figures.add("pause-"+leg.name+"-ms", pause); leg.name != "out" {
						continue
					}
					figures.add("whole-out-ms", milliseconds(time.Since(began)))
					if figures.add("MB", float64(moved.Bytes)/1e6); shape != "small" {
						figures.add("ns/byte", (pause-fixed)*1e6/float64(moved.Bytes))
						figures.add("pause/link", moved.Pause.Seconds()*linkRate/float64(moved.Bytes))
					}
				}
			}
			if figures.report(b); shape == "small" {
				fixed = figures.of("pause-out-ms")
			}
		})
		a.do("cancel", id)
	}
}
