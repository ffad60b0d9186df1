package reflect

import "unsafe"

// The frames of Call and MakeFunc depend on the CPU's calling convention, so
// they are not saved. A restore makes the reflected call anew instead, on the
// resume function of the frame within, which has the same results.

//go:linkname accCall
func accCall(resume any) []Value { return ValueOf(resume).call("Call", nil) }

//go:linkname accMadeFuncType
func accMadeFuncType(closure unsafe.Pointer) Type {
	return toRType(&(*makeFuncImpl)(closure).ftyp.Type)
}

// accCallMade's frame tells the agent that callReflect is calling the made
// function's body, and not one of its own helpers.
//
//go:noinline
func accCallMade(body func([]Value) []Value, in []Value) []Value { return body(in) }
