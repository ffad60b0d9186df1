//go:build linux

package agent

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// The calls here are raw, since they are made while the world is stopped.

const workingDirectory = ^uintptr(99) // AT_FDCWD

func cString(s string) unsafe.Pointer { return unsafe.Pointer(unsafe.StringData(s + "\x00")) }

// A rawFile is open for reading. If it could not be opened, it seems empty.
type rawFile uintptr

func openRaw(path string) rawFile {
	fd, _, _ := syscall.RawSyscall(syscall.SYS_OPENAT, workingDirectory, uintptr(cString(path)), syscall.O_RDONLY|syscall.O_CLOEXEC)
	return rawFile(fd)
}

func (f rawFile) close() { _, _, _ = syscall.RawSyscall(syscall.SYS_CLOSE, uintptr(f), 0, 0) }

// readAt returns up to size bytes.
func (f rawFile) readAt(offset, size uint64) []byte {
	var b []byte
	for uint64(len(b)) < size {
		b = slices.Grow(b, 2048)
		room := b[len(b):min(uint64(cap(b)), size)]
		n, _, errno := syscall.RawSyscall6(syscall.SYS_PREAD64, uintptr(f), uintptr(unsafe.Pointer(&room[0])), uintptr(len(room)),
			uintptr(offset)+uintptr(len(b)), 0, 0)
		if errno != 0 || n == 0 {
			break
		}
		b = b[:len(b)+int(n)]
	}
	return b
}

func readFile(path string) string {
	f := openRaw(path)
	defer f.close()
	return string(f.readAt(0, 1<<30))
}

// readLink returns "" if it cannot.
func readLink(path string) string {
	var b [64]byte
	_, _, _ = syscall.RawSyscall6(syscall.SYS_READLINKAT, workingDirectory, uintptr(cString(path)), uintptr(unsafe.Pointer(&b)), uintptr(len(b)-1), 0, 0)
	return string(b[:slices.Index(b[:], 0)])
}

// An area is a readable part of the address space.
type area struct {
	start, end uintptr
	offset     uint64 // in its file
	path       string
}

// An addressSpace is in order of address.
type addressSpace []area

func readAddressSpace() (space addressSpace) {
	number := func(hex string) uint64 {
		n, _ := strconv.ParseUint(hex, 16, 64)
		return n
	}
	for line := range strings.Lines(readFile("/proc/self/maps")) {
		if fields := strings.SplitN(line, " ", 6); len(fields) == 6 && fields[1][0] == 'r' {
			start, end, _ := strings.Cut(fields[0], "-")
			space = append(space, area{uintptr(number(start)), uintptr(number(end)), number(fields[2]), strings.TrimSpace(fields[5])})
		}
	}
	return space
}

// wouldLose reports whether an address is one of memory that a restore does not
// put back where it was, or in the executable's case, at a known distance.
func (s addressSpace) wouldLose(address uintptr) bool {
	_, mapped := slices.BinarySearchFunc(s, address, func(a area, address uintptr) int {
		switch {
		case a.end <= address:
			return -1
		case a.start > address:
			return 1
		}
		return 0
	})
	if !mapped {
		return false
	}
	layout := rt.Executable()
	inExecutable := address-layout.Start&^(pageSize-1) <= layout.End-layout.Start+pageSize
	return !inExecutable && !slices.ContainsFunc(*rt.Mappings(), func(m rt.Mapping) bool { return address-m.Address < m.Size })
}

const pageSize = 4096
