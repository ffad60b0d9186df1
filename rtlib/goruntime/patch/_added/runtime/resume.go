package runtime

// Rebuilding goroutines. Each frame's resume function takes its variables
// with AccEnter, and calls the next frame's, which AccCallee gives it.

import (
	"internal/abi"
	"internal/runtime/sys"
	"unsafe"
)

var (
	accMainGoroutine *g
	accRestore       struct {
		active  bool
		filling bool   // the heap
		sema    uint32 // holds the main goroutine until its turn
		main    *accResumePlan
	}
)

// AccEpoch counts the processes that the program has lived in.
var AccEpoch uint32 = 1

// accMain returns what the main goroutine is to run.
func accMain(main func()) func() {
	accInitializing = false
	if !accRestore.active {
		accSettle(&getg().acc) // a stop that has waited for main comes at its first poll
		return main
	}
	semacquire(&accRestore.sema)
	plan := accRestore.main
	accRestore.main = nil
	getg().acc = accAccount{plan: plan}
	if plan == nil {
		return Goexit
	}
	accRejoin(getg(), plan)
	return plan.Start
}

// AccDefers returns the deferred calls of the frame that AccEnter will return.
//
//go:noinline
func AccDefers() []func() {
	plan := getg().acc.plan
	return plan.Frames[plan.Next].Defers
}

// AccEnter returns the variables of the frame that is being resumed.
//
//go:linkname AccEnter
//go:noinline
func AccEnter() unsafe.Pointer {
	gp := getg()
	plan := gp.acc.plan
	frame := plan.Frames[plan.Next].Frame
	if ghost := plan.Frames[plan.Next].Callers; len(ghost.Calls) > 0 {
		ghost.Entry, ghost.Depth = findfunc(sys.GetCallerPC()).entry(), gp.stack.hi-sys.GetCallerSP()
		gp.acc.ghosts = append(gp.acc.ghosts, ghost)
	}
	plan.Frames[plan.Next] = accResumeFrame{}
	if plan.Next++; plan.Next == len(plan.Frames) {
		// Rebuilding the stack was not the program's work.
		gp.acc = accAccount{parkInCoro: plan.InCoroutine, accMembership: gp.acc.accMembership, ghosts: gp.acc.ghosts}
		for range plan.Locked {
			LockOSThread()
		}
		if plan.OnLocked != nil {
			fuel := AccExempt()
			plan.OnLocked()
			AccEndExempt(fuel)
		}
	}
	return frame
}

// AccInnermost reports whether the frame just entered was the last.
//
//go:noinline
func AccInnermost() bool { return getg().acc.plan == nil }

// AccCallee returns a pointer to the resume function of the next frame.
// Every save point at a call has one, so inlining it would swell the binary.
//
//go:noinline
func AccCallee() unsafe.Pointer {
	return unsafe.Pointer(&efaceOf(accNextResume()).data)
}

//go:linkname accNextResume
func accNextResume() *any {
	plan := getg().acc.plan
	return &plan.Frames[plan.Next].Resume
}

// accGhostAt returns the ghost that called the frame at which u stands, if there is one.
func accGhostAt(u *unwinder) *accGhost {
	gp := u.g.ptr()
	ghosts, depth := gp.acc.ghosts, gp.stack.hi-u.frame.sp
	for len(ghosts) > 0 {
		switch middle := len(ghosts) / 2; {
		case ghosts[middle].Depth < depth:
			ghosts = ghosts[middle+1:]
		case ghosts[middle].Depth > depth:
			ghosts = ghosts[:middle]
		case ghosts[middle].Entry == u.frame.fn.entry():
			return &ghosts[middle]
		default:
			return nil
		}
	}
	return nil
}

// accAddGhost continues a traceback, of which n calls are in buffer, past the frame at which u stands.
func accAddGhost(u *unwinder, buffer []uintptr, n, skip int) (newN, newSkip int, hideNext bool) {
	ghost := accGhostAt(u)
	if ghost == nil {
		return n, skip, false
	}
	skipped := min(skip, len(ghost.Calls))
	return n + copy(buffer[n:], ghost.Calls[skipped:]), skip - skipped, ghost.WithHost
}

//go:linkname accCalledName
func accCalledName(pc uintptr) int32 {
	u, inlined := newInlineUnwinder(findfunc(pc-1), pc-1)
	return accRenamed(u.srcFunc(inlined).nameOff)
}

// accParkInCoroutine puts a restored goroutine back to wait in c, where it was.
func accParkInCoroutine(c *coro) {
	gp := getg()
	gp.acc.parkInCoro = false
	c.gp.set(gp)
	gopark(nil, nil, waitReasonCoroutine, traceBlockGeneric, 1)
}

// accLaunch starts a goroutine from its plan.
//
//go:linkname accLaunch
func accLaunch(plan *accResumePlan) unsafe.Pointer {
	if plan.Main {
		accRestore.main = plan
		accMainGoroutine.acc.plan = plan
		semrelease(&accRestore.sema)
		return unsafe.Pointer(accMainGoroutine)
	}
	c, start := (*coro)(plan.Coroutine), plan.Start
	if c != nil {
		start = corostart
	}
	var gp *g
	agent := getg()
	systemstack(func() {
		gp = newproc1(*(**funcval)(unsafe.Pointer(&start)), agent, 0, true, waitReasonCoroutine)
	})
	if gp.coroarg = c; plan.ID != 0 {
		gp.goid = plan.ID
	}
	accRejoin(gp, plan)
	if len(plan.Frames) == 0 {
		c.gp.set(gp)
		return unsafe.Pointer(gp)
	}
	if c != nil {
		c.f = *(*func(*coro))(unsafe.Pointer(&plan.Start))
	}
	gp.acc.plan = plan
	if plan.Blocked {
		accRunNext(gp)
	} else {
		goready(gp, 0)
	}
	return unsafe.Pointer(gp)
}

// accRunNext runs gp in place of the caller. Unlike goready it wakes no other
// processor, which would take longer than gp takes to block.
func accRunNext(gp *g) {
	systemstack(func() {
		trace := traceAcquire()
		casgstatus(gp, _Gwaiting, _Grunnable)
		if trace.ok() {
			trace.GoUnpark(gp, 0)
			traceRelease(trace)
		}
		runqput(getg().m.p.ptr(), gp, true)
	})
	goyield()
}

// accEndMain ends the main goroutine of a program that had ended it with Goexit.
//
//go:linkname accEndMain
func accEndMain() { semrelease(&accRestore.sema) }

// accProgress reports whether a launched goroutine, with its stack back, is
// blocked or has ended, and whether it has gone on as far as a poll.
//
//go:linkname accProgress
func accProgress(p unsafe.Pointer) (blocked, polled bool) {
	gp := (*g)(p)
	if gp.acc.plan != nil {
		return false, false
	}
	switch readgstatus(gp) &^ _Gscan {
	case _Gwaiting:
		why := gp.waitreason // the collector makes goroutines wait too
		blocked = !why.isWaitingForSuspendG() && why != waitReasonPreempted && why != waitReasonGCAssistWait
	case _Gsyscall, _Gdead, _Gleaked:
		blocked = true
	}
	return blocked, gp.acc.slice != 0
}

// accResultBytes returns the stack space that a call of the func value f needs.
//
//go:linkname accResultBytes
func accResultBytes(f unsafe.Pointer) int {
	if size := findfunc((*funcval)(f).fn).args; size != abi.ArgsSizeUnknown {
		return int(size)
	}
	return -1
}

// A function that a restore has put on a stack appears under the name of the one that it stands for.
var accRenames []accRename

//go:linkname accSetRenames
func accSetRenames(sorted []accRename) { accRenames = sorted }

//go:nosplit
func accRenamed(name int32) int32 {
	low, high := 0, len(accRenames)
	for low < high {
		switch middle := (low + high) / 2; {
		case accRenames[middle].From == name:
			return accRenames[middle].To
		case accRenames[middle].From < name:
			low = middle + 1
		default:
			high = middle
		}
	}
	return name
}

// accFunction describes the nth function of the executable; its entry is 0 past the last.
//
//go:linkname accFunction
func accFunction(n int) (entry uintptr, name string, line int32) {
	md := &firstmoduledata
	if n >= len(md.ftab)-1 {
		return
	}
	f := funcInfo{(*_func)(unsafe.Pointer(&md.pclntable[md.ftab[n].funcoff])), md}
	if f.funcID == abi.FuncIDWrapper || f.nameOff == 0 {
		return f.entry(), "", 0
	}
	return f.entry(), gostringnocopy(&md.funcnametab[f.nameOff]), f.startLine
}

// accFunctionAt returns the entry and the own name of the function that holds pc, and that name's number.
//
//go:linkname accFunctionAt
func accFunctionAt(pc uintptr) (entry uintptr, name string, number int32) {
	f := findfunc(pc)
	if !f.valid() || f.nameOff == 0 {
		return 0, "", 0
	}
	return f.entry(), gostringnocopy(&f.datap.funcnametab[f.nameOff]), f.nameOff
}

//go:linkname accNameNumbered
func accNameNumbered(number int32) string { return funcNameForPrint(firstmoduledata.funcName(number)) }

//go:linkname accCoroutineLocked
func accCoroutineLocked(c *coro) bool { return c != nil && c.mp != nil }
