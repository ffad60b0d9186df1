package runtime

// Live memory by domain.
//
// As in Go's memory profiler, allocations are sampled at random intervals. A
// sampled object stands for the bytes of its interval until it is collected.
// The interval is a two-thousandth of the limit, so near the limit the
// estimate is good to about 2%. Objects much larger than that count exactly.

import (
	"internal/runtime/atomic"
	"internal/stringslite"
	"unsafe"
)

var accSamplesLock mutex

// accSampled returns the memory resource of a goroutine, unless that is the root's, which is the process's.
func accSampled(a *accAccount) *AccRes {
	if a.domain == nil || a.abandoned || a.domain.Res[AccMemory] == accProgram.Root.Res[AccMemory] {
		return nil
	}
	return a.domain.Res[AccMemory]
}

// accDrawSample is called before an allocation that ends an interval. It
// returns the length of the next, and the weight of the object.
func accDrawSample(gp *g, r *AccRes, size, left int64) (next, weight int64) {
	a := &gp.acc
	mean := min(max(atomic.Loadint64(&r.Limit)/2048, 256), accByteSlice)
	if !a.sampling {
		a.sampling, left = true, int64(fastexprand(int(mean)))
	}
	if size >= 8*mean {
		weight, left = size, left+size
	}
	for ; left < size; left += int64(fastexprand(int(mean))) {
		weight += mean
	}
	if weight == 0 || !canPreemptM(gp.m) {
		return left, 0
	}
	if a.pins == 0 && !a.doomed() && accOverMemory(gp, weight) {
		accKill(a.domain, AccOverLimit+AccMemory)
	}
	// A small allocation goes ahead, and the goroutine dies at its next poll.
	if a.doomed() && a.pins == 0 && size > accByteSlice && !accInsideMap(gp) {
		a.bytes, a.bytesGranted = 0, 0
		AccDie()
	}
	if a.doomed() && a.deaths == 0 && a.pins == 0 {
		a.granted, a.fuel = a.granted-a.fuel, 0
	}
	accChargeCollector(a.domain.Res[AccCPU], weight)
	return left, weight
}

// accInsideMap reports whether the allocation is for a map, which would be left broken without it.
func accInsideMap(gp *g) bool {
	var stack [12]uintptr
	for _, pc := range stack[:callers(2, stack[:])] {
		if stringslite.HasPrefix(funcname(findfunc(pc)), "internal/runtime/maps.") {
			return true
		}
	}
	return false
}

// accKeepSample is called with the object for which accDrawSample has given a weight.
//
//go:noinline
func accKeepSample(object unsafe.Pointer, weight int64, size, slot uintptr) {
	a := &getg().acc
	if size >= maxTinySize {
		weight += int64(float64(weight) * float64(slot-size) / float64(size))
	}
	r, bytes := accSampled(a), a.bytes
	if r == nil {
		return // it has been abandoned meanwhile
	}
	a.bytes = accUnlimited
	sample := new(AccSample)
	sample.Handle, sample.Weight = (*uintptr)(unsafe.Pointer(getOrAddWeakHandle(object))), weight
	a.bytes = bytes
	lock(&accSamplesLock)
	sample.Next, r.Samples = r.Samples, sample
	unlock(&accSamplesLock)
	accUse(r, weight)
	accCreditCollected(r)
}

// accCreditCollected gives r back the memory that has been collected since it last looked.
func accCreditCollected(r *AccRes) {
	cycle := atomic.Load(&memstats.numgc)
	if atomic.Load(&r.Checked) == cycle || !isSweepDone() {
		return
	}
	freed := int64(0)
	lock(&accSamplesLock)
	atomic.Store(&r.Checked, cycle)
	for link := &r.Samples; *link != nil; {
		if sample := *link; atomic.Loaduintptr(sample.Handle) == 0 {
			freed, *link = freed+sample.Weight, sample.Next
		} else {
			link = &sample.Next
		}
	}
	unlock(&accSamplesLock)
	accUse(r, -freed)
}

func accLiveMemory(r *AccRes) int64 {
	if r == accProgram.Root.Res[AccMemory] {
		return int64(accLastLive())
	}
	accCreditCollected(r)
	return atomic.Loadint64(&r.Used)
}

func accMergeMemory(from, into *AccRes) {
	lock(&accSamplesLock)
	if into != accProgram.Root.Res[AccMemory] {
		for from.Samples != nil {
			sample := from.Samples
			from.Samples, sample.Next, into.Samples = sample.Next, into.Samples, sample
			accUse(into, sample.Weight)
		}
	}
	from.Samples, from.Used = nil, 0
	unlock(&accSamplesLock)
}

// accOverMemory reports whether a goroutine's domain would be over its limit
// with more bytes. It collects before it says so, and at the domain's expense.
func accOverMemory(gp *g, more int64) bool {
	r := accSampled(&gp.acc)
	over := func() bool {
		accCreditCollected(r)
		return atomic.Loadint64(&r.Used)+more > atomic.Loadint64(&r.Limit)
	}
	if r == nil || !over() || atomic.Load(&work.startSema) == 0 && more < 8*accByteSlice {
		return false
	}
	fuel, bytes := AccExempt(), gp.acc.bytes
	gp.acc.bytes = accUnlimited // for what the collector allocates
	semacquire(&accMemory.sema)
	if over() {
		began := nanotime()
		GC()
		accAddCPU(gp.acc.domain.Res[AccCPU], nanotime()-began)
		atomic.Store(&r.Checked, 0)
	}
	isOver := over()
	semrelease(&accMemory.sema)
	gp.acc.bytes = bytes
	AccEndExempt(fuel)
	return isOver
}

func accChargeStack(gp *g) {
	a := &gp.acc
	if size := int64(gp.stack.hi - gp.stack.lo); size != a.stack {
		accUse(a.domain.Res[AccMemory], size-a.stack)
		a.stack = size
	}
}
