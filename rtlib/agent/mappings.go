//go:build linux

package agent

import (
	"errors"
	"strconv"
	"syscall"

	rt "github.com/acc/acc/rtlib/goruntime"
	"github.com/acc/acc/rtlib/heap"
)

// Anonymous memory that the program has mapped comes back at the same address,
// since such programs keep those addresses as integers.

const (
	mappingChunk      = 4096
	mapFixedNoReplace = 0x100000
)

func checkMappings() error {
	for _, m := range *rt.Mappings() {
		size := strconv.FormatUint(uint64(m.Size), 10)
		switch {
		case m.Flags&syscall.MAP_ANON == 0:
			return errors.New("the program has a file mapped into memory (" + size + " bytes)")
		case m.Touched && m.Protection&syscall.PROT_READ == 0:
			return errors.New("the program has made " + size + " bytes of its mapped memory unreadable")
		}
	}
	return nil
}

func writeMappings(e *heap.Encoder) {
	mappings := *rt.Mappings()
	e.Uint(uint64(len(mappings)))
	var zero [mappingChunk]byte
	for _, m := range mappings {
		e.Bytes(heap.BytesOf(&m))
		for offset := uintptr(0); m.Touched && offset < m.Size; offset += mappingChunk {
			if chunk := rt.At[[mappingChunk]byte](m.Address + offset); *chunk != zero {
				e.Uint(uint64(1 + offset/mappingChunk))
				e.Bytes(chunk[:])
			}
		}
		e.Uint(0)
	}
}

// readMappings reports false if one of the addresses is taken.
func readMappings(d *heap.Decoder) bool {
	var mappings []rt.Mapping
	for range d.Uint() {
		var m rt.Mapping
		d.Bytes(heap.BytesOf(&m))
		protection := m.Protection
		if m.Touched {
			protection |= syscall.PROT_WRITE
		}
		address, _, errno := syscall.RawSyscall6(syscall.SYS_MMAP, m.Address, m.Size, protection,
			m.Flags&^syscall.MAP_FIXED|mapFixedNoReplace, ^uintptr(0), 0)
		if errno != 0 || address != m.Address {
			return false
		}
		for chunk := d.Uint(); chunk != 0; chunk = d.Uint() {
			d.Bytes(rt.Bytes(m.Address+uintptr(chunk-1)*mappingChunk, mappingChunk))
		}
		if _, _, errno := syscall.RawSyscall(syscall.SYS_MPROTECT, m.Address, m.Size, m.Protection); errno != 0 {
			return false
		}
		mappings = append(mappings, m)
	}
	*rt.Mappings() = mappings
	return true
}
