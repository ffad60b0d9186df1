package runtime

// Once a program uses domains, each goroutine knows the locks of package sync
// that it holds, so that none stays locked when it is killed.

import (
	"internal/runtime/atomic"
	"unsafe"
)

// accMostLocks bounds the list of a goroutine that locks what others unlock.
const accMostLocks = 64

// accHandedOver marks, by a hash of the address, locks that one goroutine has
// locked and another unlocked. Who holds those is not known.
var accHandedOver [1 << 12]uint8

func accHandOverMark(l accLocker) *uint8 {
	address := uintptr((*iface)(unsafe.Pointer(&l)).data)
	return &accHandedOver[address*0x9e3779b97f4a7c15>>52]
}

// AccInDomain reports whether the running goroutine must call AccLocked and AccUnlocking.
func AccInDomain() bool { return getg().acc.domain != nil }

// AccLocked notes that the running goroutine has taken l.
func AccLocked(l accLocker) {
	if a := &getg().acc; len(a.locks) < accMostLocks {
		fuel := AccExempt()
		a.locks = append(a.locks, l)
		AccEndExempt(fuel)
	}
}

// AccUnlocking reports whether the running goroutine may release l. One that
// was killed between an Unlock and a Lock may not, though it has deferred that.
func AccUnlocking(l accLocker) bool {
	a := &getg().acc
	for i := len(a.locks) - 1; i >= 0; i-- {
		if *(*iface)(unsafe.Pointer(&a.locks[i])) == *(*iface)(unsafe.Pointer(&l)) {
			last := len(a.locks) - 1
			copy(a.locks[i:], a.locks[i+1:])
			a.locks[last], a.locks = nil, a.locks[:last]
			return true
		}
	}
	if a.deaths > 0 {
		return atomic.Load8(accHandOverMark(l)) != 0
	}
	atomic.Store8(accHandOverMark(l), 1)
	return true
}

func accReleaseLocks(gp *g) {
	fuel := AccExempt()
	for a := &gp.acc; len(a.locks) > 0; {
		if l := a.locks[len(a.locks)-1]; atomic.Load8(accHandOverMark(l)) == 0 {
			l.Unlock()
		} else {
			a.locks = a.locks[:len(a.locks)-1]
		}
	}
	AccEndExempt(fuel)
}
