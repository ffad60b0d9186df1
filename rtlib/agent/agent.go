//go:build linux

// Package agent is the part of an instrumented program that serves the runner.
// accbuild links it into every program. It does nothing unless accrun started
// the process.
//
// The agent is not rewritten, and neither is it saved: each process has its own.
package agent

import (
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/acc/acc/rtlib/control"
	rt "github.com/acc/acc/rtlib/goruntime"
	"github.com/acc/acc/rtlib/heap"
)

type agent struct {
	link
	meter *control.Meter
	stopper
	origin *origin
	// request is what the program has asked of the runner, until that is answered.
	request  string
	prepared bool // the program's hooks have run for this save
}

func init() {
	rt.Hooks().Wrap, rt.Hooks().Unwrap = wrap, unwrap
	a, ok := connect(rt.ControlEnv())
	if !ok {
		rt.RaiseSignals(0) // an inherited environment may have had them held
		return
	}
	heap.RememberLiterals()
	a.origin = readOrigin()
	m := a.meter
	counters := rt.Counters{
		Units: &m.Units, AllocBytes: &m.AllocBytes, PeakLive: &m.PeakLive,
		MemWanted: &m.MemWanted, GoroutinesWanted: &m.GoroutinesWanted, PauseAt: &m.PauseAt, IgnoreTerm: &m.IgnoreTerm,
		MemLimit: &m.MemLimit, CPULimit: &m.CPULimit, GoroutineLimit: &m.GoroutineLimit, Watcher: &m.Watcher,
	}
	if m.Profile != 0 {
		counters.Samples, counters.SampleCount = unsafe.Pointer(&a.memory[control.SamplesOffset]), control.Samples
	}
	rt.Attach(counters, a.socket, m.Restore != 0, a.serve)
}

// connect reports false if the descriptors are not the runner's, as when C code
// in a hosted program has passed its environment on to this one.
func connect(env string) (*agent, bool) {
	first, second, _ := strings.Cut(env, ",")
	socket, err1 := strconv.Atoi(first)
	file, err2 := strconv.Atoi(second)
	var stat syscall.Stat_t
	if err1 != nil || err2 != nil || syscall.Fstat(file, &stat) != nil || stat.Size != control.MemorySize {
		return nil, false
	}
	address, _, errno := syscall.RawSyscall6(syscall.SYS_MMAP, 0, control.MemorySize,
		syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED, uintptr(file), 0)
	if errno != 0 {
		return nil, false
	}
	*rt.Mappings() = nil // it is not one of the program's
	syscall.CloseOnExec(file)
	syscall.CloseOnExec(socket)
	memory := rt.Bytes(address, control.MemorySize)
	_, returning := handover()
	return &agent{
		link:  link{socket: socket, memoryFile: file, memory: memory, returning: returning},
		meter: (*control.Meter)(unsafe.Pointer(&memory[0])),
	}, true
}

func (a *agent) serve() {
	if a.returning {
		a.send(control.Message{Kind: control.Done})
	}
	if a.meter.Restore != 0 {
		if isAway() {
			if err := meetRelay(); err != nil {
				a.abandon(err.Error())
			}
		}
		a.restore()
	}
	for {
		reached := false
		if a.request == "" {
			reached, a.request = rt.Await()
		}
		if reached || a.request != "" {
			a.send(control.Message{Kind: control.Reached, Text: a.request})
		}
		a.converse()
	}
}

// converse answers the runner until it lets the program go on.
func (a *agent) converse() {
	for {
		switch m := a.receive(); m.Kind {
		case control.Stop:
			if err := a.prepareAndStop(int64(m.Number)*millisecond, m.Text == control.Urgent); err != nil {
				a.refuse(err)
			} else {
				tellStopped()
				if rt.HasTiedChildren() {
					atomic.StoreUint64(&a.meter.TiedChildren, 1)
				}
				a.send(control.Message{Kind: control.Stopped, Text: a.ownDescriptors()})
			}
		case control.Save:
			if summary, err := a.save(); err != nil {
				a.refuse(err)
			} else {
				a.send(control.Message{Kind: control.Saved, Text: summary})
			}
		case control.Explain:
			a.send(control.Message{Kind: control.Explained, Text: a.explainDescriptor(int(m.Number))})
		case control.Resume:
			a.goOn(m)
			return
		default:
			a.refuse(errors.New("unexpected message " + strconv.Itoa(int(m.Kind))))
		}
	}
}

func (a *agent) refuse(err error) {
	a.send(control.Message{Kind: control.Refused, Text: err.Error()})
}

func (a *agent) ownDescriptors() string {
	list := strconv.Itoa(a.socket) + "," + strconv.Itoa(a.memoryFile)
	for _, fd := range rt.OwnDescriptors() {
		list += "," + strconv.Itoa(fd)
	}
	return list
}
