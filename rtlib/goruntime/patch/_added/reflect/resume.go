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
