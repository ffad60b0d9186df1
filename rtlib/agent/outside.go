//go:build linux

package agent

import (
	"errors"
	"strconv"
	"syscall"
	"unsafe"

	"github.com/acc/acc/rtlib/control"
	rt "github.com/acc/acc/rtlib/goruntime"
)

// An origin is how the process stood, outside Go, before the program began.
// What differs at a save is the program's doing, and is carried over or refused.
type origin struct {
	limits   [resourceCount]syscall.Rlimit
	adopted  [resourceCount]bool // the limits that a restore has set
	root     [2]uint64
	standing standing
	tuning   tuning
	callsC   bool
	cData    []cData
}

// outside is what is carried over.
type outside struct {
	limits                  []resourceLimit
	timers                  intervalTimers
	allThreads, firstThread *tuning
	c                       cChanges
}

type resourceLimit struct {
	resource int
	syscall.Rlimit
}

// intervalTimers are the real, the virtual and the profiling one.
type intervalTimers [3]struct{ interval, left syscall.Timeval }

func swapTimers(timers intervalTimers) (old intervalTimers) {
	for which := range timers {
		_, _, _ = syscall.RawSyscall(syscall.SYS_SETITIMER, uintptr(which), uintptr(unsafe.Pointer(&timers[which])), uintptr(unsafe.Pointer(&old[which])))
	}
	return old
}

const resourceCount = 16

func readOrigin() *origin {
	o := &origin{root: rootDirectory(), standing: readStanding(syscall.Gettid()), tuning: readTuning(0), callsC: callsC()}
	for resource := range o.limits {
		o.limits[resource] = readLimit(resource)
	}
	if o.callsC {
		o.cData = findCData()
	}
	return o
}

func readLimit(resource int) (limit syscall.Rlimit) {
	_, _, _ = syscall.RawSyscall6(syscall.SYS_PRLIMIT64, 0, uintptr(resource), 0, uintptr(unsafe.Pointer(&limit)), 0, 0)
	return limit
}

// rootDirectory returns its device and inode, or zeros if it cannot be opened.
func rootDirectory() [2]uint64 {
	root := openRaw("/")
	defer root.close()
	var stat syscall.Stat_t
	_, _, _ = syscall.RawSyscall(syscall.SYS_FSTAT, uintptr(root), uintptr(unsafe.Pointer(&stat)), 0)
	return [2]uint64{stat.Dev, stat.Ino}
}

// readChanges adds to a save what the program has changed outside Go.
func (o *origin) readChanges(s *saving, stopped []goroutine) (err error) {
	if root := rootDirectory(); root != o.root && root[1] != 0 {
		return errors.New("the program has changed its root directory, which a new process would not have")
	}
	if readFile("/proc/self/timers") != "" {
		return errors.New("the program has a timer that timer_create made")
	}
	out := &s.snapshot.outside
	for resource, first := range o.limits {
		if limit := readLimit(resource); limit != first || o.adopted[resource] {
			out.limits = append(out.limits, resourceLimit{resource, limit})
		}
	}
	for which := range out.timers {
		_, _, _ = syscall.RawSyscall(syscall.SYS_GETITIMER, uintptr(which), uintptr(unsafe.Pointer(&out.timers[which])), 0)
	}
	if o.callsC {
		space := readAddressSpace()
		s.ownedByC = func(address uintptr) bool { return space.wouldLose(address) && !rt.OwnedByGo(address) }
		if out.c, err = readCChanges(o.cData, space); err != nil {
			return err
		}
	}
	return o.readThreads(s.snapshot, stopped)
}

// adopt makes the saved changes in this process. Its handlers of signals must be in place.
func (o *origin) adopt(s *snapshot, returning bool) error {
	for _, limit := range s.outside.limits {
		if o.adopted[limit.resource] = true; returning && !control.LimitFollows(limit.resource) {
			continue // the deputy has kept it up to date
		}
		_, _, errno := syscall.RawSyscall6(syscall.SYS_PRLIMIT64, 0, uintptr(limit.resource), uintptr(unsafe.Pointer(&limit.Rlimit)), 0, 0, 0)
		if errno != 0 {
			return errors.New("the program has set resource limit " + strconv.Itoa(limit.resource) + " to " + strconv.FormatUint(limit.Max, 10) +
				", which is above the hard limit here; raise that with ulimit -H")
		}
	}
	swapTimers(s.outside.timers)
	if err := o.tuneThreads(s); err != nil {
		return err
	}
	return s.outside.c.apply()
}
