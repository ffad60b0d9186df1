package reflect

import "unsafe"

// accLayOutAgain fits a function made by MakeFunc, or a method value, to this CPU's calling convention.
//
//go:linkname accLayOutAgain
func accLayOutAgain(closure unsafe.Pointer, isMethod bool) {
	var t *funcType
	if isMethod {
		v := (*methodValue)(closure)
		// A call of Value.Method would make the linker keep every exported method of every program.
		_, t, _ = methodReceiver("restore", v.rcvr, v.method)
	} else {
		t = (*makeFuncImpl)(closure).ftyp
	}
	_, _, layout := funcLayout(t, nil)
	context := (*makeFuncCtxt)(closure)
	context.stack, context.argLen, context.regPtrs = layout.stackPtrs, layout.stackCallArgsSize, layout.inRegPtrs
}
