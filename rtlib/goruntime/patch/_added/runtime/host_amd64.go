package runtime

import (
	"internal/cpu"
	"unsafe"
)

const accSysPpoll, accSysClockGettime = 271, 228

func accCPUFeatures() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&cpu.X86)), unsafe.Sizeof(cpu.X86))
}

// accDetachFrame makes a copied frame look like the first of its stack, and
// returns its frame pointer.
func accDetachFrame(sp, fp, top uintptr) uintptr {
	*(*uintptr)(unsafe.Pointer(fp - 8)) = top
	*(*uintptr)(unsafe.Pointer(fp - 16)) = 0
	return fp - 16
}
