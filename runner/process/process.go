// Package process starts one instrumented program and speaks the control
// protocol with it. It knows nothing of images, limits or policy.
package process

import (
	"os"
	"sync/atomic"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/control"
)

// A Spec says how to start a process.
type Spec struct {
	Path string
	Args []string
	Env  []string
	Dir  string
	// Umask is the process's file creation mask; nil for the caller's.
	Umask *int
	// Files are its descriptors, by number. It gets no others.
	Files map[int]*os.File
	// Meter is the state in which the program finds its meter.
	Meter control.Meter
}

// A Process is a hosted program. It leads a process group of its own, so that
// a signal to its host's group does not reach it a second time, and it dies
// with its host.
//
// The methods that exchange messages are for one goroutine at a time.
type Process struct {
	pid      int
	socket   *os.File
	memory   []byte
	meter    *control.Meter
	messages chan control.Message // closed when the program hangs up
	closing  chan struct{}

	interrupted atomic.Bool
	suspensions chan syscall.Signal
	done        chan struct{}
	status      syscall.WaitStatus
}

// Pid returns the process's id, which is also its group's.
func (p *Process) Pid() int { return p.pid }

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns how the process ended.
func (p *Process) Wait() syscall.WaitStatus {
	<-p.done
	return p.status
}

// Suspensions delivers the signal each time job control stops the process.
// It need not be read.
func (p *Process) Suspensions() <-chan syscall.Signal { return p.suspensions }

// Signal signals the process, unless it has ended.
func (p *Process) Signal(signal syscall.Signal) { p.signal(p.pid, signal) }

// SignalGroup signals the process and its children, unless it has ended.
func (p *Process) SignalGroup(signal syscall.Signal) {
	target := p.pid
	if group, err := unix.Getpgid(p.pid); err == nil && group == p.pid {
		target = -group
	}
	p.signal(target, signal)
}

// Interrupted reports whether the process was sent a signal that asks it to end.
func (p *Process) Interrupted() bool { return p.interrupted.Load() }

func (p *Process) signal(target int, signal syscall.Signal) {
	switch signal {
	case unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGTERM:
		p.interrupted.Store(true)
	}
	select {
	case <-p.done:
	default:
		_ = unix.Kill(target, signal) // it fails only if the process has just ended
	}
}

// Terminate sends a SIGTERM that the program will not ignore for its host's sake.
func (p *Process) Terminate() {
	atomic.StoreUint64(&p.meter.IgnoreTerm, 0)
	p.Signal(unix.SIGTERM)
}

// SetLimits changes those fields of the meter.
func (p *Process) SetLimits(cpu, mem, goroutines, pauseAt uint64) {
	atomic.StoreUint64(&p.meter.CPULimit, cpu)
	atomic.StoreUint64(&p.meter.MemLimit, mem)
	atomic.StoreUint64(&p.meter.GoroutineLimit, goroutines)
	atomic.StoreUint64(&p.meter.PauseAt, pauseAt)
}

// Kill ends the process and its children, and waits for it.
func (p *Process) Kill() {
	p.SignalGroup(unix.SIGKILL)
	p.Wait()
}

// Meter returns the counters as they stand, even after the process has ended.
func (p *Process) Meter() control.Meter {
	return control.Meter{
		Units:            atomic.LoadUint64(&p.meter.Units),
		AllocBytes:       atomic.LoadUint64(&p.meter.AllocBytes),
		PeakLive:         atomic.LoadUint64(&p.meter.PeakLive),
		MemWanted:        atomic.LoadUint64(&p.meter.MemWanted),
		GoroutinesWanted: atomic.LoadUint64(&p.meter.GoroutinesWanted),
		TiedChildren:     atomic.LoadUint64(&p.meter.TiedChildren),
	}
}

// Samples returns the samples in use, of a process that has ended.
func (p *Process) Samples() (used []control.Sample) {
	table := (*[control.Samples]control.Sample)(unsafe.Pointer(&p.memory[control.SamplesOffset]))
	for i := range table {
		if table[i].Units != 0 || table[i].Bytes != 0 {
			used = append(used, table[i])
		}
	}
	return used
}

// Close kills the process if it is still there, and frees what it was given.
func (p *Process) Close() {
	p.Kill()
	close(p.closing)
	_ = p.socket.Close()
	_ = unix.Munmap(p.memory)
}

func meterIn(memory []byte) *control.Meter { return (*control.Meter)(unsafe.Pointer(&memory[0])) }

// reap follows the process to its end.
func (p *Process) reap() {
	defer close(p.done)
	for {
		_, err := syscall.Wait4(p.pid, &p.status, syscall.WUNTRACED, nil)
		switch {
		case err == syscall.EINTR:
		case err == nil && p.status.Stopped():
			select {
			case p.suspensions <- p.status.StopSignal():
			default:
			}
		default:
			return
		}
	}
}
