//go:build linux

package agent

import (
	"errors"
	"slices"
	"strconv"
	"syscall"
	"unsafe"

	"github.com/acc/acc/rtlib/away"
	"github.com/acc/acc/rtlib/control"
	rt "github.com/acc/acc/rtlib/goruntime"
	"github.com/acc/acc/rtlib/heap"
)

// A process that is away has its program's descriptors at home, and reaches them through the relay.
func isAway() bool {
	away, _, _ := rt.MoveState()
	return away
}

// handover returns what the deputy has left, if this process has taken its place.
func handover() (h control.Handover, returning bool) {
	_, _, text := rt.MoveState()
	return control.ParseHandover(text), text != ""
}

// meetRelay gives the relay what it needs of this process, which it could not take unasked.
func meetRelay() error {
	if _, errno, _ := rt.MoveState(); errno != 0 {
		return errors.New("this host does not allow the seccomp filter that a job needs away from home: " + syscall.Errno(errno).Error())
	}
	memory, err := openOwnMemory()
	if err == nil {
		err = syscall.Sendmsg(away.AccBellFD, []byte{0}, syscall.UnixRights(memory, rt.Poller()), nil, 0)
		_ = syscall.Close(memory) // nothing was written
	}
	if err != nil {
		return errors.New("cannot show the relay this process's memory: " + err.Error())
	}
	return nil
}

// watchAtHome is reopen for a process that is away. The descriptors are the very ones that were saved.
func watchAtHome(descriptors []heap.Descriptor) {
	for _, d := range descriptors {
		if d.Polled {
			*d.Poller = rt.OpenPoll(d.Number, d.State)
		}
	}
}

// arrive is the last step before a restored program runs.
func (l *link) arrive() {
	if isAway() {
		rt.BeginForwarding()
		tellRunning()
	}
	if h, returning := handover(); returning {
		all, _ := control.Descriptors() // without /proc there would have been no deputy
		for _, fd := range all {
			control.SetInheritable(fd, slices.Contains(h.Inheritable, fd))
		}
		if l.returning = false; h.Line != 0 {
			_ = syscall.Close(h.Line) // it has nothing more to carry
		}
		rt.RaiseSignals(h.Signals)
	}
}

func tellRunning() {
	if isAway() {
		rt.AskRelay(away.AccRunningCall, 0, 0, 0)
	}
}

// tellStopped returns once all that the program has done has reached home.
func tellStopped() {
	if isAway() {
		rt.AskRelay(away.AccStoppedCall, uintptr(rt.TakeSignals()), 0, 0)
	}
}

// become makes this process the deputy, and returns only if it cannot.
func (l *link) become(executable string) error {
	all, err := control.Descriptors()
	if err != nil {
		return err
	}
	runtimes := rt.OwnDescriptors()
	keep := slices.DeleteFunc(all, func(fd int) bool { return slices.Contains(runtimes, fd) })
	h, _ := handover()
	if !l.returning {
		h = control.Handover{Inheritable: slices.DeleteFunc(slices.Clone(keep), func(fd int) bool { return !control.Inheritable(fd) })}
	}
	taken := rt.TakeSignals()
	h.Signals |= taken
	defer swapTimers(swapTimers(intervalTimers{})) // they have gone with the program, and would outlast the exec
	err = control.Exec(executable, []string{"accrun", "deputy"}, []string{
		control.Env + "=" + strconv.Itoa(l.socket) + "," + strconv.Itoa(l.memoryFile),
		control.DeputyEnv + "=" + h.String(),
	}, keep)
	if !l.returning {
		rt.RaiseSignals(taken)
	}
	return err
}

// openOwnMemory makes a raw call, since any other would be announced to a runner that is not on this host.
func openOwnMemory() (int, error) {
	path := []byte("/proc/self/mem\x00")
	fd, _, errno := syscall.RawSyscall6(syscall.SYS_OPENAT, 0, uintptr(unsafe.Pointer(&path[0])), syscall.O_RDWR|syscall.O_CLOEXEC, 0, 0, 0)
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}
