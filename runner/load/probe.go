package load

import (
	"runtime"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A probe times a fixed piece of work, of about 0.2 ms.
type probe struct {
	// latest holds the last few speeds. Noise only ever slows a probe, so the best is believed.
	latest [16]float64
	count  int
	due    time.Time
	table  [1024]uint64

	// stretched is the latest stretch, which stands until stretchDue.
	stretched  float64
	stretchDue time.Time
}

const probeEvery = 2 * time.Second

func (p *probe) speed(now time.Time) float64 {
	const inARow = 3 // the first warms the core up
	if now.After(p.due) {
		for range inARow {
			p.latest[p.count%len(p.latest)] = 1 / max(onCPU(p.work), time.Microsecond).Seconds()
			p.count++
		}
		p.due = now.Add(probeEvery)
	}
	return slices.Max(p.latest[:])
}

// stretch returns how many times longer work takes by the clock than on a core.
// It must outlast a few of the scheduler's slices, so it is only for a host that is saturated.
func (p *probe) stretch(now time.Time) float64 {
	const rounds = 80
	if now.After(p.stretchDue) {
		began := time.Now()
		ran := onCPU(func() {
			for range rounds {
				p.work()
			}
		})
		p.stretched, p.stretchDue = time.Since(began).Seconds()/ran.Seconds(), now.Add(probeEvery)
	}
	return p.stretched
}

// work is a chain of loads, multiplications and stores, each of which needs the last.
func (p *probe) work() {
	x := uint64(1)
	for i := range uint64(60_000) {
		x = (x^p.table[x>>54])*0x9e3779b97f4a7c15 + 1
		p.table[i%uint64(len(p.table))] = x
	}
}

// onCPU returns the time for which work had a core.
func onCPU(work func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &before) // every kernel has it
	work()
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &after)
	return time.Duration(after.Nano() - before.Nano())
}
