package runtime

import (
	"internal/cpu"
	"unsafe"
)

const accSysPpoll, accSysClockGettime = 73, 113

func accCPUFeatures() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&cpu.ARM64)), unsafe.Sizeof(cpu.ARM64))
}

// accDetachFrame makes a copied frame look like the first of its stack, and
// returns its frame pointer.
func accDetachFrame(sp, fp, top uintptr) uintptr {
	*(*uintptr)(unsafe.Pointer(sp)) = top
	*(*uintptr)(unsafe.Pointer(sp - 8)) = 0
	return sp - 8
}
