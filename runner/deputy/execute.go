//go:build linux

package deputy

import (
	"encoding/binary"
	"errors"
	"runtime"
	"sync"
	"syscall"
	"unsafe"
)

// scratch keeps buffers for reads, which are often far larger than what arrives.
var scratch sync.Pool

// execute makes the system call of a message. Call release once the answer has been used.
//
// It trusts the sizes among the arguments: whoever holds the ticket is the job, and may do all that the job may.
func execute(call *message) (result *message, release func()) {
	var args [6]uintptr
	for i, arg := range call.args {
		args[i] = uintptr(arg)
	}
	var borrowed *[]byte
	memory := make([][]byte, len(call.blocks))
	for i, b := range call.blocks {
		switch {
		case len(b.data) == b.size && b.size > 0:
			memory[i] = b.data
		case b.comes == resultItems && borrowed == nil:
			borrowed = borrow(b.size)
			memory[i] = (*borrowed)[:b.size]
		default:
			memory[i] = make([]byte, b.size, max(b.size, 1))
			copy(memory[i], b.data)
		}
		// The memory is in the heap, since a slice in the heap points to it, and so it stays where it is.
		if address := uintptr(unsafe.Pointer(unsafe.SliceData(memory[i]))); b.holder == inArguments {
			args[b.at] = address
		} else {
			binary.NativeEndian.PutUint64(memory[b.holder][b.at:], uint64(address))
		}
	}
	value, _, errno := syscall.Syscall6(uintptr(call.number), args[0], args[1], args[2], args[3], args[4], args[5])
	runtime.KeepAlive(memory)

	result = &message{kind: answer, id: call.id, number: int64(value)}
	if errno != 0 {
		result.number = -int64(errno)
	}
	for i, b := range call.blocks {
		switch {
		case b.comes == allAlways, b.comes == allOnSuccess && errno == 0:
			result.carry(memory[i])
		case b.comes == resultItems && errno == 0:
			result.carry(memory[i][:min(int(min(value, maxBytes))*b.unit, b.size)])
		default:
			result.carry(nil)
		}
	}
	return result, func() {
		if borrowed != nil {
			scratch.Put(borrowed)
		}
	}
}

// borrow returns a buffer that is large enough to start on a page, as O_DIRECT wants.
func borrow(size int) *[]byte {
	if buffer, _ := scratch.Get().(*[]byte); buffer != nil && len(*buffer) >= size {
		return buffer
	}
	return new(make([]byte, max(size, 64<<10)))
}

// failure is the result of a call that has failed with err, or 0.
func failure(err error) int64 {
	if err == nil {
		return 0
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return -int64(errno)
	}
	return -int64(syscall.EIO)
}
