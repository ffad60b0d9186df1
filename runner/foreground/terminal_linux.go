package foreground

import (
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner/process"
)

// A terminal is lent to the program only once it asks, by being stopped for
// using it. Until then it stays with the rest of our pipeline, such as a pager.
type terminal struct {
	borrower int // a process group, or 0
}

// onSuspension answers the program's being stopped by job control.
func (t *terminal) onSuspension(p *process.Process, cause syscall.Signal) {
	switch cause {
	case unix.SIGTTIN, unix.SIGTTOU:
		if passTerminal(unix.Getpgrp(), p.Pid()) {
			t.borrower = p.Pid()
			p.SignalGroup(unix.SIGCONT)
		} else {
			_ = unix.Kill(0, cause) // we are in the background too; SIGCONT will be relayed
		}
	case unix.SIGTSTP:
		if t.takeBack() {
			// The key reached the program alone, but the shell waits for our whole
			// group, so send it round. Ignoring it spares the program a second one.
			withAction(cause, ignore, func() { _ = unix.Kill(0, cause) })
		}
		withAction(cause, byDefault, func() { raise(cause) })
		// Either we have been continued, or no shell looks on and we never stopped.
		p.SignalGroup(unix.SIGCONT)
	}
}

func (t *terminal) takeBack() bool {
	borrower := t.borrower
	t.borrower = 0
	return borrower != 0 && passTerminal(borrower, unix.Getpgrp())
}

// passTerminal moves the foreground between groups, if the first one has it.
func passTerminal(from, to int) bool {
	tty, err := unix.Open("/dev/tty", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(tty) }()
	if holder, err := unix.IoctlGetUint32(tty, unix.TIOCGPGRP); err != nil || int(holder) != from {
		return false
	}
	// From the background, this is allowed only with SIGTTOU blocked.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var blocked, before unix.Sigset_t
	blocked.Val[0] = 1 << (unix.SIGTTOU - 1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &before)
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) }()
	return unix.IoctlSetPointerInt(tty, unix.TIOCSPGRP, to) == nil
}
