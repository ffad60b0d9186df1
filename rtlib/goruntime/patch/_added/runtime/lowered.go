package runtime

// Support for statements that the rewriter spells out.

import (
	"internal/abi"
	"internal/runtime/maps"
	"unsafe"
)

// An AccMapIter is the state of a range over a map. It is a maps.Iter.
type AccMapIter struct {
	Key, Elem unsafe.Pointer
	typ       *abi.MapType
	m         unsafe.Pointer
	_         [5]uint64
	_, _      unsafe.Pointer
	_         uint64
}

var _ [unsafe.Sizeof(maps.Iter{})]byte = [unsafe.Sizeof(AccMapIter{})]byte{}

// AccMapStart begins a range over the map m.
func AccMapStart(m any) (it AccMapIter) {
	it.m = efaceOf(&m).data // so that escape analysis sees the iterator hold the map
	table := (*maps.Map)(noescape(it.m))
	it.m = nil
	mapIterStart((*abi.MapType)(noescape(unsafe.Pointer(efaceOf(&m)._type))), table, (*maps.Iter)(noescape(unsafe.Pointer(&it))))
	return it
}

// AccMapMore reports whether the iterator stands at an entry.
func AccMapMore(it *AccMapIter) bool { return it.Key != nil }

// AccMapNext moves on to the next entry.
func AccMapNext(it *AccMapIter) { mapIterNext((*maps.Iter)(noescape(unsafe.Pointer(it)))) }

// AccDecodeRune decodes the rune at s[i], which is not ASCII, and returns the index after it.
func AccDecodeRune(s string, i int) (rune, int) { return decoderune(s, i) }

// AccBlock is select {}.
//
//go:noinline
func AccBlock() { block() }

// These stand in for predeclared names that a program has redeclared.

type (
	Acc_any        = any
	Acc_bool       = bool
	Acc_byte       = byte
	Acc_comparable = comparable
	Acc_complex64  = complex64
	Acc_complex128 = complex128
	Acc_error      = error
	Acc_float32    = float32
	Acc_float64    = float64
	Acc_int        = int
	Acc_int8       = int8
	Acc_int16      = int16
	Acc_int32      = int32
	Acc_int64      = int64
	Acc_rune       = rune
	Acc_string     = string
	Acc_uint       = uint
	Acc_uint8      = uint8
	Acc_uint16     = uint16
	Acc_uint32     = uint32
	Acc_uint64     = uint64
	Acc_uintptr    = uintptr
)

const Acc_true, Acc_false = true, false

func AccNew[T any]() *T             { return new(T) }
func AccLen[S ~[]E, E any](s S) int { return len(s) }
func AccStringLen(s string) int     { return len(s) }

// The states of a range over a function, as the compiler numbers them.
const (
	AccRangeDone         = int(abi.RF_DONE)
	AccRangeReady        = int(abi.RF_READY)
	AccRangePanic        = int(abi.RF_PANIC)
	AccRangeExhausted    = int(abi.RF_EXHAUSTED)
	AccRangeMissingPanic = int(abi.RF_MISSING_PANIC)
)

// AccRangeMisused panics because an iterator broke the rules.
func AccRangeMisused(state int) { panicrangestate(state) }

// AccDeferList holds calls that the body of a range over a function has
// deferred on behalf of the function around it.
type AccDeferList struct{ calls []func() }

// AccMoveDefer moves the call that was just deferred to list.
func AccMoveDefer(list *AccDeferList) { list.calls = append(list.calls, accTakeDefer()) }

//go:linkname accTakeDefer
func accTakeDefer() func() {
	gp := getg()
	call := gp._defer.fn
	popDefer(gp)
	return call
}

// AccRunDefers is itself deferred, and has the calls in list run next, as its frame's own.
func AccRunDefers(list *AccDeferList) {
	gp := getg()
	for _, call := range list.calls {
		d := newdefer()
		d.fn, d.sp, d.pc = call, gp.stack.hi-gp.acc.deferDepth, gp.acc.deferPC
		d.link, gp._defer = gp._defer, d
	}
}
