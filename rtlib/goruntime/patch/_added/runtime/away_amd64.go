package runtime

import (
	"internal/abi"
	"internal/runtime/syscall/linux"
	"unsafe"
)

const (
	accSysWrite       = 1
	accSysMmap        = 9
	accSysSigprocmask = 14
	accSysClone       = 56
	accSysPrctl       = 157
	accSysSeccomp     = 317
)

func accSyscallEntry() uintptr { return abi.FuncPCABIInternal(linux.Syscall6) }

// accReadCall copies a trapped call to a slot, and returns where its result goes.
//
//go:nosplit
func accReadCall(context *ucontext, slot *AccSlot) *int64 {
	r := (*sigcontext)(unsafe.Pointer(&context.uc_mcontext))
	slot.Call = uintptr(r.rax)
	slot.Args = [6]uintptr{uintptr(r.rdi), uintptr(r.rsi), uintptr(r.rdx), uintptr(r.r10), uintptr(r.r8), uintptr(r.r9)}
	return (*int64)(unsafe.Pointer(&r.rax))
}
