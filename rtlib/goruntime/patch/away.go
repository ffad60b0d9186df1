package patch

// awayEdits send the system calls of a program that is away from home to its deputy.
var awayEdits = []edit{
	{"runtime", "main", "mainStarted = true", "accPrepareMove(); $", forMoving},
	{"runtime", "sigtrampgo", "sigfwdgo(sig, info, ctx)", "accTrapped(sig, info, ctx) || $", forMoving},
	{"runtime", "sighandler", "c := &sigctxt{info, ctxt}", "$; if accHoldsSignal(sig, c) { return }", forMoving},
	{"runtime", "writeErrData", "write(2, unsafe.Pointer(data), n)", "accWriteText(2, unsafe.Pointer(data), n)", forMoving},
	{"runtime", "writeErrData", "write(fd, unsafe.Pointer(data), n)", "accWriteText(fd, unsafe.Pointer(data), n)", forMoving},
	{"runtime", "netpollopen", "*(*taggedPointer)(unsafe.Pointer(&ev.Data)) = tp",
		"$; if accMailbox != nil { return accWatchAtHome(fd, &ev) }", forMoving},
	{"runtime", "netpollclose", "var ev linux.EpollEvent",
		"if accMailbox != nil { AccAskRelay(AccUnwatchCall, fd, 0, 0); return 0 }; $", forMoving},

	{"syscall", "RawSyscall6", "r1, r2, errno = linux.Syscall6(trap, a1, a2, a3, a4, a5, a6)",
		"if runtime.AccAway && runtime.AccGoesHome(trap, a4) { r1, errno = runtime.AccCall(trap, a1, a2, a3, a4, a5, a6) } else { $ }", forMoving},
	{"syscall", "AllThreadsSyscall", "cgo_libc_setegid != nil", "runtime.AccAway || $", forMoving},
	{"syscall", "AllThreadsSyscall6", "cgo_libc_setegid != nil", "runtime.AccAway || $", forMoving},
	// Pinned, it cannot begin on one host and end on another.
	{"syscall", "forkExec", "acquireForkLock()",
		"defer runtime.AccEndExempt(runtime.AccExempt()); accTied = accTied || sys.Pdeathsig != 0; " +
			"if runtime.AccAway { return accSpawn(argv0, argv, attr, sys) }; $", forMoving},
	// The caller has just used the other calls of pidfds, which are all younger.
	{"syscall", "os_checkClonePidfd", "pidfd := int32(-1)", "if runtime.AccAway { return nil }; $", forMoving},
}

// NeedsOptimising reports whether a standard package must be compiled without -N
// and -l. What acc adds to a system call has to fit a stack that cannot grow.
func NeedsOptimising(path string) bool { return path == "syscall" }
