package runtime

// Shares of the CPU. They go by the kernel's clocks, not by units, so time in
// assembly, in system calls and in the collector counts too. A goroutine that
// is ahead of its share sleeps at its next refill.

import (
	"internal/runtime/atomic"
	"unsafe"
)

const (
	accProcessClock = 2 // CLOCK_PROCESS_CPUTIME_ID
	accThreadClock  = 3 // CLOCK_THREAD_CPUTIME_ID

	// accCredit is the most that can be saved up by not running.
	accCredit = 10e6
	// accLongestNap keeps a sleeper's view of the others fresh.
	accLongestNap = 2e6

	// Waking costs CPU time too. So under the process's limit, a goroutine sleeps
	// for as long as it takes all the sleepers to earn a turn each, within a bound.
	accTurn         = 200e3
	accLongestRound = 250e6
)

func accNap(gp *g, nanoseconds int64) {
	gp.acc.throttled = true
	timeSleep(nanoseconds)
	gp.acc.throttled = false
}

// accProcessShare is the time by which the process has earned the CPU time that it has used.
var accProcessShare struct {
	lock           mutex
	used, earnedAt int64
	sleepers       atomic.Int64
}

// accLimitProcess keeps the process to the runner's share of the CPU.
func accLimitProcess(gp *g) {
	for !accHost.stopping.Load() && !gp.acc.doomed() {
		thousandths := int64(atomic.Load64(accMeter.CPULimit))
		if thousandths == 0 {
			return
		}
		p, now := &accProcessShare, nanotime()
		round := min((p.sleepers.Load()+1)*accTurn*1000/thousandths, accLongestRound)
		lock(&p.lock)
		used := accCPUTime(accProcessClock)
		if p.earnedAt == 0 {
			p.used = used
		}
		p.earnedAt = max(p.earnedAt+(used-p.used)*1000/thousandths, now-max(accCredit, 2*round))
		p.used = used
		ahead := p.earnedAt - now
		unlock(&p.lock)
		if ahead <= 0 {
			return
		}
		p.sleepers.Add(1)
		accNap(gp, max(min(ahead, accLongestNap), round))
		p.sleepers.Add(-1)
	}
}

// accEndNaps wakes the goroutines that are ahead of their share, so that a stop need not wait for them.
func accEndNaps() {
	if accProcessShare.sleepers.Load() == 0 {
		return
	}
	var wake gList
	world := stopTheWorld(stwAllGoroutinesStack)
	for _, gp := range allgs {
		if gp.acc.throttled && readgstatus(gp)&^_Gscan == _Gwaiting && gp.waitreason == waitReasonSleep && gp.timer.stop() {
			wake.push(gp)
		}
	}
	startTheWorld(world)
	for !wake.empty() {
		goready(wake.pop(), 0)
	}
}

// accCompetitors are the shares whose goroutines have lately wanted the CPU.
var accCompetitors struct {
	lock    mutex
	list    []*AccRes
	slowest int64 // the lowest clock among them
	checked int64 // when that was found
}

//go:nosplit
func accSharing() bool { return accProgram != nil && atomic.Loadint32(&accProgram.CPUSplits) > 0 }

// accScheduled is called as a goroutine is given a thread.
//
//go:nosplit
func accScheduled(gp *g) {
	if gp.acc.domain != nil && accSharing() {
		gp.acc.ranSince = accCPUTime(accThreadClock)
	}
}

// accChargeCPU charges the goroutine, which is on this thread, for the time since it was last charged.
//
//go:nosplit
func accChargeCPU(gp *g) {
	if a := &gp.acc; a.ranSince != 0 && a.domain != nil {
		accAddCPU(a.domain.Res[AccCPU], max(accCPUTime(accThreadClock)-a.ranSince, 0))
		a.ranSince = 0
	}
}

//go:nosplit
func accAddCPU(r *AccRes, nanoseconds int64) {
	atomic.Xaddint64(&r.Used, nanoseconds)
	atomic.Xaddint64(&r.Clock, nanoseconds*1000/accWeight(r))
}

// accWeight is a share in ten-thousandths. Even one that has given all away gets a little.
//
//go:nosplit
func accWeight(r *AccRes) int64 { return max(atomic.Loadint64(&r.Limit)/(AccWholeCPU/10000), 1) }

// accShareCPU makes the running goroutine wait while its share is ahead of another that wants the CPU.
func accShareCPU(gp *g) {
	if !accSharing() {
		return
	}
	a := &gp.acc
	r := a.domain.Res[AccCPU]
	for !accHost.stopping.Load() && !a.doomed() {
		mp := acquirem()
		accChargeCPU(gp)
		accScheduled(gp)
		releasem(mp)
		ahead := (atomic.Loadint64(&r.Clock) - accCompete(r, gp)) * accWeight(r) / 1000
		if ahead <= accLongestNap {
			return
		}
		accNap(gp, accLongestNap)
	}
}

// accCompete lists r as wanting the CPU, and returns the lowest clock of those that do.
func accCompete(r *AccRes, gp *g) int64 {
	c, now := &accCompetitors, nanotime()
	lock(&c.lock)
	if r.Listed != AccEpoch {
		r.Listed, c.list = AccEpoch, append(c.list, r)
		atomic.Storeint64(&r.Clock, max(r.Clock, c.slowest-accCredit*1000/accWeight(r)))
	}
	r.Last = uintptr(unsafe.Pointer(gp))
	if now-c.checked > 100e3+1000*int64(len(c.list)) {
		c.checked, c.slowest = now, r.Clock
		kept := c.list[:0]
		for _, other := range c.list {
			if !accWantsCPU(other) {
				other.Listed = 0
				continue
			}
			kept, c.slowest = append(kept, other), min(c.slowest, atomic.Loadint64(&other.Clock))
		}
		clear(c.list[len(kept):])
		c.list = kept
	}
	slowest := c.slowest
	unlock(&c.lock)
	return slowest
}

func accWantsCPU(r *AccRes) bool {
	gp := (*g)(unsafe.Pointer(r.Last))
	d, status := gp.acc.domain, readgstatus(gp)&^_Gscan
	waits := status == _Gsyscall || status == _Gwaiting && !gp.acc.throttled && !gp.waitreason.isWaitingForSuspendG() && gp.waitreason != waitReasonPreempted
	return d != nil && d.Res[AccCPU] == r && !waits
}

// accChargeCollector charges a share for the collector's work on bytes that it has allocated.
func accChargeCollector(r *AccRes, bytes int64) {
	if allocated := int64(gcController.totalAlloc.Load()); accSharing() && allocated > 0 {
		accAddCPU(r, int64(float64(bytes)*float64(work.cpuStats.GCDedicatedTime)/float64(allocated)))
	}
}
