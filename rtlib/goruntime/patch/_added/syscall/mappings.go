package syscall

import "runtime"

// accNoteCall keeps track of the program's own memory mappings, and of whether it tunes its threads.
//
//go:nosplit
//go:norace
func accNoteCall(trap, a1, a2, a3, a4, result uintptr, err Errno) {
	switch {
	case err != 0:
	case trap == SYS_MMAP || trap == SYS_MUNMAP || trap == SYS_MPROTECT || trap == SYS_MREMAP:
		accNoteMapping(trap, a1, a2, a3, a4, result)
	case trap == SYS_SCHED_SETAFFINITY || trap == SYS_SETPRIORITY:
		runtime.AccTunedThreads = true
	}
}

//go:nosplit
//go:norace
func accNoteRawCall(trap, a1, a2, a3, a4, result uintptr, err Errno) {
	if runtime.AccProgramCalls() {
		accNoteCall(trap, a1, a2, a3, a4, result, err)
	}
}

//go:noinline
func accNoteMapping(trap, a1, a2, a3, a4, result uintptr) {
	switch trap {
	case SYS_MMAP:
		runtime.AccNoteMap(result, a2, a3, a4)
	case SYS_MUNMAP:
		runtime.AccNoteUnmap(a1, a2)
	case SYS_MPROTECT:
		runtime.AccNoteProtect(a1, a2, a3)
	case SYS_MREMAP:
		protection, flags := runtime.AccNoteUnmap(a1, a2)
		runtime.AccNoteMap(result, a3, protection, flags)
	}
}
