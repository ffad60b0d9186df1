//go:build linux

package deputy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"os"
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/away"
	"github.com/acc/acc/runner/process"
)

// A mailbox is the relay's side of what package away describes.
type mailbox struct {
	*away.AccMailbox
	memory          []byte
	bell            *net.UnixConn
	theirBell, file *os.File
	tuned           time.Time
}

func newMailbox() (_ *mailbox, err error) {
	m := new(mailbox)
	defer func() {
		if err != nil {
			m.close()
		}
	}()
	if m.file, m.memory, err = process.SharedMemory(sizeOf[away.AccMailbox]()); err != nil {
		return nil, err
	}
	m.AccMailbox = (*away.AccMailbox)(unsafe.Pointer(&m.memory[0]))
	for _, number := range local {
		m.Local[number/64] |= 1 << (number % 64)
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	// The relay signals the process, so it takes the pid from the kernel.
	errSender := unix.SetsockoptInt(pair[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1)
	ours := os.NewFile(uintptr(pair[0]), "bell")
	m.theirBell = os.NewFile(uintptr(pair[1]), "bell")
	conn, err := net.FileConn(ours)
	m.bell, _ = conn.(*net.UnixConn)
	return m, errors.Join(errSender, err, ours.Close())
}

// meet returns the process's pid, and descriptors of its memory and its poller.
func (m *mailbox) meet() (pid int, fds []int, err error) {
	extras := make([]byte, unix.CmsgSpace(unix.SizeofUcred)+unix.CmsgSpace(2*4))
	_, length, _, _, err := m.bell.ReadMsgUnix(make([]byte, 1), extras)
	if err != nil {
		return 0, nil, err
	}
	if pid, fds = parseExtras(extras[:length]); pid <= 0 || len(fds) != 2 {
		for _, fd := range fds {
			_ = unix.Close(fd)
		}
		m.silence()
		return 0, nil, errMalformed
	}
	return pid, fds, nil
}

// parseExtras returns the sender and the descriptors of a message on a Unix socket.
func parseExtras(data []byte) (pid int, fds []int) {
	messages, _ := unix.ParseSocketControlMessage(data) // the kernel wrote them
	for i := range messages {
		if sender, err := unix.ParseUnixCredentials(&messages[i]); err == nil {
			pid = int(sender.Pid)
		} else if more, err := unix.ParseUnixRights(&messages[i]); err == nil {
			fds = append(fds, more...)
		}
	}
	return pid, fds
}

// rung yields the slots that hold a call, until silence.
func (m *mailbox) rung() iter.Seq[*away.AccSlot] {
	return func(yield func(*away.AccSlot) bool) {
		bell, number := bufio.NewReader(m.bell), make([]byte, 4)
		for {
			if _, err := io.ReadFull(bell, number); err != nil || !yield(&m.Slots[native.Uint32(number)%uint32(len(m.Slots))]) {
				return
			}
			m.tune()
		}
	}
}

// tune lets a thread stay awake for its answer, and so spare it a wake-up, unless
// the host is busy. Then it would lose its turn, and get it back later than a sleeper.
func (m *mailbox) tune() {
	const every, spin = 100 * time.Millisecond, 100 * time.Microsecond
	if time.Since(m.tuned) < every {
		return
	}
	m.tuned = time.Now()
	var average float64
	var runnable int
	load, _ := os.ReadFile("/proc/loadavg") // without it, threads sleep
	if _, err := fmt.Sscanf(string(load), "%f %f %f %d/", &average, &average, &average, &runnable); err == nil && runnable <= runtime.NumCPU()+1 {
		atomic.StoreInt64(&m.Spin, spin.Nanoseconds())
	} else {
		atomic.StoreInt64(&m.Spin, 0)
	}
}

// finish lets the thread that waits for a slot go on.
func finish(slot *away.AccSlot, result int64) {
	const futexWake = 1
	slot.Result = result
	if atomic.SwapUint32(&slot.State, away.AccSlotDone) == away.AccSlotAsleep {
		_, _, _ = unix.RawSyscall(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&slot.State)), futexWake, 1)
	}
}

func (m *mailbox) silence() {
	if m.bell != nil {
		_ = m.bell.Close()
	}
}

func (m *mailbox) close() {
	m.silence()
	_, _, _ = m.theirBell.Close(), m.file.Close(), unix.Munmap(m.memory) // any may be missing
}
