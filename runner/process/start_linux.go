package process

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/control"
)

// Start starts a process. The caller must Close it.
func Start(spec Spec) (*Process, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	// Only our end goes to the poller, so that closing it ends a read.
	_ = unix.SetNonblock(pair[0], true)
	ours, theirs := os.NewFile(uintptr(pair[0]), "control socket"), os.NewFile(uintptr(pair[1]), "control socket")
	defer func() { _ = theirs.Close() }()

	memoryFile, memory, err := SharedMemory(control.MemorySize)
	if err != nil {
		_ = ours.Close()
		return nil, fmt.Errorf("cannot make %d bytes of shared memory: %w", control.MemorySize, err)
	}
	defer func() { _ = memoryFile.Close() }()

	p := &Process{
		socket:      ours,
		memory:      memory,
		meter:       meterIn(memory),
		messages:    make(chan control.Message, control.Slots),
		closing:     make(chan struct{}),
		suspensions: make(chan syscall.Signal, 1),
		done:        make(chan struct{}),
	}
	*p.meter = spec.Meter
	if err := p.spawn(spec, attributes(spec, theirs, memoryFile)); err != nil {
		_ = ours.Close()
		_ = unix.Munmap(memory)
		return nil, fmt.Errorf("cannot start %s: %w", spec.Path, err)
	}
	go p.listen()
	return p, nil
}

// SharedMemory returns a memory file for a process, and the caller's mapping of it.
func SharedMemory(size int) (*os.File, []byte, error) {
	fd, err := unix.MemfdCreate("acc", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, nil, err
	}
	file := os.NewFile(uintptr(fd), "shared memory")
	var memory []byte
	if err = unix.Ftruncate(fd, int64(size)); err == nil {
		// A program that could shrink the file could crash its host.
		_, err = unix.FcntlInt(file.Fd(), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK)
	}
	if err == nil {
		memory, err = unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err != nil {
		_ = file.Close()
		return nil, nil, err
	}
	return file, memory, nil
}

// attributes places the control descriptors high up, so that the program's
// own get the numbers that they would in a plain run.
func attributes(spec Spec, socket, memory *os.File) *syscall.ProcAttr {
	first := 200
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil {
		first = int(min(uint64(first), limit.Cur/2))
	}
	for fd := range spec.Files {
		first = max(first, fd+1)
	}
	table := make([]uintptr, first, first+2)
	for fd := range table {
		table[fd] = spec.Files[fd].Fd() // that of a nil file asks for it to be closed
	}
	env := slices.DeleteFunc(slices.Clone(spec.Env), func(entry string) bool {
		return strings.HasPrefix(entry, control.Env+"=")
	})
	return &syscall.ProcAttr{
		Dir:   spec.Dir,
		Env:   append(env, fmt.Sprintf("%s=%d,%d", control.Env, first, first+1)),
		Files: append(table, socket.Fd(), memory.Fd()),
		Sys:   &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL},
	}
}

// spawn gives the process a thread for life, because the parent-death signal
// comes when the thread that forked ends.
func (p *Process) spawn(spec Spec, attr *syscall.ProcAttr) error {
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		var err error
		p.pid, err = forkExec(spec, attr)
		started <- err
		if err == nil {
			p.reap()
		}
	}()
	return <-started
}

// umaskLock guards our own umask, which is the only way to set a child's.
var umaskLock sync.Mutex

func forkExec(spec Spec, attr *syscall.ProcAttr) (int, error) {
	umaskLock.Lock()
	defer umaskLock.Unlock()
	if spec.Umask != nil {
		defer unix.Umask(unix.Umask(*spec.Umask))
	}
	return syscall.ForkExec(spec.Path, spec.Args, attr)
}
