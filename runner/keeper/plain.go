package keeper

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/spool"
)

// runPlain runs a program that accbuild did not build.
func (r *run) runPlain() runner.Report {
	pid, err := r.startPlain()
	if err != nil {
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

func (r *run) startPlain() (pid int, err error) {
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
		Sys:   &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	})
	switch {
	case err != nil:
		return 0, fmt.Errorf("cannot start %s in %s: %w", r.task.Args[0], r.task.Dir, err)
	case inPlace && !spool.Unchanged(program):
		return 0, fmt.Errorf("%s was replaced just as it started: retry the job", path)
	}
	return pid, nil
}
