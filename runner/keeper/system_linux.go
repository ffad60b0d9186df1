package keeper

import (
	"syscall"

	"golang.org/x/sys/unix"
)

func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

func makePipe(ends *[2]int) error { return unix.Pipe2(ends[:], unix.O_CLOEXEC) }

// tiedToKeeper describes a child that dies with the keeper.
func tiedToKeeper(pidfd *int) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL, PidFD: pidfd}
}
