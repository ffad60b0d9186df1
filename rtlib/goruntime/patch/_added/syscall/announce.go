package syscall

// A program that has an image tells its runner of each call that will change a
// file, and waits until that is in the journal. Package runner/files is the other
// side. Away from home these calls go to the deputy like any others.
//
// It all happens within the system call, without a P and with no room for the stack to move.

import (
	"runtime"
	"unsafe"
)

const (
	accOpening = 1 + iota
	accMaking
	accRemoving
	accRenaming
	accOverwriting
)

type accAnnouncement struct {
	action, flags int32
	folders       [2]int32
	paths         [2]uintptr
}

const accSysOpenat2 = 437

//go:nosplit
//go:norace
func accAnnounceCall(trap, a1, a2, a3, a4, a5 uintptr) {
	if trap == SYS_READ || trap == SYS_WRITE || runtime.AccWatcher() == 0 {
		return
	}
	a := accAnnouncement{folders: [2]int32{int32(a1), int32(a3)}, paths: [2]uintptr{a2}}
	switch {
	case trap == SYS_OPENAT:
		a.action, a.flags = accOpening, int32(a3)
	case trap == accSysOpenat2 && a3 != 0:
		a.action, a.flags = accOpening, **(**int32)(unsafe.Pointer(&a3))
	case trap == SYS_TRUNCATE:
		a.action, a.flags, a.folders[0], a.paths[0] = accOpening, O_TRUNC, _AT_FDCWD, a1
	case trap == SYS_MKDIRAT, trap == SYS_MKNODAT:
		a.action = accMaking
	case trap == SYS_SYMLINKAT:
		a.action, a.folders[0], a.paths[0] = accMaking, int32(a2), a3
	case trap == SYS_LINKAT:
		a.action, a.folders[0], a.paths[0] = accMaking, int32(a3), a4
	case trap == SYS_UNLINKAT:
		a.action = accRemoving
	case trap == SYS_RENAMEAT:
		a.action, a.paths[1] = accRenaming, a4
	case runtime.GOARCH == "amd64" && trap == 316, runtime.GOARCH == "arm64" && trap == 276: // renameat2
		a.action, a.flags, a.paths[1] = accRenaming, int32(a5), a4
	case trap == SYS_PWRITE64, trap == SYS_PWRITEV, trap == SYS_FTRUNCATE, trap == SYS_FALLOCATE,
		trap == SYS_LSEEK && (a2 != 0 || a3 == 0): // but not to ask for the offset, or to go to the end
		a.action, a.paths[0] = accOverwriting, 0
	case trap == SYS_MMAP && a4&(MAP_SHARED|MAP_ANON) == MAP_SHARED:
		a.action, a.folders[0], a.paths[0] = accOverwriting, int32(a5), 0
	case trap == SYS_CLOSE:
		runtime.AccSetOverwriting(a1, false)
	case trap == SYS_DUP3:
		runtime.AccSetOverwriting(a2, false)
	}
	switch fd := uintptr(a.folders[0]); {
	case a.action == 0, a.action == accOpening && a.flags&(O_ACCMODE|O_CREAT|O_TRUNC) == O_RDONLY:
	case a.action != accOverwriting:
		a.send()
	case !runtime.AccIsOverwriting(fd):
		a.send()
		runtime.AccSetOverwriting(fd, true)
	}
}

// send makes no announcement if there is no descriptor to spare.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (a *accAnnouncement) send() {
	fd, _, err := RawSyscall6(SYS_SOCKET, AF_UNIX, SOCK_SEQPACKET|SOCK_CLOEXEC, 0, 0, 0, 0)
	if err != 0 {
		return
	}
	address := [11]byte{AF_UNIX}
	*(*uint64)(unsafe.Pointer(&address[3])) = runtime.AccWatcher()
	var reply byte
	parts := [3][2]uintptr{{uintptr(unsafe.Pointer(a)), unsafe.Offsetof(a.paths)}}
	for i, path := range &a.paths {
		parts[1+i] = [2]uintptr{path, accPathSize(path)}
	}
	var n uintptr
	for err = EINTR; err == EINTR; {
		_, _, err = RawSyscall6(SYS_CONNECT, fd, uintptr(unsafe.Pointer(&address)), unsafe.Sizeof(address), 0, 0, 0)
	}
	if err == 0 {
		for err = EINTR; err == EINTR; {
			_, _, err = RawSyscall6(SYS_WRITEV, fd, uintptr(unsafe.Pointer(&parts)), uintptr(len(parts)), 0, 0, 0)
		}
		for err = EINTR; err == EINTR; {
			n, _, err = RawSyscall6(SYS_READ, fd, uintptr(unsafe.Pointer(&reply)), 1, 0, 0, 0)
		}
	}
	RawSyscall6(SYS_CLOSE, fd, 0, 0, 0, 0, 0)
	if n != 1 {
		runtime.AccLoseWatcher()
	}
}

// accPathSize counts the zero byte too.
//
//go:nosplit
//go:norace
//go:nocheckptr
func accPathSize(path uintptr) (size uintptr) {
	for path != 0 && size < PathMax {
		if size++; *(*byte)(unsafe.Pointer(path + size - 1)) == 0 {
			break
		}
	}
	return size
}
