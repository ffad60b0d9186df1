//go:build linux

package agent

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// Linux keeps some attributes for each thread. A Go program can rely on those of
// a thread that it has locked, of the first thread, and of all threads together.

// A tuning is what a restore carries over of them.
type tuning struct {
	cpus     [16]uint64 // none, if they are not to be set
	priority uintptr    // 20 less the nice value; 0 if it is not to be set
}

func readTuning(thread int) (t tuning) {
	_, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_GETAFFINITY, uintptr(thread), unsafe.Sizeof(t.cpus), uintptr(unsafe.Pointer(&t.cpus)))
	if priority, _, errno := syscall.RawSyscall(syscall.SYS_GETPRIORITY, syscall.PRIO_PROCESS, uintptr(thread), 0); errno == 0 {
		t.priority = priority
	}
	return t
}

// since returns the parts of t that differ from first, or nil.
func (t tuning) since(first tuning) *tuning {
	if t == first {
		return nil
	}
	if t.cpus == first.cpus {
		clear(t.cpus[:])
	}
	if t.priority == first.priority {
		t.priority = 0
	}
	return &t
}

// check refuses CPUs that this process was not given.
func (t *tuning) check(given tuning) error {
	for i := 0; t != nil && i < len(t.cpus); i++ {
		if t.cpus[i]&^given.cpus[i] != 0 {
			return errors.New("the program has bound a thread to a CPU that it may not use here; restore it where it may")
		}
	}
	return nil
}

// apply may fail to raise a priority, which only makes the program slower.
func (t *tuning) apply(thread int) {
	if t == nil {
		return
	}
	if t.cpus != (tuning{}).cpus {
		_, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_SETAFFINITY, uintptr(thread), unsafe.Sizeof(t.cpus), uintptr(unsafe.Pointer(&t.cpus)))
	}
	if t.priority != 0 {
		_, _, _ = syscall.RawSyscall(syscall.SYS_SETPRIORITY, syscall.PRIO_PROCESS, uintptr(thread), 20-t.priority)
	}
	*rt.TunedThreads() = true
}

func (t *tuning) applyHere() { t.apply(0) }

// A standing is what a restore cannot carry over, in the order of standingParts. A part is "" if it cannot be read.
type standing [len(standingParts)]string

var standingParts = [...]struct{ key, what string }{
	{"Uid", "user"}, {"Gid", "group"}, {"Groups", "groups"},
	{"CapPrm", "capabilities"}, {"CapEff", "capabilities"}, {"CapBnd", "capabilities"},
	{"NoNewPrivs", "no_new_privs flag"}, {"Seccomp_filters", "seccomp filters"}, {signalMask, "signal mask"},
	{"ns/mnt", "mount namespace"}, {"ns/net", "network namespace"}, {"ns/uts", "UTS namespace"}, {"ns/ipc", "IPC namespace"},
	{"ns/pid_for_children", "PID namespace"}, {"ns/cgroup", "cgroup namespace"},
}

const signalMask = "SigBlk"

func readStanding(thread int) (s standing) {
	folder := "/proc/self/task/" + strconv.Itoa(thread) + "/"
	status := readFile(folder + "status")
	for i, part := range standingParts {
		if strings.HasPrefix(part.key, "ns/") {
			s[i] = readLink(folder + part.key)
		} else if _, rest, found := strings.Cut(status, "\n"+part.key+":"); found {
			s[i], _, _ = strings.Cut(rest, "\n")
		}
	}
	return s
}

// checkStanding looks at the signal mask only of a locked thread, since the runtime changes the others'.
func (o *origin) checkStanding(thread int, locked bool) error {
	for i, now := range readStanding(thread) {
		if part := standingParts[i]; now != o.standing[i] && now != "" && o.standing[i] != "" && (locked || part.key != signalMask) {
			return errors.New("the program has changed its " + part.what + ", which a new process would not have")
		}
	}
	return nil
}

// readThreads fills in the tunings of s, whose goroutines are those stopped.
func (o *origin) readThreads(s *snapshot, stopped []goroutine) error {
	threads, first := rt.Threads(), syscall.Getpid()
	// Somebody else's taskset or renice is not for the program to take with it.
	tuned := *rt.TunedThreads()
	if common := readTuning(first); tuned && !slices.ContainsFunc(threads, func(thread int) bool { return readTuning(thread) != common }) {
		s.outside.allThreads, tuned = common.since(o.tuning), false
	} else if tuned {
		s.outside.firstThread = common.since(o.tuning)
	}
	for i := range stopped {
		g := &stopped[i]
		if g.Locked == 0 {
			continue
		}
		if err := o.checkStanding(g.Thread, true); err != nil {
			return err
		}
		if tuned {
			s.goroutines[i].tuning = readTuning(g.Thread).since(o.tuning)
		}
		if g.Thread == first {
			s.outside.firstThread = nil
		}
	}
	return cmp.Or(o.checkStanding(first, false), o.checkStanding(syscall.Gettid(), false))
}

func (o *origin) tuneThreads(s *snapshot) error {
	err := cmp.Or(s.outside.allThreads.check(o.tuning), s.outside.firstThread.check(o.tuning))
	for i := range s.goroutines {
		err = cmp.Or(err, s.goroutines[i].tuning.check(o.tuning))
	}
	if err != nil {
		return err
	}
	for _, thread := range rt.Threads() {
		s.outside.allThreads.apply(thread)
	}
	s.outside.firstThread.apply(syscall.Getpid())
	return nil
}
