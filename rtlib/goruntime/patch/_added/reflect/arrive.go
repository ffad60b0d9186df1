package reflect

import "unsafe"

// accLayOutAgain fits a function made by MakeFunc, or a method value, to this CPU's calling convention.
//
//go:linkname accLayOutAgain
func accLayOutAgain(closure unsafe.Pointer, isMethod bool) {
	var t *funcType
	if isMethod {
		v := (*methodValue)(closure)
		t = (*funcType)(unsafe.Pointer(v.rcvr.Method(v.method).Type().(*rtype)))
	} else {
		t = (*makeFuncImpl)(closure).ftyp
	}
	_, _, layout := funcLayout(t, nil)
	context := (*makeFuncCtxt)(closure)
	context.stack, context.argLen, context.regPtrs = layout.stackPtrs, layout.stackCallArgsSize, layout.inRegPtrs
}
