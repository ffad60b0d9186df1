package runtime

import (
	"internal/runtime/atomic"
	"internal/stringslite"
	"unsafe"
)

// accHost connects the runtime with the agent, the goroutine that serves the runner.
//
// The agent must not keep the runtime from noticing a deadlock, so when it has
// nothing to do it is parked, and a thread of the same standing as sysmon
// watches the socket for it.
var accHost struct {
	lock      mutex
	stopping  atomic.Bool // polls hold their goroutines
	announced atomic.Bool // the pause has been reached, and the runner has not yet moved it
	reached   bool        // and the agent has not yet been told
	request   string      // what the program has asked for, if the agent has not yet been told
	held      gList

	serve   func()
	agent   *g
	idle    bool
	pending bool

	interrupted bool // accInterruptSignal is in use

	socket  int32
	resting bool // the watcher waits for rearm
	rearm   note
}

// accTakeEnv removes a variable from the environment, and returns its value.
func accTakeEnv(name string) string {
	for i, entry := range envs {
		if value, ok := stringslite.CutPrefix(entry, name+"="); ok {
			envs = append(envs[:i], envs[i+1:]...)
			return value
		}
	}
	return ""
}

var accControl string

//go:linkname accControlEnv
func accControlEnv() string { return accControl }

//go:linkname accAttach
func accAttach(meter accCounters, socket int, restoring bool, serve func()) {
	// What ran before now is acc's own start-up, and not the program's.
	getg().acc = accAccount{}
	accMeter, accHosted = meter, true
	accRestore.active = restoring
	accHost.socket, accHost.serve = int32(socket), serve
	accGoExempt(accAgent)
	systemstack(func() { newm(accWatch, nil, -1) })
	if restoring {
		accStartPrefaulting()
	}
}

func accAgent() {
	accHost.agent = getg()
	accHost.serve()
}

//go:nowritebarrierrec
func accWatch() {
	lock(&sched.lock)
	sched.nmsys++
	checkdead()
	unlock(&sched.lock)
	for {
		if !accPoll(accHost.socket, nil) {
			continue
		}
		// The program may be held before the agent is ready. Unless this thread counts, that looks like a deadlock.
		incidlelocked(-1)
		lock(&accHost.lock)
		noteclear(&accHost.rearm)
		accHost.resting = true
		accWakeAgentAndUnlock()
		incidlelocked(1)
		notesleep(&accHost.rearm)
	}
}

//go:nowritebarrierrec
func accWakeAgentAndUnlock() {
	if !accHost.idle {
		accHost.pending = true
		unlock(&accHost.lock)
		return
	}
	accHost.idle = false
	// Whatever wakes the agent leads to a stop, and beginning it frees a processor for the agent.
	accHost.stopping.Store(true)
	unlock(&accHost.lock)
	var list gList
	list.push(accHost.agent)
	injectglist(&list)
}

// accAwait parks the agent until there is a message, or the pause is reached.
//
//go:linkname accAwait
func accAwait() (reached bool, request string) {
	for {
		lock(&accHost.lock)
		reached, accHost.reached = accHost.reached, false
		request, accHost.request = accHost.request, ""
		accHost.pending = false
		unlock(&accHost.lock)
		if reached || request != "" || accPoll(accHost.socket, new(timespec)) {
			return reached, request
		}
		accClaimStop()
		accRelease(nil)
		accYieldStop()
		lock(&accHost.lock)
		if accHost.pending {
			unlock(&accHost.lock)
			continue
		}
		if accHost.resting {
			accHost.resting = false
			notewakeup(&accHost.rearm)
		}
		accHost.idle = true
		goparkunlock(&accHost.lock, waitReasonForceGCIdle, traceBlockSystemGoroutine, 1)
	}
}

func accAsk(request string) bool {
	if !accHosted {
		return false
	}
	lock(&accHost.lock)
	accHost.request = request
	accWakeAgentAndUnlock()
	return true
}

// accClaimStop waits until nothing else is stopping the program.
//
//go:linkname accClaimStop
func accClaimStop() { semacquire(&accStopTurn) }

//go:linkname accYieldStop
func accYieldStop() { semrelease(&accStopTurn) }

var accStopTurn uint32 = 1

// accGoExempt starts a goroutine of the same standing as the agent.
//
//go:linkname accGoExempt
func accGoExempt(work func()) { go accRunExempt(work) }

// accRunExempt's name makes its goroutine a system one, which the program cannot see.
func accRunExempt(work func()) {
	gp := getg()
	gp.acc.exempt, gp.raceignore = true, 1
	work()
}

// accGoInRoot starts a goroutine of the program's.
//
//go:linkname accGoInRoot
func accGoInRoot(work func()) { accGo(accProgram.Root, work) }

// accHold parks the running goroutine for as long as the program is stopping.
// It returns at once if the goroutine is known to be pinned where it stands.
func accHold(gp *g, spent int64, poll uintptr) {
	lock(&accHost.lock)
	if accPastPause() {
		accHost.announced.Store(true)
		accHost.stopping.Store(true)
		accHost.reached = true
		accWakeAgentAndUnlock()
		lock(&accHost.lock)
	}
	if !accHost.stopping.Load() || accInitializing || gp.acc.pins > 0 || gp.m.ncgo > 0 || gp.acc.doomed() || accFinishesPanic(gp, spent) || accLeavesPerCPUCode(gp, spent, poll) {
		unlock(&accHost.lock)
		return
	}
	gp.acc.declined = 0
	accHost.held.push(gp)
	goparkunlock(&accHost.lock, accWaitHeld, traceBlockGeneric, 1)
}

// accFinishesPanic gives a deferred call a moment to finish handling a panic.
// A restore drops the frames that the panic has left, and such a call often prints them.
func accFinishesPanic(gp *g, spent int64) bool {
	const moment = 2 * accLastSlice
	if gp._panic == nil || gp._panic.goexit || gp.acc.declined >= moment {
		return false
	}
	gp.acc.declined += max(spent, 16)
	return true
}

// The runtime uses this reason only for a debugger's injected calls.
const accWaitHeld = waitReasonDebugCall

//go:linkname accBeginStop
func accBeginStop() {
	accHost.stopping.Store(true)
	accEndNaps()
}

// accRelease lets held goroutines go on: those that want selects, or if it is
// nil, all of them, which also ends the stop.
//
//go:linkname accRelease
func accRelease(want func(unsafe.Pointer) bool) {
	var ready gList
	lock(&accHost.lock)
	held := accHost.held
	accHost.held = gList{}
	if want == nil && !accHost.reached {
		accHost.stopping.Store(false)
	}
	for !held.empty() {
		if gp := held.pop(); want == nil || want(unsafe.Pointer(gp)) {
			ready.push(gp)
		} else {
			accHost.held.push(gp)
		}
	}
	unlock(&accHost.lock)
	systemstack(func() { injectglist(&ready) })
}

// accRearmPause makes the meter's pause take effect again.
//
//go:linkname accRearmPause
func accRearmPause() { accSetAnnounced(false) }

// accIgnorePause lets the program run past it until then.
//
//go:linkname accIgnorePause
func accIgnorePause() { accSetAnnounced(true) }

func accSetAnnounced(announced bool) {
	lock(&accHost.lock)
	accHost.reached = false
	accHost.announced.Store(announced)
	unlock(&accHost.lock)
}

var accWorld worldStop

// accStopWorld stops every other goroutine. No collection is in progress,
// and none starts, until accStartWorld. The caller must not block or panic.
//
//go:linkname accStopWorld
func accStopWorld() {
	accWorld = stopTheWorldGC(stwAllGoroutinesStack)
	accMeetAll()
}

//go:linkname accStartWorld
func accStartWorld() {
	accMeetAll()
	startTheWorldGC(accWorld)
}

const accSigTerm = 15

// accInterruptSignal is one that neither Go nor the C libraries use.
const accInterruptSignal = 61

// accIgnores reports whether a signal is not for the program.
//
//go:nosplit
func accIgnores(sig uint32) bool {
	return accHosted && (sig == accSigTerm && atomic.Load64(accMeter.IgnoreTerm) != 0 || sig == accInterruptSignal && accHost.interrupted)
}
