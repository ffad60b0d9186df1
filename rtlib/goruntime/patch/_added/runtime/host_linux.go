package runtime

import (
	"internal/abi"
	"internal/runtime/syscall/linux"
	"unsafe"
)

// accPoll reports whether fd can be read, waiting until the timeout if there is one.
//
//go:nosplit
func accPoll(fd int32, timeout *timespec) bool {
	const pollIn = 1
	request := struct {
		fd             int32
		events, result int16
	}{fd: fd, events: pollIn}
	n, _, errno := linux.Syscall6(accSysPpoll, uintptr(unsafe.Pointer(&request)), 1, uintptr(unsafe.Pointer(timeout)), 0, 0, 0)
	return errno == 0 && n == 1
}

//go:nosplit
func accCPUTime(clock uintptr) int64 {
	var ts timespec
	linux.Syscall6(accSysClockGettime, clock, uintptr(unsafe.Pointer(&ts)), 0, 0, 0, 0)
	return ts.tv_sec*1e9 + ts.tv_nsec
}

// accInterrupt makes the system call of gp fail with EINTR.
//
//go:linkname accInterrupt
func accInterrupt(p unsafe.Pointer) {
	if AccAway {
		AccAskRelay(AccInterruptCall, uintptr(p), 0, 0)
		return
	}
	mp := (*g)(p).m
	if mp == nil {
		return
	}
	accHost.interrupted = true
	var action sigactiont
	setsig(accInterruptSignal, abi.FuncPCABIInternal(sighandler))
	sigaction(accInterruptSignal, nil, &action)
	action.sa_flags &^= _SA_RESTART
	sigaction(accInterruptSignal, &action, nil)
	signalM(mp, accInterruptSignal)
}

// accOwnDescriptors returns the descriptors that the runtime keeps open.
//
//go:linkname accOwnDescriptors
func accOwnDescriptors() []int {
	var own []int
	if netpollinited() {
		own = append(own, int(epfd), int(netpollEventFd))
	}
	if cgroupOK {
		files := (*struct{ version, quota, period int })(unsafe.Pointer(&cgroupCPU))
		own = append(own, files.quota)
		if files.period > 0 {
			own = append(own, files.period)
		}
	}
	return own
}
