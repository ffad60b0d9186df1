package runtime

// State that the runtime keeps on the program's behalf.

import (
	"internal/abi"
	"internal/runtime/atomic"
	"internal/stringslite"
	"unsafe"
)

// AccHashedPointers is set once the program holds a hash that depends on an address.
var AccHashedPointers bool

// AccMadeSeeds is set once it has a seed, whose hashes depend on the process's keys.
var AccMadeSeeds bool

//go:linkname accReadProcess
func accReadProcess(p *accProcess) {
	*p = accProcess{
		Now:            nanotime(),
		Epoch:          AccEpoch,
		UsesAES:        useAeshash,
		UsesPoller:     netpollinited(),
		GCPercent:      gcController.gcPercent.Load(),
		MemoryLimit:    gcController.memoryLimit.Load(),
		MemProfileRate: MemProfileRate,
		MaxStack:       uint64(maxstacksize),
		LastGoroutine:  sched.goidgen.Load(),
		LastCleanup:    mheap_.cleanupID,
		HashedPointers: AccHashedPointers,
		MadeSeeds:      AccMadeSeeds,
	}
	copy(p.Wanted[:], sig.wanted[:])
	copy(p.Ignored[:], sig.ignored[:])
	if sched.customGOMAXPROCS {
		p.MaxProcs = gomaxprocs
	}
	n := copy(p.HashKeys[:], aeskeysched[:])
	copy(p.HashKeys[n:], unsafe.Slice((*byte)(unsafe.Pointer(&hashkey)), unsafe.Sizeof(hashkey)))
	accReadFeatures(p)
}

// accAdoptIdentity takes over the saved process's hash keys and counters. The
// world is stopped, and no map that exists now may be used again.
//
//go:linkname accAdoptIdentity
func accAdoptIdentity(p *accProcess) {
	if accAdoptFeatures(p); p.CPUKind == accCPUKind {
		copy(aeskeysched[:], p.HashKeys[:])
	}
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&hashkey)), unsafe.Sizeof(hashkey)), p.HashKeys[len(aeskeysched):])
	accRestore.filling = true
	AccEpoch, AccMadeSeeds = p.Epoch+1, p.MadeSeeds
	mheap_.cleanupID = p.LastCleanup
	sched.goidgen.Store(max(sched.goidgen.Load(), p.LastGoroutine))
	for _, pp := range allp {
		pp.goidcache = pp.goidcacheend
	}
}

// accAdoptSettings takes over the rest, once the world runs again.
//
//go:linkname accAdoptSettings
func accAdoptSettings(p *accProcess) {
	maxstacksize, MemProfileRate = uintptr(p.MaxStack), p.MemProfileRate
	if settings := godebugEnv.Load(); settings != nil {
		reparsedebugvars(*settings)
	} else {
		reparsedebugvars("")
	}
	if p.UsesPoller {
		netpollGenericInit()
	}
	if p.MaxProcs != 0 {
		GOMAXPROCS(int(p.MaxProcs))
	}
	if p.GCPercent != gcController.gcPercent.Load() {
		setGCPercent(p.GCPercent)
	}
	if p.MemoryLimit != gcController.memoryLimit.Load() {
		setMemoryLimit(p.MemoryLimit)
	}
	for s := range uint32(_NSIG) {
		if p.Wanted[s/32]&(1<<(s%32)) != 0 {
			signal_enable(s)
		} else if p.Ignored[s/32]&(1<<(s%32)) != 0 {
			signal_ignore(s)
		}
	}
}

// accCountAsLive tells the collector that all of the heap is in use, as is
// true after a restore, so that it does not run at once to find that out. So
// is what that many goroutines are about to allocate.
//
//go:linkname accCountAsLive
func accCountAsLive(goroutines int) {
	const defersAndWaits = 512
	coming := uint64(goroutines) * uint64(unsafe.Sizeof(g{})+defersAndWaits)
	systemstack(func() {
		lock(&mheap_.lock)
		gcController.heapMarked = max(gcController.heapMarked, gcController.heapLive.Load()+coming)
		gcControllerCommit()
		unlock(&mheap_.lock)
	})
}

//go:linkname accFilled
func accFilled() { accRestore.filling = false }

// accSweep finishes sweeping, which queues the finalizers of what has died.
//
//go:linkname accSweep
func accSweep() {
	for sweepone() != ^uintptr(0) {
	}
}

// accCollectorIdle reports whether no finalizer or cleanup is waiting to run.
//
//go:linkname accCollectorIdle
func accCollectorIdle() bool {
	if !isSweepDone() {
		return false
	}
	if !gcCleanups.flushed.Load() {
		gcCleanups.flush()
	}
	queued, executed := gcCleanups.readQueueStats()
	return queued == executed && finq == nil && (fing == nil || fingStatus.Load()&fingWait != 0)
}

// accSpecials appends every finalizer, cleanup and weak handle to list.
//
//go:linkname accSpecials
func accSpecials(list []accSpecial) []accSpecial {
	for i, n := 0, len(mheap_.allspans); i < n; i++ {
		span := mheap_.allspans[i]
		if span.state.get() != mSpanInUse {
			continue
		}
		for s := span.specials; s != nil; s = s.next {
			entry := accSpecial{Object: unsafe.Pointer(span.base() + s.offset)}
			switch s.kind {
			case _KindSpecialFinalizer:
				f := (*specialfinalizer)(unsafe.Pointer(s))
				entry.Kind, entry.Number = AccFinalizer, uint64(f.nret)
				entry.Function = *(*func())(unsafe.Pointer(&f.fn))
				entry.First, entry.Second = unsafe.Pointer(f.fint), unsafe.Pointer(f.ot)
			case _KindSpecialCleanup:
				c := (*specialCleanup)(unsafe.Pointer(s))
				entry.Kind, entry.Number = AccCleanup, c.id
				entry.Function = *(*func())(unsafe.Pointer(&c.cleanup.fn))
				entry.First, entry.Second = *(*unsafe.Pointer)(unsafe.Pointer(&c.cleanup.call)), c.cleanup.arg
			case _KindSpecialWeakHandle:
				entry.Kind = AccWeakHandle
				entry.First = unsafe.Pointer((*specialWeakHandle)(unsafe.Pointer(s)).handle)
			default:
				continue
			}
			list = append(list, entry)
		}
	}
	return list
}

// accMovedCleanups gives the new address of each restored cleanup's object,
// since a Cleanup holds the old one as an integer.
var accMovedCleanups map[uint64]uintptr

func accCleanupAddress(c Cleanup) uintptr {
	if address, ok := accMovedCleanups[c.id]; ok {
		return address
	}
	return c.ptr
}

// accAddSpecial registers a restored record. No collection is in progress.
//
//go:linkname accAddSpecial
func accAddSpecial(entry *accSpecial) {
	function := *(**funcval)(unsafe.Pointer(&entry.Function))
	switch entry.Kind {
	case AccFinalizer:
		createfing()
		systemstack(func() {
			addfinalizer(entry.Object, function, uintptr(entry.Number), (*_type)(entry.First), (*ptrtype)(entry.Second))
		})
	case AccCleanup:
		if gcCleanups.needG() {
			gcCleanups.createGs()
		}
		last := mheap_.cleanupID
		mheap_.cleanupID = entry.Number - 1
		addCleanup(entry.Object, cleanupFn{*(*func(*funcval, unsafe.Pointer))(unsafe.Pointer(&entry.First)), function, entry.Second})
		mheap_.cleanupID = last
		if accMovedCleanups == nil {
			accMovedCleanups = map[uint64]uintptr{}
		}
		accMovedCleanups[entry.Number] = uintptr(entry.Object)
	case AccWeakHandle:
		handle := (*atomic.Uintptr)(entry.First)
		handle.Store(uintptr(entry.Object))
		if entry.Object == nil {
			return
		}
		lock(&mheap_.speciallock)
		s := (*specialWeakHandle)(mheap_.specialWeakHandleAlloc.alloc())
		unlock(&mheap_.speciallock)
		s.special.kind, s.handle = _KindSpecialWeakHandle, handle
		addspecial(entry.Object, &s.special, false)
	}
}

// accTimers appends the pending timers of package time, which may be all that reaches their functions.
//
//go:linkname accTimers
func accTimers(list []unsafe.Pointer) []unsafe.Pointer {
	for _, pp := range allp {
		for _, entry := range pp.timers.heap {
			t := entry.timer
			if t.when > 0 && stringslite.HasPrefix(funcname(findfunc(abi.FuncPCABIInternal(t.f))), "time.") {
				list = append(list, unsafe.Pointer(t))
			}
		}
	}
	return list
}

// accShiftTimer moves a restored timer to this process's clock.
//
//go:linkname accShiftTimer
func accShiftTimer(t *timer, by int64) {
	if t.when > 0 && t.when < maxWhen/2 {
		t.when = max(t.when+by, 1)
	}
}

//go:linkname accStartTimer
func accStartTimer(t *timer) { t.maybeAdd() }

//go:linkname accReadPoll
func accReadPoll(pd *pollDesc) accPollState {
	left := func(deadline int64) int64 {
		if deadline > 0 {
			return max(deadline-nanotime(), 1)
		}
		return deadline
	}
	return accPollState{left(pd.rd), left(pd.wd), pd.closing}
}

// accOpenPoll registers fd with the poller. It returns nil if fd cannot be polled.
//
//go:linkname accOpenPoll
func accOpenPoll(fd int, state accPollState) *pollDesc {
	netpollGenericInit()
	pd, errno := poll_runtime_pollOpen(uintptr(fd))
	if errno != 0 {
		return nil
	}
	poll_runtime_pollSetDeadline(pd, state.ReadDeadline, 'r')
	poll_runtime_pollSetDeadline(pd, state.WriteDeadline, 'w')
	if state.Closing {
		poll_runtime_pollUnblock(pd)
	}
	return pd
}

//go:linkname accNow
func accNow() int64 { return nanotime() }
