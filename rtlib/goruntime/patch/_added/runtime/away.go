package runtime

// Running away from home.
//
// Package syscall hands each call that depends on the host to AccCall. Code that
// goes round package syscall, C and assembly, meets a seccomp filter, whose trap
// ends up in the same place. Only the runtime's own calls stay here regardless.
//
// All of it must work without a P, and the trap even without a g.

import (
	"internal/abi"
	"internal/runtime/atomic"
	"internal/runtime/syscall/linux"
	"unsafe"
)

// AccAway is set while the program's system calls go to its deputy.
var AccAway bool

// accMailbox is set from the start in such a process.
var accMailbox *AccMailbox

const accENOSYS = 38

// accPrepareMove runs before there is a second thread, which might have SIGSYS blocked.
func accPrepareMove() {
	if accReturnEnv = accTakeEnv("ACC_RETURN"); accReturnEnv != "" {
		accSignals.holding.Store(true)
	}
	if accTakeEnv(AccAwayEnv) == "" {
		return
	}
	const mapShared = 1
	memory, errno := mmap(nil, unsafe.Sizeof(*accMailbox), _PROT_READ|_PROT_WRITE, mapShared, AccMailboxFD, 0)
	if errno != 0 {
		throw("cannot map the relay's mailbox")
	}
	closefd(AccMailboxFD)
	accMailbox = (*AccMailbox)(memory)
	sigdelset(&sigset_all, _SIGSYS)
	sigdelset(&sigsetAllExiting, _SIGSYS)
	accFilterError = accInstallFilter()
}

var (
	accReturnEnv   string
	accFilterError uintptr
)

//go:linkname accMoveState
func accMoveState() (away bool, filterError uintptr, returnEnv string) {
	return accMailbox != nil, accFilterError, accReturnEnv
}

//go:linkname accPoller
func accPoller() int {
	netpollGenericInit()
	return int(epfd)
}

//go:linkname accBeginForwarding
func accBeginForwarding() { AccAway = true }

// AccGoesHome reports whether a program that is away must use AccCall.
//
//go:nosplit
func AccGoesHome(call, a4 uintptr) bool { return !getg().acc.exempt && !accIsLocal(call, a4) }

// AccCall has the relay see to a system call.
//
//go:nosplit
func AccCall(call, a1, a2, a3, a4, a5, a6 uintptr) (result, errno uintptr) {
	slot := accTakeSlot(call)
	a := &slot.Args
	slot.Caller, a[0], a[1], a[2], a[3], a[4], a[5] = uintptr(unsafe.Pointer(getg())), a1, a2, a3, a4, a5, a6
	answer := accPost(slot)
	if answer < 0 && answer > -4096 {
		return ^uintptr(0), uintptr(-answer)
	}
	return uintptr(answer), 0
}

//go:nosplit
func accIsLocal(call, a4 uintptr) bool {
	return call < AccCalls && accMailbox.Local[call/64]&(1<<(call%64)) != 0 || call == accSysMmap && a4&_MAP_ANON != 0
}

//go:nosplit
func accTakeSlot(call uintptr) *AccSlot {
	for i := uint(0); ; i++ {
		slot := &accMailbox.Slots[i%uint(len(accMailbox.Slots))]
		if atomic.Load(&slot.State) == AccSlotFree && atomic.Cas(&slot.State, AccSlotFree, AccSlotTaken) {
			slot.Call, slot.Caller = call, 0
			return slot
		}
	}
}

// accPost returns the result of the call in a slot, and frees that.
//
//go:nosplit
func accPost(slot *AccSlot) (result int64) {
	for again := true; again; {
		accRing(slot)
		result, again = slot.Result, slot.Result == AccCallAndReport
		if again || result == AccCallItYourself {
			result = accCallHere(slot)
			slot.Call, slot.Args[0] = AccReportCall, uintptr(result)
			atomic.Store(&slot.State, AccSlotTaken)
		}
	}
	atomic.Store(&slot.State, AccSlotFree)
	return result
}

//go:nosplit
func accCallHere(slot *AccSlot) int64 {
	a := &slot.Args
	result, _, errno := linux.Syscall6(slot.Call, a[0], a[1], a[2], a[3], a[4], a[5])
	if errno != 0 {
		return -int64(errno)
	}
	return int64(result)
}

// accRing waits until the relay has seen to a slot.
//
//go:nosplit
func accRing(slot *AccSlot) {
	const futexWait, exitRunnerFailed = 0, 125
	number := uint32((uintptr(unsafe.Pointer(slot)) - uintptr(unsafe.Pointer(&accMailbox.Slots))) / unsafe.Sizeof(*slot))
	for n := int32(-_EINTR); n != 4; n = write1(AccBellFD, noescape(unsafe.Pointer(&number)), 4) {
		if n != -_EINTR {
			exit(exitRunnerFailed)
		}
	}
	// The clock needs a g, which only a call with a caller is sure to have.
	if slot.Caller != 0 {
		for until := nanotime1() + accMailbox.Spin; atomic.Load(&slot.State) != AccSlotDone && nanotime1() < until; {
			osyield()
		}
	}
	atomic.Cas(&slot.State, AccSlotTaken, AccSlotAsleep)
	for atomic.Load(&slot.State) != AccSlotDone {
		futex(unsafe.Pointer(&slot.State), futexWait, AccSlotAsleep, nil, nil, 0)
	}
}

// AccAskRelay makes a request or a call, whichever goroutine it is on.
//
//go:linkname AccAskRelay
//go:nosplit
func AccAskRelay(call, a1, a2, a3 uintptr) int64 {
	slot := accTakeSlot(call)
	slot.Args = [6]uintptr{a1, a2, a3}
	return accPost(slot)
}

// accWriteText writes what the runtime prints.
//
//go:nosplit
func accWriteText(fd uintptr, data unsafe.Pointer, n int32) {
	if AccAway {
		AccAskRelay(accSysWrite, fd, uintptr(data), uintptr(n))
	} else {
		write(fd, data, n)
	}
}

// accWatchAtHome takes the place of epoll_ctl. What a restore registers was registered before.
func accWatchAtHome(fd uintptr, event *linux.EpollEvent) (errno uintptr) {
	return uintptr(-AccAskRelay(AccWatchCall, fd, *(*uintptr)(unsafe.Pointer(&event.Data)), uintptr(bool2int(!AccAway))))
}

// accTrapped carries out the call that the filter has stopped, if it has.
//
//go:nosplit
//go:nowritebarrierrec
func accTrapped(signal uint32, info *siginfo, context unsafe.Pointer) bool {
	const bySeccomp = 1
	if signal != _SIGSYS || accMailbox == nil || info.si_code != bySeccomp {
		return false
	}
	slot := accTakeSlot(0)
	result := accReadCall((*ucontext)(context), slot)
	switch {
	case slot.Call == accSysSigprocmask:
		*result = accSetMask((*uint64)(unsafe.Pointer(&(*ucontext)(context).uc_sigmask)), &slot.Args)
	case accIsAgents(&sigctxt{info, context}):
		*result = accCallHere(slot)
	case !AccAway:
		// A descriptor that C opened here now would be taken for one at home later.
		*result = -accENOSYS
	default:
		*result = accPost(slot)
		return true
	}
	atomic.Store(&slot.State, AccSlotFree)
	return true
}

// accIsAgents reports whether a trapped call is acc's own, as from syscall.Getpid.
//
//go:nosplit
func accIsAgents(c *sigctxt) bool {
	if pc := c.sigpc(); pc < firstmoduledata.text || pc >= firstmoduledata.etext {
		return false
	}
	gp := getg()
	return !AccAway || gp != nil && gp.acc.exempt
}

// accSetMask is rt_sigprocmask for C, which must not block SIGSYS: the kernel
// would end the process at the next trap.
//
//go:nosplit
func accSetMask(mask *uint64, args *[6]uintptr) int64 {
	const einval = 22
	old := *mask
	if set := *(**uint64)(unsafe.Pointer(&args[1])); set != nil {
		switch int32(args[0]) {
		case _SIG_BLOCK:
			*mask |= *set
		case _SIG_UNBLOCK:
			*mask &^= *set
		case _SIG_SETMASK:
			*mask = *set
		default:
			return -einval
		}
		*mask &^= 1 << (_SIGSYS - 1)
	}
	if before := *(**uint64)(unsafe.Pointer(&args[2])); before != nil {
		*before = old
	}
	return 0
}

// An accFilter is a program in classic BPF.
type accFilter []struct {
	code            uint16
	ifTrue, ifFalse uint8
	operand         uint32
}

const (
	accLoad, accReturn                    = 0x20, 0x06
	accIfEqual, accIfAbove, accIfAnyBitOf = 0x15, 0x25, 0x45

	accAllow, accTrap, accFail = 0x7fff0000, 0x30000, 0x50000

	// Offsets in struct seccomp_data.
	accCallAt, accAddressAt, accArgsAt = 0, 8, 16
)

func (f *accFilter) add(code uint16, operand uint32, ifTrue, ifFalse uint8) {
	*f = append(*f, accFilter{{code, ifTrue, ifFalse, operand}}...)
}

func (f *accFilter) allowWithFlag(call, argument, flag uint32) {
	f.add(accLoad, accCallAt, 0, 0)
	f.add(accIfEqual, call, 0, 3)
	f.add(accLoad, accArgsAt+8*argument, 0, 0)
	f.add(accIfAnyBitOf, flag, 0, 1)
	f.add(accReturn, accAllow, 0, 0)
}

func (f *accFilter) allowFunction(entry uintptr) {
	end := entry
	for findfunc(end).entry() == entry {
		end += 4
	}
	f.add(accLoad, accAddressAt+4, 0, 0)
	f.add(accIfEqual, uint32(entry>>32), 0, 4)
	f.add(accLoad, accAddressAt, 0, 0)
	f.add(accIfAbove, uint32(entry), 0, 2)
	f.add(accIfAbove, uint32(end), 1, 0)
	f.add(accReturn, accAllow, 0, 0)
}

func accInstallFilter() (errno uintptr) {
	const sysClone3, noNewPrivileges, setFilter, allThreadsAndNoMitigation = 435, 38, 1, 1 | 4
	// The kernel remembers the verdicts that depend on the number alone, so those come first.
	var f accFilter
	f.add(accLoad, accCallAt, 0, 0)
	for call := range uintptr(AccCalls) {
		if call != accSysSigprocmask && accIsLocal(call, 0) {
			f.add(accIfEqual, uint32(call), 0, 1)
			f.add(accReturn, accAllow, 0, 0)
		}
	}
	// Its flags are out of a filter's sight. C libraries fall back on clone.
	f.add(accIfEqual, sysClone3, 0, 1)
	f.add(accReturn, accFail|accENOSYS, 0, 0)
	f.allowWithFlag(accSysClone, 0, _CLONE_THREAD)
	f.allowWithFlag(accSysMmap, 3, _MAP_ANON)
	for _, entry := range [...]uintptr{
		accSyscallEntry(), abi.FuncPCABI0(read), abi.FuncPCABI0(write1), abi.FuncPCABI0(open), abi.FuncPCABI0(closefd),
		abi.FuncPCABI0(getpid), abi.FuncPCABI0(tgkill), abi.FuncPCABI0(raise), abi.FuncPCABI0(raiseproc),
		abi.FuncPCABI0(rtsigprocmask), abi.FuncPCABI0(sched_getaffinity),
	} {
		f.allowFunction(entry)
	}
	f.add(accReturn, accTrap, 0, 0)

	program := struct {
		length uint16
		first  unsafe.Pointer
	}{uint16(len(f)), unsafe.Pointer(&f[0])}
	if _, _, errno = linux.Syscall6(accSysPrctl, noNewPrivileges, 1, 0, 0, 0, 0); errno == 0 {
		_, _, errno = linux.Syscall6(accSysSeccomp, setFilter, allThreadsAndNoMitigation, uintptr(unsafe.Pointer(&program)), 0, 0, 0)
	}
	KeepAlive(f)
	return errno
}
