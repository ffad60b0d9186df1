package sync

import (
	"runtime"
	"sync/atomic"
)

// accGiveUp is called when the wait of a goroutine that is being killed has
// been interrupted. It returns only if a wake-up was on its way to it anyway.
func (m *Mutex) accGiveUp() {
	for {
		state := atomic.LoadInt32(&m.state)
		waiters := state >> mutexWaiterShift
		handingOver := state&(mutexLocked|mutexStarving) == mutexStarving
		if waiters == 0 || waiters == 1 && handingOver {
			if runtime_SemacquireMutex(&m.sema, true, 2); !runtime.AccInterrupted() {
				return
			}
			continue
		}
		without := state - 1<<mutexWaiterShift
		if waiters == 1 {
			without &^= mutexStarving
		}
		if atomic.CompareAndSwapInt32(&m.state, state, without) {
			runtime.AccDie()
		}
	}
}
