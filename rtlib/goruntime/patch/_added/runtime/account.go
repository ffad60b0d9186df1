package runtime

import (
	"internal/runtime/atomic"
	"internal/runtime/sys"
	_ "unsafe" // for go:linkname
)

// An accAccount is a goroutine's share of the program's fuel and memory. It
// lives in the g, which Go's calling convention hands to every function in a
// register, so a charge is one subtraction and needs no atomics.
type accAccount struct {
	fuel    int64 // units left in the current slice
	granted int64 // the size of that slice
	slice   int64 // what the next one may be

	bytes        int64 // the same for allocation
	bytesGranted int64
	sampling     bool
	unprofiled   int64 // units reported but not yet put down to a stack

	profiledBytes int64 // bytes of the current slice that have been

	accMembership

	exempt     bool // acc's own goroutine
	parkInCoro bool
	declined   int64 // units for which it has put off a stop
	pins       int32
	pinnedAt   uintptr
	parkedAt   int64
	ghosts     []accGhost // outermost first
	plan       *accResumePlan

	deferDepth, deferPC uintptr // of the deferred call that last began; not an address, since stacks move
}

// Slices start small and double, so that what a goroutine has used but not
// yet reported is at most what it has reported. The largest lasts about 0.1 ms.
const (
	accFirstSlice = 1 << 10
	accLastSlice  = 1 << 18
	accUnlimited  = 1 << 61
)

var (
	accHosted   bool
	accFinished atomic.Bool

	// With no runner, the counters are the process's own, and there is no limit.
	accOwn   struct{ units, bytes, peak, none uint64 }
	accMeter = accCounters{
		Units: &accOwn.units, AllocBytes: &accOwn.bytes, PeakLive: &accOwn.peak, PauseAt: &accOwn.none,
		MemLimit: &accOwn.none, CPULimit: &accOwn.none, GoroutineLimit: &accOwn.none,
	}
)

// AccCharge charges the running goroutine.
//
//go:nosplit
func AccCharge(units int64) { getg().acc.fuel -= units }

// AccSpend charges the running goroutine, and reports whether it must now call AccRefill.
//
//go:nosplit
func AccSpend(units int64) bool {
	left := getg().acc.fuel - units
	getg().acc.fuel = left
	return left < 0
}

// accBytesPerUnit is the cost model's price for work that depends on size.
const accBytesPerUnit = 16

// AccCount charges for handling n elements of the given size, and returns n.
func AccCount(n, size int) int {
	getg().acc.fuel -= int64(uint(n*size) / accBytesPerUnit)
	return n
}

// AccMake is AccCount for the length given to make, which may be absurd.
func AccMake(n, size int) int {
	getg().acc.fuel -= int64(uint32(n*size) / accBytesPerUnit)
	return n
}

// AccSlice charges for handling the elements of s, and returns s.
func AccSlice[S ~[]E, E any](s S, size int) S {
	getg().acc.fuel -= int64(uint(len(s)*size) / accBytesPerUnit)
	return s
}

// AccBytes, AccText and AccString charge for handling the bytes of s, and return s.
func AccBytes(s []byte) []byte {
	getg().acc.fuel -= int64(uint(len(s)) / accBytesPerUnit)
	return s
}

func AccText(s string) string {
	getg().acc.fuel -= int64(uint(len(s)) / accBytesPerUnit)
	return s
}

func AccString[S ~string](s S) S {
	getg().acc.fuel -= int64(uint(len(s)) / accBytesPerUnit)
	return s
}

// AccRefill is the one slow path: it reports what the goroutine has used, holds
// it to its limits, parks it if the program is stopping, and grants it a new slice.
//
//go:noinline
func AccRefill() {
	gp := getg()
	a := &gp.acc
	if gp != gp.m.curg || a.exempt || a.plan != nil {
		a.fuel, a.granted = accLastSlice, accLastSlice
		return
	}
	a.slice = min(max(2*a.slice, accFirstSlice), accLastSlice)
	grant, spent := a.slice, a.granted-a.fuel
	if accMeter.Samples != nil {
		grant = accProfileSlice
		accRecord(0, spent+a.unprofiled, 0)
		a.unprofiled = -spent
	}
	accSettle(a)
	if canPreemptM(gp.m) {
		accCheckMemory(0)
		accLimitProcess(gp)
		if a.domain != nil {
			grant = min(grant, accEnforce(gp, sys.GetCallerPC()))
		}
		if accPastPause() || accHost.stopping.Load() {
			accHold(gp, spent, sys.GetCallerPC())
		}
		if accHost.stopping.Load() && !accInitializing || a.doomed() {
			return // with no fuel, so that it comes back at its next poll
		}
	}
	if pauseAt := atomic.Load64(accMeter.PauseAt); pauseAt != 0 {
		// Near the pause, leave enough for every other goroutine's slice.
		if left := int64(pauseAt - atomic.Load64(accMeter.Units)); left >= 0 {
			grant = min(grant, left/int64(2*max(gcount(false), 1)))
		}
	}
	accGrant(a, grant)
}

// accGrant gives a new slice, and remembers what is still to be reported.
func accGrant(a *accAccount, units int64) {
	a.granted += units - a.fuel
	a.fuel = units
}

// accSettle reports the units that an account has used, and leaves it no fuel.
// The account's goroutine must be the caller, or be unable to run.
//
//go:nosplit
func accSettle(a *accAccount) {
	if used := a.granted - a.fuel; !a.exempt && !accFinished.Load() {
		atomic.Xadd64(accMeter.Units, used)
		a.unprofiled += used
		if a.domain != nil && !a.abandoned {
			atomic.Xaddint64(&a.domain.Res[AccFuel].Used, used)
		}
	}
	a.fuel, a.granted = 0, 0
}

// accSettleBytes reports the bytes that it has allocated.
//
//go:nosplit
func accSettleBytes(a *accAccount) {
	if !a.exempt && !accFinished.Load() && a.bytes < accUnlimited/2 {
		atomic.Xadd64(accMeter.AllocBytes, a.bytesGranted-a.bytes)
		a.bytesGranted = a.bytes
	}
}

func accPastPause() bool {
	pauseAt := atomic.Load64(accMeter.PauseAt)
	return pauseAt != 0 && atomic.Load64(accMeter.Units) > pauseAt && !accHost.announced.Load()
}

// accParking is called as the running goroutine blocks. Thousands that wait
// must not hide much between them, so it reports any but a small sum.
//
//go:nosplit
func accParking(gp *g) {
	if a := &gp.acc; a.granted-a.fuel > 2*accFirstSlice && a.pins == 0 && a.plan == nil && a.deaths == 0 {
		accSettle(a)
	}
}

// accGoroutineEnds closes the account of a goroutine, whose g will be used again.
func accGoroutineEnds(gp *g) {
	accSettle(&gp.acc)
	accSettleBytes(&gp.acc)
	if accMeter.Samples != nil && !gp.acc.exempt {
		atomic.Xadd64(&(*accProfileSample)(accMeter.Samples).units, gp.acc.unprofiled)
	}
	gp.acc = accAccount{}
}

// accFinish reports what is left to report, as the process exits.
//
//go:nosplit
func accFinish() {
	if !accHosted || accFinished.Load() {
		return
	}
	accFinished.Store(true)
	units, bytes := accUnreported()
	atomic.Xadd64(accMeter.Units, units)
	atomic.Xadd64(accMeter.AllocBytes, bytes)
	if memstats.numgc == 0 {
		accNotePeak(gcController.heapLive.Load())
	}
	accNotePeak(accLastLive())
}

//go:nosplit
func accUnreported() (units, bytes int64) {
	all, n := atomicAllG()
	for i := range n {
		if a := &atomicAllGIndex(all, i).acc; !a.exempt && a.plan == nil && max(a.fuel, a.bytes) < accUnlimited/2 {
			units, bytes = units+a.granted-a.fuel, bytes+a.bytesGranted-a.bytes
		}
	}
	return units, bytes
}

// AccPin keeps the goroutine from being saved until AccUnpin.
//
//go:nosplit
//go:noinline
func AccPin() {
	a := &getg().acc
	if a.pins++; a.pins == 1 {
		a.pinnedAt = sys.GetCallerPC()
	}
}

//go:nosplit
func AccUnpin() { getg().acc.pins-- }

// AccExempt pins the goroutine and stops charging it until AccEndExempt. It
// is for work on state that a process keeps to itself, such as reflect's caches.
func AccExempt() (fuel int64) {
	AccPin()
	a := &getg().acc
	fuel, a.fuel = a.fuel, accUnlimited
	return fuel
}

func AccEndExempt(fuel int64) {
	getg().acc.fuel = fuel
	AccUnpin()
}
