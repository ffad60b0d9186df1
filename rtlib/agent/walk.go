//go:build linux

package agent

import (
	"reflect"
	"slices"
	"strings"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// A goroutine is one that has been found fit to save.
type goroutine struct {
	*rt.Goroutine
	frames       []rt.StackFrame // all but the runtime's innermost
	calls        []call          // innermost first
	coroutine    unsafe.Pointer
	retriesEINTR bool // it is in a system call that can safely be interrupted
}

// A call is a frame that a restore must rebuild.
type call struct {
	kind  callKind
	frame rt.StackFrame
	code  *rt.Call // of a rewritten one
	*deferring
}

type callKind uint8

const (
	rewritten callKind = iota
	sleeping
	reflected // by reflect.Value.Call
	madeFunc  // by reflect.MakeFunc
)

// deferring is the state of a frame that has deferred calls.
type deferring struct {
	guard   *rt.AccGuard
	pending []func()   // oldest first, without the guard
	exiting bool       // the next frame in is one of its deferred calls
	panics  []rt.Panic // that are running them, newest first
}

// A walker turns stacks into calls.
type walker struct {
	code   map[uintptr]*rt.Call
	recent [61]describedCall
	frames []rt.StackFrame
	panics []rt.Panic
	defers []linkedDefer
}

type describedCall struct {
	pc   uintptr
	code *rt.Call
}

type linkedDefer struct {
	sp   uintptr
	call func()
}

// forget drops pointers into other goroutines' stacks.
func (w *walker) forget() { *w = walker{code: w.code} }

func (w *walker) describe(frame *rt.StackFrame) *rt.Call {
	recent := &w.recent[frame.PC%uintptr(len(w.recent))]
	if recent.pc == frame.PC {
		return recent.code
	}
	code := w.code[frame.PC]
	if code == nil {
		if w.code == nil {
			w.code = map[uintptr]*rt.Call{}
		}
		description := rt.DescribeCall(frame.PC)
		code = &description
		w.code[frame.PC] = code
	}
	*recent = describedCall{frame.PC, code}
	return code
}

// These start the names of the agent's own functions, and of its resume functions.
var (
	ownPrefix     = reflect.TypeFor[agent]().PkgPath() + "."
	adapterPrefix = ownPrefix + "resume"
)

// walk fills in the calls of g, or says why it cannot be saved where it stands.
func (w *walker) walk(g *goroutine) (obstacle string) {
	switch {
	case g.Unstarted != nil:
		g.coroutine = g.Unstarted
		return ""
	case g.Unsteady:
		return goroutineName(g.Goroutine) + " is in a synctest bubble, or is still being restored"
	case g.PinnedAt != 0:
		return pinnedBy(g.Goroutine, rt.DescribeCall(g.PinnedAt).Function)
	}
	w.frames = rt.Stack(g.G, w.frames)
	w.panics = rt.Panics(g.G, w.panics[:0])
	w.defers = w.defers[:0]
	rt.Defers(g.G, func(sp uintptr, call func()) { w.defers = append(w.defers, linkedDefer{sp, call}) })

	frames, blockedIn := w.frames, ""
	for len(frames) > 0 && w.describe(&frames[0]).InRuntime {
		blockedIn = w.describe(&frames[0]).Function
		if frames = frames[1:]; rt.Blocks(blockedIn) && len(frames) > 0 && !w.describe(&frames[0]).InRuntime {
			break
		}
	}
	switch {
	case g.State == rt.AccInSyscall && blockedIn != rt.SignalCall:
		return w.whereCalling(g)
	case !rt.Blocks(blockedIn) || len(frames) == 0:
		return pinnedBy(g.Goroutine, blockedIn)
	case blockedIn == rt.SleepCall:
		g.calls = append(g.calls, call{kind: sleeping, frame: w.frames[len(w.frames)-len(frames)-1]})
	case len(w.describe(&frames[0]).Calls) == 0:
		return pinnedBy(g.Goroutine, blockedIn)
	}
	g.frames, g.calls = slices.Clone(frames), slices.Grow(g.calls, len(frames)-1)
	if function := w.walkCallers(g, frames); function != "" {
		return pinnedBy(g.Goroutine, function)
	}
	return ""
}

// walkCallers returns the function that pins g, if one does.
func (w *walker) walkCallers(g *goroutine, frames []rt.StackFrame) (pinnedBy string) {
	var (
		state   deferring // what the frames so far say about the next one
		through string    // the part of a reflected call that was passed last
	)
	panics, defers := w.panics, w.defers
	for i := range frames {
		frame := &frames[i]
		if len(panics) > 0 && panics[0].Origin == frame.SP {
			state.exiting, state.panics, panics = true, append(state.panics, panics[0]), panics[1:]
		}
		if len(state.panics) > 0 && frame.SP != state.panics[0].DeferrerSP {
			continue // a panic has passed this frame, which will never run again
		}
		linked := 0
		for linked < len(defers) && defers[linked].sp == frame.SP {
			linked++
		}
		own := defers[:linked]
		defers = defers[linked:]

		code := w.describe(frame)
		switch name := code.Function; {
		case name == rt.MainCall || name == rt.BottomCall:
			return ""
		case name == rt.CoroutineCall:
			g.coroutine = rt.DeferredArgument(w.pendingDefers(frame, code, own)[0], true)
		case name == rt.DeferReturnCall:
			state.exiting = true
		case code.Assembly && strings.HasPrefix(name, rt.TrampolinePrefix):
			through = name
		case name == rt.MadeFuncBody && through == "":
			if i == 0 || isReflectHelper(w.describe(&frames[i-1])) {
				return name
			}
			through = name
		case name == rt.ReflectedCall || name == rt.MethodValueBody || name == rt.MadeFuncBody:
			if through == "" {
				return name // it is calling a helper
			}
			if name == rt.ReflectedCall {
				g.calls, through = append(g.calls, call{kind: reflected, frame: *frame}), ""
			}
		case name == rt.MadeFuncStub:
			g.calls, through = append(g.calls, call{kind: madeFunc, frame: *frame}), ""
		case name == rt.MethodValueStub:
			through = ""
		case code.Wrapper && len(code.Calls) == 0, name == rt.ReflectCallAgain, strings.HasPrefix(name, adapterPrefix):
		case code.Assembly || code.InRuntime || through != "" || strings.HasPrefix(name, ownPrefix):
			return name
		default:
			c := call{frame: *frame, code: code}
			if state.pending = w.pendingDefers(frame, code, own); len(state.pending) > 0 || state.exiting {
				if c.deferring = separateGuard(state); c.exiting && c.guard == nil {
					return name
				}
			}
			g.calls, state = append(g.calls, c), deferring{}
		}
	}
	return "code that Go cannot trace"
}

// isReflectHelper tells a made function's helpers from its body, which for Value.Seq is a literal of reflect's own.
func isReflectHelper(code *rt.Call) bool {
	return len(code.Calls) > 0 && !strings.HasPrefix(code.Function, "reflect.Value.Seq") && (strings.HasPrefix(code.Function, "reflect.") || strings.HasPrefix(code.Function, "internal/"))
}

func (w *walker) pendingDefers(frame *rt.StackFrame, code *rt.Call, linked []linkedDefer) (pending []func()) {
	if code.Defers {
		pending = rt.OpenDefers(frame, nil)
	}
	for _, d := range slices.Backward(linked) {
		pending = append(pending, d.call)
	}
	return pending
}

func separateGuard(state deferring) *deferring {
	if len(state.pending) > 0 {
		state.guard = (*rt.AccGuard)(rt.DeferredArgument(state.pending[0], false))
	}
	if state.guard != nil {
		state.pending, state.exiting = state.pending[1:], state.exiting || state.guard.Exiting
	}
	return &state
}

// whereCalling describes a goroutine that is in the kernel or in C.
func (w *walker) whereCalling(g *goroutine) string {
	what := "a system call"
	for i := range w.frames {
		switch name := w.describe(&w.frames[i]).Function; {
		case name == "runtime.cgocall":
			what = "C"
		case rt.RetriesEINTR(name):
			g.retriesEINTR = true
		}
	}
	return goroutineName(g.Goroutine) + " is in " + what + w.callers()
}

// whereRunning describes a goroutine that has not come to a save point, in full only if asked.
func (w *walker) whereRunning(g *rt.Goroutine, fully bool) string {
	if !fully {
		return "a goroutine is running"
	}
	w.frames = rt.Stack(g.G, w.frames)
	if g.InCallback {
		return goroutineName(g) + " is in a callback from C" + w.callers()
	}
	return goroutineName(g) + " has not come to a save point" + w.callers()
}

// callers names the innermost few functions of the stack last read.
func (w *walker) callers() string {
	const most = 4
	var names []string
	for i := 0; i < len(w.frames) && len(names) < most; i++ {
		code := w.describe(&w.frames[i])
		if !code.InRuntime && !code.Wrapper && !strings.HasPrefix(code.Function, "internal/") && code.Function != rt.BottomCall {
			names = append(names, code.Function)
		}
	}
	return " (" + strings.Join(names, ", called by ") + ")"
}
