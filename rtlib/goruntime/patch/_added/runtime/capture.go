package runtime

// Reading a frame's variables.
//
// After each call that may stop, rewritten code tests AccSaving, and if it is
// set hands over its live variables. To read a frame, the agent copies it to
// a scratch stack and jumps to its return address there, as if the call had
// just returned. The frame's goroutine is never disturbed, so it can go on
// afterwards as if nothing had happened.

import (
	"internal/abi"
	"internal/runtime/sys"
	"unsafe"
)

// AccSaving is set only while the world is stopped and the agent reads a frame.
var AccSaving bool

var accReader struct {
	captures []accCapture
	values   []byte
	taken    int // how much of values belongs to captures
	scratch  []byte
	frame    gobuf // where to jump
	agent    gobuf // where to come back to
	stack    stack
}

// Room for what a save point calls.
const accScratchRoom = 64 << 10

// accCaptureFrame runs the save points at which a frame stands: those of the
// literals inlined there, and then its own. A forwarding function has none, and
// just returns. The result is valid until the next call.
//
//go:linkname accCaptureFrame
func accCaptureFrame(f *accStackFrame) []accCapture {
	r := &accReader
	size := f.Argp + f.ArgBytes - f.SP
	if need := size + 2*accScratchRoom; uintptr(len(r.scratch)) < need {
		r.scratch = make([]byte, 2*need)
	}
	low := uintptr(unsafe.Pointer(&r.scratch[0]))
	sp := alignUp(low+accScratchRoom, 64) + f.SP%64
	memmove(unsafe.Pointer(sp), unsafe.Pointer(f.SP), size)
	r.frame.sp, r.frame.pc = sp, f.PC
	r.frame.bp = accDetachFrame(sp, sp+f.FP-f.SP, abi.FuncPCABIInternal(accFrameReturned))
	r.captures, r.values, r.taken = r.captures[:0], r.values[:0], 0

	AccSaving = true
	mcall(accEnterFrame)
	AccSaving = false

	// Addresses that the save point took are those of the copy.
	for _, c := range r.captures {
		for i := 0; i < len(c.Values); i += 8 {
			if word := (*uintptr)(unsafe.Pointer(&c.Values[i])); *word-sp < size {
				*word += f.SP - sp
			}
		}
	}
	return r.captures
}

func accFrameReturned() { mcall(accLeaveFrame) }

// accCaptured ends the values of one function, whose save point has made a call that returns to pc.
func accCaptured(c accCapture, pc uintptr) {
	r := &accReader
	c.Depth = -1
	for u, inlined := newInlineUnwinder(findfunc(pc), pc-1); inlined.valid(); inlined = u.next(inlined) {
		if u.srcFunc(inlined).funcID != abi.FuncIDWrapper {
			c.Depth++
		}
	}
	c.Values, r.taken = r.values[r.taken:], len(r.values)
	r.captures = append(r.captures, c)
}

func accEnterFrame(gp *g) {
	r := &accReader
	r.agent.sp, r.agent.pc, r.agent.bp, r.stack = gp.sched.sp, gp.sched.pc, gp.sched.bp, gp.stack
	low := uintptr(unsafe.Pointer(&r.scratch[0]))
	accJump(gp, stack{low, low + uintptr(len(r.scratch))}, &r.frame)
}

func accLeaveFrame(gp *g) { accJump(gp, accReader.stack, &accReader.agent) }

func accJump(gp *g, on stack, to *gobuf) {
	gp.stack, gp.stackguard0 = on, on.lo+stackGuard
	gp.sched.sp, gp.sched.pc, gp.sched.bp, gp.sched.lr = to.sp, to.pc, to.bp, 0
	gogo(&gp.sched)
}

// AccPut hands over one live variable. To escape analysis, it keeps nothing.
//
//go:noinline
func AccPut[T any](value T) { accPut(noescape(unsafe.Pointer(&value)), unsafe.Sizeof(value)) }

//go:noinline
func accPut(p unsafe.Pointer, size uintptr) {
	values := append(accReader.values, unsafe.Slice((*byte)(p), size)...)
	accReader.values = append(values, make([]byte, -size%8)...)
}

// AccSave ends a save point. It does not return.
//
//go:noinline
func AccSave(at int, frame, resume any) {
	accCaptured(accCapture{At: at, Frame: frame, Resume: resume}, sys.GetCallerPC())
	mcall(accLeaveFrame)
}

// AccSaveAndReturn is AccSave for a function that may be inlined.
//
//go:noinline
func AccSaveAndReturn(at int, frame, resume any) {
	accCaptured(accCapture{At: at, Frame: frame, Resume: resume}, sys.GetCallerPC())
}

// AccSaveGuarded is AccSave for a function that has a guard, which says the rest.
//
//go:noinline
func AccSaveGuarded(at int) {
	accCaptured(accCapture{At: at}, sys.GetCallerPC())
	mcall(accLeaveFrame)
}

// AccSaveFrame ends a save point of a resume function, which keeps its
// variables in a frame already. It does not return.
//
//go:noinline
func AccSaveFrame(frame any) {
	from := efaceOf(&frame)
	accPut(noescape(from.data), (*ptrtype)(unsafe.Pointer(from._type)).Elem.Size_)
	c := accCapture{At: -1}
	*(*uintptr)(unsafe.Pointer(&c.Frame)) = uintptr(unsafe.Pointer(from._type))
	accCaptured(c, sys.GetCallerPC())
	mcall(accLeaveFrame)
}

// AccNoInline is named in a go statement that never runs. The compiler does not
// inline a function that has one, and AccSave would cut off its callers.
func AccNoInline() {}

// AccRunGuard is the first deferred call of a function that has a guard, and so the last to run.
//
//go:noinline
func AccRunGuard(guard *AccGuard) {
	for i := range guard.Out {
		to, from := efaceOf(&guard.Out[i]), efaceOf(&guard.Results[i])
		typedmemmove((*ptrtype)(unsafe.Pointer(to._type)).Elem, noescape(to.data), noescape(from.data))
	}
}
