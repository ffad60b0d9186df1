package control

import (
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"unsafe"
)

// These use raw system calls only, because the agent calls them with the world stopped.

// Descriptors lists the descriptors of this process.
func Descriptors() (list []int, err error) {
	path, cwd := []byte("/proc/self/fd\x00"), -100
	folder, _, errno := syscall.RawSyscall(syscall.SYS_OPENAT, uintptr(cwd), uintptr(unsafe.Pointer(&path[0])), syscall.O_RDONLY|syscall.O_CLOEXEC)
	if errno != 0 {
		return nil, errno
	}
	defer syscall.RawSyscall(syscall.SYS_CLOSE, folder, 0, 0) //nolint:errcheck // it was only read
	for buffer := make([]byte, 1<<14); ; {
		n, _, errno := syscall.RawSyscall(syscall.SYS_GETDENTS64, folder, uintptr(unsafe.Pointer(&buffer[0])), uintptr(len(buffer)))
		if errno != 0 {
			return nil, errno
		} else if n == 0 {
			return list, nil
		}
		_, _, names := syscall.ParseDirent(buffer[:n], -1, nil)
		for _, name := range names {
			if fd, _ := strconv.Atoi(name); fd != int(folder) {
				list = append(list, fd)
			}
		}
	}
}

// Inheritable reports whether a descriptor is open and would outlast an exec.
func Inheritable(fd int) bool {
	flags, _, errno := syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFD, 0)
	return errno == 0 && flags&syscall.FD_CLOEXEC == 0
}

// SetInheritable changes that.
func SetInheritable(fd int, inheritable bool) {
	flags := uintptr(syscall.FD_CLOEXEC)
	if inheritable {
		flags = 0
	}
	_, _, _ = syscall.RawSyscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_SETFD, flags) // it fails only if fd is not open
}

// Exec replaces this process's code, and keeps the given descriptors open. If it
// fails, they are as they were.
//
// Unlike syscall.Exec it leaves the limit on descriptors raised, or a program
// that has many might not be able to load its libraries.
func Exec(path string, args, env []string, keep []int) error {
	pathPointer, err1 := syscall.BytePtrFromString(path)
	argPointers, err2 := syscall.SlicePtrFromStrings(args)
	envPointers, err3 := syscall.SlicePtrFromStrings(env)
	if err1 != nil || err2 != nil || err3 != nil {
		return syscall.EINVAL
	}
	for _, fd := range slices.DeleteFunc(slices.Clone(keep), Inheritable) {
		SetInheritable(fd, true)
		defer SetInheritable(fd, false)
	}
	// These mean nothing to a Go program that has not asked for them, but would end
	// the process before Go has set its handlers.
	for _, signal := range []syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM} {
		const ignore = 1
		defer SwapAction(signal, SwapAction(signal, &Action{Handler: ignore}))
	}
	// The signal for the runner's death is a property of one thread, and only this one will remain.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_, _, errno := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_PDEATHSIG, uintptr(syscall.SIGKILL), 0)
	if errno == 0 {
		_, _, errno = syscall.RawSyscall(syscall.SYS_EXECVE,
			uintptr(unsafe.Pointer(pathPointer)), uintptr(unsafe.Pointer(&argPointers[0])), uintptr(unsafe.Pointer(&envPointers[0])))
	}
	return errno
}

// An Action is the kernel's record of what a signal does.
type Action struct{ Handler, Flags, Restorer, Mask uintptr }

// SwapAction returns a signal's action, and sets another unless that is nil.
func SwapAction(signal syscall.Signal, action *Action) (old *Action) {
	old = new(Action)
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, // it fails only for a signal that has no action
		uintptr(signal), uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(old)), unsafe.Sizeof(old.Mask), 0, 0)
	return old
}
