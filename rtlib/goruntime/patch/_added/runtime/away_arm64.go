package runtime

import (
	"internal/abi"
	"internal/runtime/syscall/linux"
	"unsafe"
)

const (
	accSysWrite       = 64
	accSysSigprocmask = 135
	accSysPrctl       = 167
	accSysClone       = 220
	accSysMmap        = 222
	accSysSeccomp     = 277
)

func accSyscallEntry() uintptr { return abi.FuncPCABI0(linux.Syscall6) }

// accReadCall copies a trapped call to a slot, and returns where its result goes.
//
//go:nosplit
func accReadCall(context *ucontext, slot *AccSlot) *int64 {
	r := &context.uc_mcontext.regs
	slot.Call, slot.Args = uintptr(r[8]), *(*[6]uintptr)(unsafe.Pointer(r))
	return (*int64)(unsafe.Pointer(&r[0]))
}
