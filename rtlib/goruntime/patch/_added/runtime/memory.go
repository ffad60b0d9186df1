package runtime

import "internal/runtime/atomic"

// Allocation is granted in slices too, so the limit is looked at this often.
const accByteSlice = 64 << 10

var accMemory = struct {
	sema      uint32 // held while collecting to check a limit
	nextCheck atomic.Uint64
}{sema: 1}

// accChargeBytes is called by mallocgc before it allocates. It returns the
// object's weight as a sample of its domain's memory, if it is to be one.
func accChargeBytes(size uintptr) (weight int64) {
	if getg().acc.bytes -= int64(size); getg().acc.bytes < 0 {
		return accDrawBytes(size)
	}
	return 0
}

//go:noinline
func accDrawBytes(size uintptr) (weight int64) {
	gp := getg()
	a := &gp.acc
	a.bytes += int64(size)
	grant := int64(size) + accByteSlice
	if gp != gp.m.curg || a.exempt {
		a.bytes, a.bytesGranted = accByteSlice, accByteSlice
		return 0
	}
	spent, left := a.bytesGranted-a.bytes, a.bytes
	accSettleBytes(a)
	accNotePeak(accLastLive())
	a.bytes = accUnlimited // for what the checks themselves allocate
	if accMeter.Samples != nil {
		grant = int64(size) + accProfileBytes
		accRecord(0, 0, max(spent-a.profiledBytes, 0)+int64(size))
		a.profiledBytes = int64(size)
	}
	// The goroutine that starts a collection allocates a little, and must not wait for one.
	starting := atomic.Load(&work.startSema) == 0 && size < accByteSlice
	if canPreemptM(gp.m) && !starting && !isSystemGoroutine(gp, false) {
		accCheckMemory(uint64(size))
	}
	if r := accSampled(a); r != nil {
		grant, weight = accDrawSample(gp, r, int64(size), left)
	}
	a.bytes, a.bytesGranted = grant-int64(size), grant
	return weight
}

// accCheckMemory ends the program if its live memory, with size more bytes,
// is over the limit. Only a collection can tell live memory from garbage, so
// it runs one whenever the two together are over.
func accCheckMemory(size uint64) {
	limit := atomic.Load64(accMeter.MemLimit)
	if limit == 0 || !accMayBeOver(size, limit) {
		return
	}
	// Other goroutines queue here after one more slice, so they add little meanwhile.
	semacquire(&accMemory.sema)
	if accMayBeOver(size, limit) {
		GC()
		live := accLastLive()
		if live+size > limit {
			atomic.Store64(accMeter.MemWanted, live+size)
			accFinish()
			exit(124)
		}
		accNotePeak(live + size)
		// A program just under its limit must still get work done between collections.
		accMemory.nextCheck.Store(live + size + limit/16 + gcController.maxStackScan.Load() - gcController.lastStackScan.Load())
	}
	semrelease(&accMemory.sema)
}

func accMayBeOver(size, limit uint64) bool {
	held := gcController.heapLive.Load() + gcController.maxStackScan.Load() + size
	return held > limit && (held > accMemory.nextCheck.Load() || size > limit/64)
}

// accLastLive is the heap and stack that the last collection found in use.
//
//go:nosplit
func accLastLive() uint64 {
	if memstats.numgc == 0 {
		return 0
	}
	return gcController.heapMarked + gcController.lastStackScan.Load()
}

//go:nosplit
func accNotePeak(live uint64) {
	for {
		peak := atomic.Load64(accMeter.PeakLive)
		if live <= peak || atomic.Cas64(accMeter.PeakLive, peak, live) {
			return
		}
	}
}
