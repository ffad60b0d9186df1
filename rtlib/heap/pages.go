package heap

import (
	"syscall"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

const (
	hugePage      = 2 << 20
	adviseHuge    = 14 // MADV_HUGEPAGE
	smallestHuges = 2
)

// allocateBytes returns memory that is about to be filled. Most of the time
// that filling a large object takes is page faults, so it asks for huge pages.
func allocateBytes(size uintptr) unsafe.Pointer {
	memory := rt.Allocate(size, nil)
	start := (uintptr(memory) + hugePage - 1) &^ (hugePage - 1)
	if end := (uintptr(memory) + size) &^ (hugePage - 1); end >= start+smallestHuges*hugePage {
		_, _, _ = syscall.RawSyscall(syscall.SYS_MADVISE, start, end-start, adviseHuge) // only a hint
	}
	return memory
}
