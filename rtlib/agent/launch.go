//go:build linux

package agent

import (
	"reflect"
	"runtime"
	"slices"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// start launches the goroutines, and the timers once every coroutine waits.
func (s *snapshot) start(shift int64) {
	startTimers := func() {
		for _, timer := range s.timers {
			rt.StartTimer(uintptr(timer))
		}
		s.timers = nil
	}
	for i := range s.goroutines {
		saved := &s.goroutines[i]
		if !saved.inCoroutine {
			startTimers()
		}
		g := rt.Launch(saved.plan(shift))
		saved.frames = nil
		for ; saved.inCoroutine || saved.blocked; runtime.Gosched() {
			// A goroutine that was blocked may find that it need not be.
			if blocked, polled := rt.Progress(g); blocked || polled && !saved.inCoroutine {
				break
			}
		}
	}
	startTimers()
}

func (g *savedGoroutine) plan(shift int64) *rt.ResumePlan {
	plan := &rt.ResumePlan{
		ID: g.id, Main: g.main, Locked: int(g.locked), InCoroutine: g.inCoroutine, Coroutine: g.coroutine,
		Blocked: g.blocked || g.inCoroutine, Frames: make([]rt.ResumeFrame, 0, len(g.frames)),
	}
	if g.tuning != nil {
		plan.OnLocked = g.tuning.applyHere
	}
	if g.member != nil {
		plan.Member = *g.member
	}
	for _, saved := range slices.Backward(g.frames) {
		frame := rt.ResumeFrame{Frame: saved.variables}
		if saved.callers != nil {
			frame.Callers = *saved.callers
		}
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
