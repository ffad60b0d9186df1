package sync

import "runtime"

// accGiveUp is called when the wait of a goroutine that is being killed has
// been interrupted. It returns only if the wait turns out to be over anyway.
func (wg *WaitGroup) accGiveUp() {
	for {
		state := wg.state.Load()
		if state>>32 == 0 {
			// The counter has reached zero, and a wake-up for this goroutine is on its way.
			if runtime_SemacquireWaitGroup(&wg.sema, false); !runtime.AccInterrupted() {
				return
			}
		} else if wg.state.CompareAndSwap(state, state-1) {
			runtime.AccDie()
		}
	}
}
