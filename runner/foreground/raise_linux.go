package foreground

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Die ends this process by the signal that killed the program, which a shell
// tells from an exit status. It returns only if the signal cannot do that.
func Die(signal syscall.Signal) {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) // the core that matters is the program's
	withAction(signal, byDefault, func() { raise(signal) })
}

// raise signals this very thread, so the effect comes before it returns.
func raise(signal syscall.Signal) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), signal)
}

// An action is the kernel's struct sigaction, with room to spare. The handler
// comes first, and the rest is only ever zero or put back as it was.
type action [8]uintptr

var byDefault, ignore = action{0}, action{1}

// withAction sets Go's handler aside during f, which os/signal cannot do.
func withAction(signal syscall.Signal, during action, f func()) {
	before := swapAction(signal, during)
	defer swapAction(signal, before)
	f()
}

func swapAction(signal syscall.Signal, next action) (previous action) {
	const maskSize = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(signal),
		uintptr(unsafe.Pointer(&next)), uintptr(unsafe.Pointer(&previous)), maskSize, 0, 0)
	return previous
}
