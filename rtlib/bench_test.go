package rtlib_test

import (
	"math"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/acc/acc/rtlib"
)

func BenchmarkStartAndEnd(b *testing.B) {
	limits := rtlib.Limits{rtlib.Fuel: 1e6, rtlib.Memory: 1 << 20}
	for b.Loop() {
		<-start(b, limits, func() {}).Done()
	}
}

func BenchmarkKill(b *testing.B) {
	for name, misbehave := range misbehaviours {
		b.Run(name, func(b *testing.B) {
			var total, worst time.Duration
			for b.Loop() {
				d := startStuck(b, misbehave, func() {})
				time.Sleep(time.Millisecond)
				began := time.Now()
				d.Kill()
				<-d.Done()
				total, worst = total+time.Since(began), max(worst, time.Since(began))
			}
			b.ReportMetric(float64(total.Nanoseconds())/float64(b.N), "ns/op")
			b.ReportMetric(float64(worst.Nanoseconds()), "worst-ns")
		})
	}
}

// BenchmarkShares reports the part of the work that the domain with 75% of the CPU does in five seconds.
func BenchmarkShares(b *testing.B) {
	for name, goroutines := range map[string][2]int{"1 against 1": {1, 1}, "1 against 8": {1, 8}, "4 against 4": {4, 4}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				var done [2]atomic.Int64
				var domains [2]*rtlib.Domain
				for i, share := range []int64{75, 25} {
					domains[i] = start(b, rtlib.Limits{rtlib.CPU: rtlib.WholeCPU * share / 100}, func() {
						for range goroutines[i] {
							go func() {
								for x := uint64(1); x != 0; done[i].Add(1) {
									for range 10_000 {
										x = x*6364136223846793005 | 1
									}
								}
							}()
						}
						select {}
					})
				}
				time.Sleep(5 * time.Second)
				for _, d := range domains {
					d.Kill()
					<-d.Done()
				}
				b.ReportMetric(100*float64(done[0].Load())/float64(done[0].Load()+done[1].Load()), "%")
			}
		})
	}
}

// BenchmarkProcessShare reports the part of a core that two spinning goroutines get under --cpu 25%.
func BenchmarkProcessShare(b *testing.B) {
	for b.Loop() {
		run, began := exec.Command("accrun", "run", "--cpu", "25%", must(os.Executable())), time.Now()
		run.Env = append(os.Environ(), roleVariable+"=spin")
		must(0, run.Run())
		used := run.ProcessState.UserTime() + run.ProcessState.SystemTime()
		b.ReportMetric(100*used.Seconds()/time.Since(began).Seconds(), "%")
	}
}

// BenchmarkMemoryError reports how far a domain's usage is from the growth of the live heap.
func BenchmarkMemoryError(b *testing.B) {
	live := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	worst := 0.0
	for b.Loop() {
		hoard = nil
		before, filled := live(), make(chan struct{})
		d := start(b, rtlib.Limits{rtlib.Memory: 10 << 20}, func() {
			for i := range 24_000 {
				if object := make([]byte, 1+i*7919%1200); i%2 == 0 {
					hoard = append(hoard, object)
				}
			}
			close(filled)
			select {}
		})
		<-filled
		grown := live() - before
		worst = max(worst, math.Abs(float64(d.Resources().Get(rtlib.Memory).Usage())/grown-1))
		d.Kill()
		<-d.Done()
	}
	b.ReportMetric(100*worst, "worst-%")
}
