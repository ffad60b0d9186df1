package runtime

// Ending a domain's goroutines.
//
// A doomed goroutine dies as by Goexit, at its next poll or when the reaper
// wakes it. So its deferred calls run and recover cannot save it. A deferred
// call that spins or blocks is cut short in the same way, and whatever locks
// the goroutine still holds at the end are released for it.

import (
	"internal/runtime/atomic"
	"internal/stringslite"
	"unsafe"
)

//go:nosplit
func (a *accAccount) doomed() bool { return a.domain != nil && atomic.Load(&a.domain.Cause) != 0 }

func accDoom(d *AccDomain, cause uint32) bool {
	return d.Parent != nil && atomic.Cas(&d.Cause, 0, cause)
}

func accKill(d *AccDomain, cause uint32) {
	accDoom(d, cause)
	if alone := getg().acc.domain == d && atomic.Loadint32(&d.Live) == 1; !alone && atomic.Loadint32(&d.Live) > 0 {
		accStartReaper()
	}
}

// accPanicked is called when a panic has run out of deferred calls. In a domain it ends only that.
func accPanicked(p *_panic) {
	gp := getg()
	d := gp.acc.domain
	if d == nil || d.Parent == nil {
		return
	}
	fuel := AccExempt()
	if accDoom(d, AccPanicked) {
		stack := make([]uintptr, 64)
		d.Panic, d.Stack = p.arg, stack[:callers(2, stack)]
	}
	accKill(d, AccPanicked)
	AccEndExempt(fuel)
	gp.acc.deaths++
	accDropPanics(gp, nil)
	goexit1()
}

func accDropPanics(gp *g, keep *_panic) {
	for ; gp._panic != keep; gp._panic = gp._panic.link {
		if !gp._panic.goexit {
			runningPanicDefers.Add(-1)
		}
	}
}

const (
	// accReprieve is how many polls a doomed goroutine may pass, to finish with a
	// lock that it holds or to come out of the standard library.
	accReprieve = 1 << 12
	// accLastWords is how long its deferred calls may run before one is cut short.
	accLastWords = 1 << 16
	// After this many have been, those that they defer in turn are dropped.
	accPoliteDeaths = 16
)

// accDieSoon returns only if the goroutine is to try again at its next poll.
func accDieSoon(gp *g, poll uintptr) (fuel int64) {
	a := &gp.acc
	busy := len(a.locks) > 0 || accLooksStandard(funcname(findfunc(poll)))
	if busy && a.reprieve < accReprieve && a.domain.Cause != AccWrapped || gp.m.ncgo > 0 {
		a.reprieve++
		return 0
	}
	AccDie()
	return 0
}

// accLooksStandard reports whether a function's import path starts with no domain name.
func accLooksStandard(function string) bool {
	first, _, nested := stringslite.Cut(function, "/")
	return !stringslite.HasPrefix(function, "main.") && (!nested || stringslite.IndexByte(first, '.') < 0)
}

// AccDie ends the running goroutine, which is doomed.
func AccDie() {
	gp := getg()
	a := &gp.acc
	if !a.abandoned {
		accStartReaper() // in case a deferred call blocks
	}
	if a.domain.Cause == AccWrapped {
		accDropPanics(gp, nil)
		goexit1() // its deferred calls belong to the copy
	}
	accSettle(a)
	if a.deaths < accPoliteDeaths {
		a.deaths++
		accGrant(a, accLastWords)
		Goexit()
	}
	accGrant(a, accFirstSlice)
	mcall(accResumeGoexit)
}

// accResumeGoexit abandons the deferred call that the first Goexit is running, and goes on to the next.
func accResumeGoexit(gp *g) {
	var first *_panic
	for p := gp._panic; p != nil; p = p.link {
		if p.goexit {
			first = p
		}
	}
	accDropPanics(gp, first)
	for gp._defer != nil && gp._defer.sp < uintptr(first.startSP) {
		gp._defer = gp._defer.link
	}
	gp.sched.sp, gp.sched.pc, gp.sched.lr, gp.sched.bp = uintptr(first.startSP), first.startPC, 0, 0
	gogo(&gp.sched)
}

// accWoken is called as a goroutine comes out of gopark.
//
//go:nosplit
func accWoken(gp *g) {
	if gp.acc.dieOnWake {
		gp.acc.dieOnWake = false
		AccDie()
	}
}

// accSemaphoreWoken reports whether a goroutine is done waiting for a semaphore.
func accSemaphoreWoken(gp *g, acquired bool) bool {
	if acquired {
		gp.acc.interrupted = false
	}
	return acquired || gp.acc.interrupted
}

// AccInterrupted reports whether the last wait for a semaphore ended without it.
func AccInterrupted() (interrupted bool) {
	a := &getg().acc
	interrupted, a.interrupted = a.interrupted, false
	return interrupted
}

// accReaping is 1 while the reaper runs, and 2 if it is to look once more.
var accReaping atomic.Uint32

func accStartReaper() {
	if accReaping.Swap(2) == 0 {
		accGoExempt(accReap)
	}
}

const (
	// A goroutine that is still waiting after this long is woken even if it holds a lock.
	accLockPatience = 2e6
	// One that cannot be woken is left to die when its wait ends.
	accAbandonAfter = 4e6
)

func accReap() {
	for pause := uint32(10); ; pause = min(2*pause, 200) {
		accReaping.Store(1)
		if !accReapOnce() && accReaping.CompareAndSwap(1, 0) {
			return
		}
		Gosched()
		entersyscallblock()
		usleep(pause)
		exitsyscall()
	}
}

// accReapOnce hastens the end of every doomed goroutine, and reports whether there is any.
func accReapOnce() (found bool) {
	var wake gList
	var abandon []*g
	world := stopTheWorld(stwAllGoroutinesStack)
	now := nanotime()
	for _, gp := range allgs {
		a := &gp.acc
		if a.domain == nil || a.abandoned || !accInheritsDoom(a.domain) {
			continue
		}
		found = true
		if a.doomedAt == 0 {
			a.doomedAt = now
		}
		status, waited := readgstatus(gp)&^_Gscan, now-a.doomedAt
		switch {
		case a.pins > 0 && a.fuel > accUnlimited/2 || a.plan != nil:
		case status != _Gwaiting && status != _Gsyscall:
			if !gp.asyncSafePoint && a.deaths == 0 {
				accSettle(a)
			}
		case status == _Gwaiting && (len(a.locks) == 0 || waited > accLockPatience) && accInterruptWait(gp, &wake):
		case waited > accAbandonAfter:
			abandon = append(abandon, gp)
		}
	}
	var left []*AccDomain
	for _, gp := range abandon {
		left = append(left, accAbandon(gp))
	}
	startTheWorld(world)
	for !wake.empty() {
		goready(wake.pop(), 0)
	}
	for _, d := range left {
		accLeave(d)
	}
	return found
}

// accVanish ends the goroutines of a domain that has been wrapped, before any
// takes another step. The world is stopped, with each of them at a save point.
//
//go:linkname accVanish
func accVanish(d *AccDomain) {
	var wake gList
	d.Cause = AccWrapped
	for _, gp := range allgs {
		if gp.acc.domain != d {
			continue
		}
		if gp.waitreason != waitReasonCoroutine {
			accInterruptWait(gp, &wake)
		} else if wake.push(gp); gp.coroarg != nil {
			gp.coroarg.f = func(*coro) { AccDie() }
		}
		gp.acc.dieOnWake = true
	}
	for !wake.empty() {
		goready(wake.pop(), 0)
	}
}

func accInheritsDoom(d *AccDomain) bool {
	if d.Cause == 0 && d.Parent != nil && accInheritsDoom(d.Parent) {
		accDoom(d, AccKilled)
	}
	return d.Cause != 0
}

// accAbandon takes a goroutine off its domain's books, but for Live.
func accAbandon(gp *g) *AccDomain {
	a := &gp.acc
	accSettle(a)
	accUse(a.domain.Res[AccGoroutines], -1)
	accUse(a.domain.Res[AccMemory], -a.stack)
	a.stack, a.abandoned = 0, true
	return a.domain
}

// accInterruptWait adds to wake what must run for gp to stop waiting, and reports false if nothing can.
func accInterruptWait(gp *g, wake *gList) bool {
	a := &gp.acc
	a.reprieve = min(a.reprieve+accReprieve/2, accReprieve) // it may well just wait again
	switch gp.waitreason {
	case waitReasonChanReceive, waitReasonChanSend, waitReasonSelect,
		waitReasonChanReceiveNilChan, waitReasonChanSendNilChan, waitReasonSelectNoCases:
		accLeaveChannels(gp)
		a.dieOnWake = true
		wake.push(gp)
	case waitReasonSleep:
		if gp.timer.stop() {
			wake.push(gp)
		}
		a.dieOnWake = a.pins == 0 && !a.throttled
		accSettle(a)
	case waitReasonIOWait:
		// The wait fails as if by a deadline, so that the library cleans up by itself.
		for _, mode := range [...]int32{'r', 'w'} {
			delta := int32(0)
			if waiter := netpollunblock((*pollDesc)(unsafe.Pointer(a.waitsOn)), mode, false, &delta); waiter != nil {
				wake.push(waiter)
			}
			netpollAdjustWaiters(delta)
		}
		accSettle(a)
	case waitReasonSyncMutexLock, waitReasonSyncWaitGroupWait:
		// The others that wait here find nothing, and queue up again.
		a.interrupted = true
		address := (*uint32)(unsafe.Pointer(a.waitsOn))
		root := semtable.rootFor(address)
		lock(&root.lock)
		for s, _, _ := root.dequeue(address); s != nil; s, _, _ = root.dequeue(address) {
			root.nwait.Add(-1)
			wake.push(s.g)
		}
		unlock(&root.lock)
	case waitReasonSyncCondWait:
		accSettle(a)
		notifyListNotifyAll((*notifyList)(unsafe.Pointer(a.waitsOn)))
	case accWaitHeld:
	default:
		return false
	}
	return true
}

func accLeaveChannels(gp *g) {
	for s := gp.waiting; s != nil; s = s.waitlink {
		c := s.c.get()
		lock(&c.lock)
		if c.recvq.first == s || c.recvq.last == s {
			c.recvq.dequeueSudoG(s)
		} else {
			c.sendq.dequeueSudoG(s) // in the middle, which queue makes no difference
		}
		unlock(&c.lock)
		if c.timer != nil {
			unblockTimerChan(c)
		}
	}
	gp.waiting, gp.param, gp.activeStackChans = nil, nil, false
}
