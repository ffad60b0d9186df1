// Package lease times the right of a job to run. Its clock is shared by all of
// a host's processes and, unlike that of Go's timers, counts the time for which
// the host was suspended: a job must not wake up beside its successor.
package lease

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// An Instant is a time since the host booted.
type Instant = time.Duration

// Now reads the clock.
func Now() Instant {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // every kernel has it
	return Instant(now.Nano())
}

// A Timer calls a function when a lease ends.
type Timer struct{ file *os.File }

// Start has expire called at that instant. The caller must Stop the timer.
func Start(end Instant, expire func()) (*Timer, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_BOOTTIME, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	t := &Timer{os.NewFile(uintptr(fd), "lease")}
	t.Extend(end)
	go func() {
		if _, err := t.file.Read(make([]byte, 8)); err == nil {
			expire()
		}
	}()
	return t, nil
}

// Extend moves the end of a lease that has not ended.
func (t *Timer) Extend(end Instant) {
	if raw, err := t.file.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // it fails only after Stop
			_ = unix.TimerfdSettime(int(fd), unix.TFD_TIMER_ABSTIME, &unix.ItimerSpec{Value: unix.NsecToTimespec(max(1, int64(end)))}, nil)
		})
	}
}

// Stop gives the lease up. It does nothing to a nil timer.
func (t *Timer) Stop() {
	if t != nil {
		_ = t.file.Close()
	}
}
