package runtime

// Page faults would be much of the time of a large save or restore.

import (
	"internal/runtime/atomic"
	"unsafe"
)

var accFaults struct {
	rest atomic.Int32 // how many more requests accHugePages will pass over

	// The newest piece of the heap, and a futex that counts them, for accPrefault.
	piece  atomic.Uintptr
	pieces uint32
}

// accGrowing is called as the heap takes more memory.
func accGrowing(v, size uintptr) {
	gp := getg().m.curg
	busy := accRestore.filling || gp != nil && gp.acc.exempt && sched.gcwaiting.Load()
	switch {
	case !busy || gcController.mappedReady.Load()+uint64(size) <= 2*pallocChunkBytes:
	case size > pallocChunkBytes:
		sysHugePage(unsafe.Pointer(v), size)
	case !accHugePages(v, size) && size == pallocChunkBytes:
		accFaults.piece.Store(v)
		atomic.Xadd(&accFaults.pieces, 1)
		futexwakeup(&accFaults.pieces, 1)
	}
}

// accHugePages asks for huge pages for new memory, unless the first is slow to
// come. A virtual machine may give its free huge pages back to its host, and then
// each takes several times as long as the same memory in small ones.
func accHugePages(v, size uintptr) bool {
	const hugePage, slow, rest = 2 << 20, 1e6, 16
	first := alignUp(v, hugePage)
	if first+hugePage > v+size || accFaults.rest.Load() > 0 && accFaults.rest.Add(-1) >= 0 {
		return false
	}
	sysHugePage(unsafe.Pointer(first), hugePage)
	began := nanotime()
	atomic.Store8((*uint8)(unsafe.Pointer(first)), 0)
	if nanotime()-began > slow {
		accFaults.rest.Store(rest)
		return false
	}
	sysHugePage(unsafe.Pointer(v), size)
	return true
}

// accStartPrefaulting starts a thread that takes the faults of small pages ahead of the agent.
func accStartPrefaulting() {
	if numCPUStartup > 1 {
		systemstack(func() { newm(accPrefault, nil, -1) })
	}
}

//go:nowritebarrierrec
func accPrefault() {
	const populateWrite = 23
	lock(&sched.lock)
	sched.nmsys++
	checkdead()
	unlock(&sched.lock)
	for done := uint32(0); ; futexsleep(&accFaults.pieces, done, -1) {
		if now := atomic.Load(&accFaults.pieces); now != done {
			done = now
			madvise(unsafe.Pointer(accFaults.piece.Load()), pallocChunkBytes, populateWrite)
		}
	}
}
