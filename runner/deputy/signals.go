//go:build linux

package deputy

import (
	"iter"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/control"
)

// A signalSet has 1<<(n-1) for signal n.
type signalSet = uint64

func eachSignal(set signalSet) iter.Seq[syscall.Signal] {
	return func(yield func(syscall.Signal) bool) {
		for n := syscall.Signal(1); n <= 64; n++ {
			if set&(1<<(n-1)) != 0 && !yield(n) {
				return
			}
		}
	}
}

// interruptSignal ends a call that waits. Neither Go nor the C libraries use it.
const interruptSignal = syscall.Signal(61)

func allowInterrupts() {
	const restart = 0x10000000
	action := control.SwapAction(interruptSignal, nil)
	action.Flags &^= restart
	control.SwapAction(interruptSignal, action)
}

// A signalQueue passes the deputy's signals on, and keeps them while the program cannot take any.
type signalQueue struct {
	caught  chan os.Signal
	mu      sync.Mutex
	kept    signalSet
	deliver func(signalSet) // nil while they are kept
}

// passable returns those of a set that the deputy passes on.
func passable(set signalSet) (list []os.Signal) {
	for n := range eachSignal(set) {
		switch n {
		case unix.SIGKILL, unix.SIGSTOP, unix.SIGURG, unix.SIGPROF, 32, 33, 34, interruptSignal: // nobody's, Go's or the C library's
		case unix.SIGTTIN, unix.SIGTTOU: // the call that caused one would be tried for ever
		default:
			list = append(list, n)
		}
	}
	return list
}

func catchSignals(kept signalSet) *signalQueue {
	all := passable(^signalSet(0))
	q := &signalQueue{kept: kept, caught: make(chan os.Signal, len(all))}
	signal.Notify(q.caught, all...)
	if _, ended := children(); ended {
		q.kept |= 1 << (unix.SIGCHLD - 1) // it may have come during the exec
	}
	go func() {
		for n := range q.caught {
			q.add(1 << (n.(syscall.Signal) - 1))
		}
	}()
	return q
}

// ignore lasts until restore. It leaves out SIGCHLD, or children that end meanwhile could not be waited for.
func (q *signalQueue) ignore(set signalSet) (restore func()) {
	list := passable(set &^ (1 << (unix.SIGCHLD - 1)))
	if len(list) == 0 {
		return func() {} // an empty list would stand for all
	}
	signal.Ignore(list...)
	return func() { signal.Notify(q.caught, list...) }
}

// children reports whether this process has any, and whether one is waiting to be waited for.
func children() (some, ended bool) {
	var info unix.Siginfo
	err := unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, nil)
	return err != unix.ECHILD, info.Signo != 0
}

func (q *signalQueue) add(set signalSet) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.kept |= set
	q.flush()
}

// deliverTo says where signals go from now on. The function must not block.
func (q *signalQueue) deliverTo(deliver func(signalSet)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.deliver = deliver
	q.flush()
}

func (q *signalQueue) flush() {
	if q.deliver != nil && q.kept != 0 {
		q.deliver(q.kept)
		q.kept = 0
	}
}

func (q *signalQueue) waiting() signalSet {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.kept
}
