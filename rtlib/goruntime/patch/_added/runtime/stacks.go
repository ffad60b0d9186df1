package runtime

// What the agent needs to know about goroutines. The world is stopped.

import (
	"internal/abi"
	"internal/goarch"
	"internal/runtime/sys"
	"unsafe"
)

// accGoroutines returns the program's goroutines, in list if that has room, and settles their accounts.
//
//go:linkname accGoroutines
func accGoroutines(list []accGoroutine, withBlocked bool) []accGoroutine {
	if cap(list) < len(allgs) && withBlocked {
		list = make([]accGoroutine, 0, len(allgs))
	}
	for i, gp := range allgs {
		if i+accLookAhead < len(allgs) {
			accPrefetch(uintptr(unsafe.Pointer(allgs[i+accLookAhead])), unsafe.Sizeof(g{}))
		}
		status := readgstatus(gp) &^ _Gscan
		if status == _Gdead || status == _Gdeadextra || gp.acc.exempt {
			continue
		}
		if !withBlocked && status == _Gwaiting && gp.waitreason != accWaitHeld {
			continue
		}
		if gp.acc.plan == nil && gp.acc.fuel < accUnlimited/2 && !gp.asyncSafePoint {
			accSettle(&gp.acc)
			accSettleBytes(&gp.acc)
		}
		if isSystemGoroutine(gp, false) {
			continue
		}
		info := accGoroutine{
			G:          unsafe.Pointer(gp),
			ID:         gp.goid,
			Reason:     gp.waitreason.String(),
			Main:       gp == accMainGoroutine,
			Unsteady:   gp.acc.plan != nil || gp.bubble != nil,
			ParkedAt:   gp.acc.parkedAt,
			SleepUntil: gp.sleepWhen,
			Unstarted:  unsafe.Pointer(gp.coroarg),
			StackLo:    gp.stack.lo,
			StackHi:    gp.stack.hi,
		}
		info.Initializing, info.Ghosts = accInitializing, gp.acc.ghosts
		info.Member = accMember{Domain: unsafe.Pointer(gp.acc.domain), Stack: gp.acc.stack, Locks: gp.acc.locks, Abandoned: gp.acc.abandoned}
		info.Doomed = gp.acc.doomed() && (!gp.acc.abandoned || gp.acc.deaths > 0)
		if gp.waitreason.isSyncWait() {
			info.WaitsOn = gp.acc.waitsOn
		}
		if gp.acc.pins > 0 {
			info.PinnedAt = gp.acc.pinnedAt
		}
		if mp := gp.lockedm.ptr(); mp != nil {
			info.Locked, info.Thread, info.InCallback = int(mp.lockedExt), int(mp.procid), mp.ncgo > 0
		}
		switch {
		case status == _Gsyscall:
			info.State, info.Reason = AccInSyscall, "syscall"
		case status != _Gwaiting && status != _Gleaked:
			info.State = AccRunning
		case gp.waitreason == accWaitHeld:
			info.State, info.Reason = AccHeld, "running"
		case gp.waitreason == waitReasonCoroutine:
			info.State = AccInCoroutine
		default:
			info.State = AccBlocked
		}
		list = append(list, info)
	}
	return list
}

const accLookAhead = 4

// With thousands of goroutines, most of the time goes to waiting for memory.
func accPrefetch(address, size uintptr) {
	for at := address; at < address+size; at += 64 {
		sys.Prefetch(at)
	}
}

// accPrefetchStack says that a goroutine's frames will soon be read.
//
//go:linkname accPrefetchStack
func accPrefetchStack(p unsafe.Pointer) {
	gp := (*g)(p)
	accPrefetch(gp.sched.sp, min(gp.stack.hi-gp.sched.sp, 512))
}

// accStack returns the frames of a goroutine, innermost first, in the memory of an earlier result.
//
//go:linkname accStack
func accStack(p unsafe.Pointer, previous []accStackFrame) []accStackFrame {
	gp := (*g)(p)
	if accShiftFrames(gp, previous) {
		return previous
	}
	list := previous[:0]
	var u unwinder
	for u.init(gp, unwindSilentErrors); u.valid(); u.next() {
		f := &u.frame
		list = append(list, accStackFrame{
			PC: f.pc, SP: f.sp, FP: f.fp, Varp: f.varp, Argp: f.argp,
			ArgBytes: f.argBytes(), ArgsVary: f.fn.args == abi.ArgsSizeUnknown,
		})
	}
	return list
}

// accShiftFrames makes frames those of gp, if it is parked in the same calls.
// Thousands of workers often are, and comparing is far quicker than unwinding.
func accShiftFrames(gp *g, frames []accStackFrame) bool {
	if len(frames) == 0 || readgstatus(gp) != _Gwaiting || gp.syscallsp != 0 || gp.sched.pc != frames[0].PC {
		return false
	}
	shift, last := gp.sched.sp-frames[0].SP, &frames[len(frames)-1]
	if last.PC != abi.FuncPCABI0(goexit)+sys.PCQuantum || last.SP+shift > gp.stack.hi {
		return false
	}
	for i := range frames[1:] {
		returnAddress := frames[i].FP - goarch.PtrSize
		if usesLR {
			returnAddress = frames[i].SP
		}
		if frames[i].ArgsVary || *(*uintptr)(unsafe.Pointer(returnAddress + shift)) != frames[i+1].PC {
			return false
		}
	}
	for i := range frames {
		f := &frames[i]
		f.SP, f.FP, f.Varp, f.Argp = f.SP+shift, f.FP+shift, f.Varp+shift, f.Argp+shift
	}
	return true
}

func accInRuntime(f funcInfo) bool {
	return f.valid() && f.cuOffset == findfunc(abi.FuncPCABIInternal(accHold)).cuOffset
}

//go:linkname accDescribeCall
func accDescribeCall(pc uintptr) accCall {
	f := findfunc(pc)
	call := accCall{
		Entry:     f.entry(),
		Function:  funcname(f),
		InRuntime: accInRuntime(f),
		Wrapper:   f.funcID == abi.FuncIDWrapper,
		Assembly:  f.flag&abi.FuncFlagAsm != 0,
		Defers:    f.deferreturn != 0,
	}
	for u, inlined := newInlineUnwinder(f, max(pc-1, f.entry())); inlined.valid(); inlined = u.next(inlined) {
		if u.srcFunc(inlined).funcID != abi.FuncIDWrapper {
			call.Calls = append(call.Calls, inlined.pc+1)
		}
	}
	return call
}

// accStackObjects appends the address-taken variables of a frame that hold pointers.
//
//go:linkname accStackObjects
func accStackObjects(frame *accStackFrame, list []accStackObject) []accStackObject {
	data := funcdata(findfunc(frame.PC), abi.FUNCDATA_StackObjects)
	if data == nil {
		return list
	}
	records := unsafe.Slice((*stackObjectRecord)(add(data, goarch.PtrSize)), *(*uintptr)(data))
	for i := range records {
		record := &records[i]
		base := frame.Varp
		if record.off >= 0 {
			base = frame.Argp
		}
		pointerBytes, mask := record.gcdata()
		list = append(list, accStackObject{base + uintptr(record.off), uintptr(record.size), pointerBytes, mask})
	}
	return list
}

// accDefers calls yield for each deferred call that a goroutine has linked, newest first.
//
//go:linkname accDefers
func accDefers(p unsafe.Pointer, yield func(sp uintptr, call func())) {
	for d := (*g)(p)._defer; d != nil; d = d.link {
		yield(d.sp, d.fn)
	}
}

// accOpenDefers appends the deferred calls that a frame keeps in itself, oldest first.
//
//go:linkname accOpenDefers
func accOpenDefers(frame *accStackFrame, list []func()) []func() {
	var p _panic
	if p.initOpenCodedDefers(findfunc(frame.PC), unsafe.Pointer(frame.Varp)) {
		for i := range uintptr(8) {
			if *p.deferBitsPtr&(1<<i) != 0 {
				list = append(list, *(*func())(add(p.slotsPtr, i*goarch.PtrSize)))
			}
		}
	}
	return list
}

// accDeferredArgument returns the pointer argument of a deferred call, if
// that calls AccRunGuard or, when coroutine is set, ends a coroutine.
//
//go:linkname accDeferredArgument
func accDeferredArgument(call func(), coroutine bool) unsafe.Pointer {
	if call == nil {
		return nil
	}
	want := abi.FuncPCABIInternal(AccRunGuard)
	if coroutine {
		want = abi.FuncPCABIInternal(coroexit)
	}
	closure := *(**struct {
		code     uintptr
		argument unsafe.Pointer
	})(unsafe.Pointer(&call))
	f := findfunc(closure.code)
	if wrapped := funcdata(f, abi.FUNCDATA_WrapInfo); wrapped == nil || f.datap.textAddr(*(*uint32)(wrapped)) != want {
		return nil
	}
	return closure.argument
}

// accPanics appends the panics of a goroutine, newest first.
//
//go:linkname accPanics
func accPanics(gp unsafe.Pointer, list []accPanic) []accPanic {
	for p := (*g)(gp)._panic; p != nil; p = p.link {
		list = append(list, accPanic{p.arg, p.recovered, p.goexit, uintptr(p.startSP), uintptr(p.sp)})
	}
	return list
}
