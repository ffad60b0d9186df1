package agent

import (
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"unsafe"

	"github.com/acc/acc/rtlib/control"
	rt "github.com/acc/acc/rtlib/goruntime"
	"github.com/acc/acc/rtlib/heap"
)

// restore replaces the state of this new process with the saved one, and sets it going.
func (a *agent) restore() {
	rt.StopWorld()
	a.raw = true
	receiver := &blockReceiver{link: &a.link}
	d := heap.NewDecoder(receiver, a.abandon)
	if version := d.Uint(); version != stateVersion {
		a.abandon("the saved state has version " + strconv.FormatUint(version, 10) + ", which this program cannot read")
	}
	var process rt.Process
	d.Bytes(heap.BytesOf(&process))
	a.checkCPU(&process)
	rt.AdoptIdentity(&process)
	if !readMappings(d) {
		a.send(control.Message{Kind: control.Retry})
		syscall.Exit(exitRunnerFailed)
	}
	d.Globals()
	s := (*snapshot)(d.Root())
	s.specials = append(s.specials, *(*[]rt.Special)(d.Root())...)
	d.Finish()
	if _, err := receiver.Next(); err == nil {
		a.abandon("the saved state goes on after its end")
	}

	// The monotonic clock goes on from where it stood.
	shift := rt.Now() - process.Now
	if base := d.Global(rt.ClockBase); base != 0 {
		*rt.At[int64](base) += shift
	}
	for _, timer := range d.Timers {
		rt.ShiftTimer(timer, shift)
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
	timers := make([]unsafe.Pointer, len(d.Timers))
	for i, timer := range d.Timers {
		timers[i] = rt.Pointer(timer)
	}
	rt.CountAsLive()
	a.raw = false
	rt.StartWorld()

	rt.AdoptSettings(&process)
	a.closeOnExec()
	a.send(control.Message{Kind: control.Restored})
	s.start(shift, timers)
}

func (a *agent) abandon(reason string) {
	a.send(control.Message{Kind: control.Refused, Text: reason})
	syscall.Exit(exitRunnerFailed)
}

// checkCPU refuses a CPU that lacks anything that the old one had, since
// libraries remember in their variables which instructions they may use.
func (a *agent) checkCPU(saved *rt.Process) {
	var here rt.Process
	rt.ReadProcess(&here)
	for i := range saved.CPU {
		if saved.CPU[i] > here.CPU[i] || saved.UsesAES != here.UsesAES {
			a.abandon("this CPU lacks a feature of the one on which the image was saved; restore it on the same kind, or a newer one")
		}
	}
}

// reopen registers with this process's poller the files that were registered with the old one's.
func reopen(descriptors []heap.Descriptor) {
	for _, d := range descriptors {
		if d.Number >= 0 && d.Number <= syscall.Stderr {
			// The standard streams are new, and may be of another kind.
			flags, _, _ := syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(d.Number), syscall.F_GETFL, 0)
			d.Polled = flags&syscall.O_NONBLOCK != 0
		}
		if d.Polled && d.Number >= 0 {
			*d.Poller = rt.OpenPoll(d.Number, d.State)
		}
	}
}

// closeOnExec sets the flag that the program's descriptors had to lose to reach this process.
func (a *agent) closeOnExec() {
	const folder = "/proc/self/fd"
	fd, err := syscall.Open(folder, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	buffer := make([]byte, 1<<14)
	for {
		n, _ := syscall.ReadDirent(fd, buffer)
		if n <= 0 {
			break
		}
		_, _, names := syscall.ParseDirent(buffer[:n], -1, nil)
		for _, name := range names {
			if number, _ := strconv.Atoi(name); number > syscall.Stderr {
				syscall.CloseOnExec(number)
			}
		}
	}
	_ = syscall.Close(fd) // it was only read
}

// start launches the goroutines, and the timers once every coroutine waits.
func (s *snapshot) start(shift int64, timers []unsafe.Pointer) {
	startTimers := func() {
		for _, timer := range timers {
			rt.StartTimer(uintptr(timer))
		}
		timers = nil
	}
	for i := range s.goroutines {
		saved := &s.goroutines[i]
		if !saved.inCoroutine {
			startTimers()
		}
		g := rt.Launch(saved.plan(shift))
		saved.frames = nil
		// A goroutine that was blocked may find that it need not be.
		const patience = 100
		for tries := 0; saved.inCoroutine || saved.blocked && tries < patience; runtime.Gosched() {
			rebuilt, blocked := rt.Progress(g)
			if rebuilt && blocked {
				break
			} else if rebuilt {
				tries++
			}
		}
	}
	startTimers()
	if !slices.ContainsFunc(s.goroutines, func(g savedGoroutine) bool { return g.main }) {
		rt.EndMain()
	}
}

func (g *savedGoroutine) plan(shift int64) *rt.ResumePlan {
	plan := &rt.ResumePlan{
		ID: g.id, Main: g.main, Locked: int(g.locked), InCoroutine: g.inCoroutine, Coroutine: g.coroutine,
	}
	for _, saved := range slices.Backward(g.frames) {
		frame := rt.ResumeFrame{Frame: saved.variables}
		var inner *rt.ResumeFrame
		if n := len(plan.Frames); n > 0 {
			inner = &plan.Frames[n-1]
		}
		switch saved.kind {
		case rewritten:
			frame.Resume = (*rt.AccFrame)(saved.variables).Resume
		case sleeping:
			*(*int64)(saved.variables) += shift
			frame.Resume = resumeSleep
		case reflected:
			frame.Resume = resumeReflected
		case madeFunc:
			// A resume function ignores arguments, so it can be the body as it is. Then recover still works in it.
			body := *(*func([]reflect.Value) []reflect.Value)(unsafe.Pointer(&rt.Words(&inner.Resume).Data))
			inner.Resume = reflect.MakeFunc(reflect.FuncOf(nil, slices.Collect(saved.madeType().Outs()), false), body).Interface()
			continue
		}
		if d := saved.deferred; d != nil {
			frame.Defers = d.pending
			if d.exiting {
				// The frame returns at once. Its panics then begin again, and the last finds the interrupted call.
				frame.Defers = append(frame.Defers, withoutResults(inner.Resume))
				for _, p := range d.panics {
					frame.Defers = append(frame.Defers, p.again)
				}
			}
		}
		plan.Frames = append(plan.Frames, frame)
	}
	if slices.Reverse(plan.Frames); len(plan.Frames) > 0 {
		plan.Start = withoutResults(plan.Frames[0].Resume)
	}
	return plan
}

func (p savedPanic) again() {
	if p.goexit {
		runtime.Goexit()
	}
	panic(p.value)
}

const largestDroppedResults = 4096

// withoutResults adapts a resume function for a go or defer statement.
func withoutResults(resume any) (call func()) {
	closure := rt.Words(&resume).Data
	if rt.ResultBytes(closure) == 0 {
		return *(*func())(unsafe.Pointer(&closure))
	}
	// Its results need room on the stack. The adaptor must be one that recover
	// looks through, as only the compiler's own are: so have it make one.
	roomy := *(*func() [largestDroppedResults]byte)(unsafe.Pointer(&closure))
	for range 1 {
		defer roomy()
	}
	return rt.TakeDefer()
}

// The walker passes over functions whose names start like these.

func resumeSleep() {
	deadline := *(*int64)(rt.Enter())
	rt.Sleep(deadline - rt.Now())
}

func resumeReflected() []reflect.Value {
	rt.Enter()
	return rt.ReflectCall(*rt.NextResume())
}
