//go:build linux

package agent

import (
	"slices"
	"strconv"
	"syscall"
	"unsafe"

	"github.com/acc/acc/rtlib/control"
	rt "github.com/acc/acc/rtlib/goruntime"
	"github.com/acc/acc/rtlib/heap"
	"github.com/acc/acc/rtlib/internal/bridge"
)

// restore replaces the state of this new process with the saved one, and sets it going.
func (a *agent) restore() {
	rt.StopWorld()
	a.raw = true
	receiver := &blockReceiver{link: &a.link}
	d := heap.NewDecoder(receiver, a.abandon)
	if a.meter.Restore == control.RestoreTranslated {
		d.Translate()
	}
	if version := d.Uint(); version != stateVersion {
		a.abandon("the saved state has version " + strconv.FormatUint(version, 10) + ", which this program cannot read")
	}
	var process rt.Process
	d.Bytes(heap.BytesOf(&process))
	if a.checkCPU(&process); d.Foreign() {
		a.checkArrival(d)
	}
	rt.AdoptIdentity(&process)
	var placed heap.Placement
	d.Bytes(heap.BytesOf(&placed))
	if !d.MoveAddresses(placed) || !readMappings(d) {
		a.send(control.Message{Kind: control.Retry})
		syscall.Exit(exitRunnerFailed)
	}
	d.Globals()
	s := (*snapshot)(d.Root())
	s.specials = append(s.specials, *(*[]rt.Special)(d.Root())...)
	if d.Foreign() {
		a.checkMappedCode()
		s.translateNames(d)
		receiver.skipRest()
	} else {
		d.Globals()
		s.specials = append(s.specials, *(*[]rt.Special)(d.Root())...)
		if _, err := receiver.Next(); err == nil {
			a.abandon("the saved state goes on after its end")
		}
	}
	d.Finish()
	rt.ClearMarks()

	// The monotonic clock goes on from where it stood.
	shift := rt.Now() - process.Now
	if base := d.Global(rt.ClockBase); base != 0 {
		*rt.At[int64](base) += shift
	}
	*rt.Program() = s.program
	if s.adopt(d, shift); d.Foreign() {
		s.placeGhosts(d)
	}
	rt.CountAsLive(len(s.goroutines))
	a.raw = false
	rt.StartWorld()

	rt.AdoptSettings(&process)
	if a.closeOnExec(); d.Foreign() {
		a.settleIn(d)
	}
	if err := a.origin.adopt(s, a.returning); err != nil {
		a.abandon(err.Error())
	}
	a.send(control.Message{Kind: control.Restored})
	hasMain := slices.ContainsFunc(s.goroutines, func(g savedGoroutine) bool { return g.main })
	s.start(shift)
	if rt.Filled(); !hasMain {
		rt.EndMain()
	}
	tell(bridge.AccOutcome{Restored: true})
}

// adopt tells the runtime of what d has read. The world is still stopped.
func (s *snapshot) adopt(d *heap.Decoder, shift int64) {
	s.timers = nil
	for _, timer := range d.Timers {
		rt.ShiftTimer(timer, shift)
		s.timers = append(s.timers, rt.Pointer(timer))
	}
	if list := d.Global(rt.AllPools); list != 0 {
		pools := rt.At[[]unsafe.Pointer](list)
		for _, pool := range d.Pools {
			*pools = append(*pools, rt.Pointer(pool))
		}
	}
	for i := range s.specials {
		rt.AddSpecial(&s.specials[i])
	}
	reopen(d.Descriptors)
	renameResumeFunctions(s)
}

func (a *agent) abandon(reason string) {
	a.send(control.Message{Kind: control.Refused, Text: reason})
	syscall.Exit(exitRunnerFailed)
}

// reopen registers with this process's poller the files that were registered with the old one's.
func reopen(descriptors []heap.Descriptor) {
	if isAway() {
		watchAtHome(descriptors)
		return
	}
	for _, d := range descriptors {
		// What stands for a standard stream now may be of another kind than before.
		flags, _, errno := syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(d.Number), syscall.F_GETFL, 0)
		if errno == 0 && (d.Polled || flags&syscall.O_NONBLOCK != 0) {
			*d.Poller = rt.OpenPoll(d.Number, d.State)
		}
	}
}

// closeOnExec sets the flag that the program's descriptors had to lose to reach this process.
func (a *agent) closeOnExec() {
	all, _ := control.Descriptors() // without /proc the runner could not have saved them
	for _, fd := range all {
		if fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
