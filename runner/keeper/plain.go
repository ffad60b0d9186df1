package keeper

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/spool"
)

// runPlain runs a program that accbuild did not build.
func (r *run) runPlain() runner.Report {
	pidfd := -1
	pid, err := r.startPlain(&pidfd)
	if awaitBriefly(pidfd); err != nil {
		return runner.Failed(err)
	}
	for {
		var status syscall.WaitStatus
		switch ended, err := syscall.Wait4(-1, &status, 0, nil); { // orphans too
		case ended == pid:
			return runner.Exited(status)
		case err != nil && err != syscall.EINTR:
			return runner.Failed(os.NewSyscallError("wait4", err))
		}
	}
}

// awaitBriefly waits in the poller for a process that ends soon, and closes its
// descriptor. During a wait in a system call, Go's runtime would wake every 20 µs.
func awaitBriefly(pidfd int) {
	if pidfd < 0 { // the kernel is old, or there is no process
		return
	}
	_ = syscall.SetNonblock(pidfd, true)
	file := os.NewFile(uintptr(pidfd), "pidfd")
	defer func() { _ = file.Close() }()
	if raw, err := file.SyscallConn(); err == nil && file.SetReadDeadline(time.Now().Add(20*time.Millisecond)) == nil {
		_ = raw.Read(func(uintptr) bool {
			ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, 0)
			return ready > 0
		})
	}
}

func (r *run) startPlain(pidfd *int) (pid int, err error) {
	r.state.Lock() // so that a signal for the job cannot come too early
	defer r.state.Unlock()
	if r.verdict != nil {
		return 0, errors.New(r.verdict.Reason)
	}
	program := r.task.Program
	path, inPlace := r.spool.Path(program), spool.Unchanged(program)
	if inPlace {
		path = string(program.Original)
	}
	pid, err = syscall.ForkExec(path, queue.Convert[string](r.task.Args), &syscall.ProcAttr{
		Dir:   string(r.task.Dir),
		Env:   r.environment(),
		Files: []uintptr{r.null.Fd(), r.logs[0].writer.Fd(), r.logs[1].writer.Fd()},
		Sys:   tiedToKeeper(pidfd),
	})
	switch {
	case err != nil:
		return 0, fmt.Errorf("cannot start %s in %s: %w", r.task.Args[0], r.task.Dir, err)
	case inPlace && !spool.Unchanged(program):
		return 0, fmt.Errorf("%s was replaced just as it started: retry the job", path)
	}
	return pid, nil
}
