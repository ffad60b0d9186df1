//go:build linux

package agent

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
	"github.com/acc/acc/rtlib/heap"
	"github.com/acc/acc/rtlib/internal/bridge"
)

// The saved state is, in order: stateVersion, the runtime's settings, the
// program's own mappings, the globals, a snapshot, and the weak handles. Then
// come the per-CPU globals and their weak handles, which another CPU passes over.
const stateVersion = 1

// A snapshot holds the roots that are not globals. The heap codec writes it like any other value.
type snapshot struct {
	goroutines []savedGoroutine // in the order in which to start them
	specials   []rt.Special
	timers     []unsafe.Pointer
	program    *bridge.AccProgram
	outside    outside
	sites      []callSite
}

type savedGoroutine struct {
	id                         uint64
	locked                     int32
	main, inCoroutine, blocked bool
	coroutine                  unsafe.Pointer
	member                     *rt.Member
	tuning                     *tuning      // of its thread
	frames                     []savedFrame // outermost first
}

type savedFrame struct {
	kind callKind
	name int32 // the number of its function's name, for tracebacks
	// variables is a frame type's struct, or for the other kinds, a *int64 deadline or a *reflect.Type.
	variables unsafe.Pointer
	deferred  *savedDefers
	callers   *rt.Ghost
}

type savedDefers struct {
	pending []func()
	exiting bool
	panics  []savedPanic // newest first
}

type savedPanic struct {
	value  any
	goexit bool
}

// A saving is the state of one save.
type saving struct {
	process  rt.Process
	snapshot *snapshot
	weak     []rt.Special
	stacks   []*heap.Stack
	layouts  frameLayouts
	summary  summarizer
	ownedByC func(address uintptr) bool // nil unless the program calls C
}

func (a *agent) save() (summary string, err error) {
	s, err := a.gather()
	if err != nil {
		return "", err
	}
	if err := cmp.Or(checkMappings(), a.origin.readChanges(s, a.stopped)); err != nil {
		return "", err
	}
	sender := &blockSender{link: &a.link}
	encoder := heap.NewEncoder(sender, s.stacks)
	err = s.write(encoder)
	sender.awaitAcks(0)
	if errors.Is(err, heap.ErrRefused) {
		encoder = heap.NewEncoder(new(discard), s.freshStacks())
		encoder.Explain(err, s.frameNames())
		err = cmp.Or(s.write(encoder), err)
	}
	return s.summary.encode(len(a.stopped), encoder.Usage()), err
}

func (a *agent) explainDescriptor(number int) string {
	// The runner asks about every descriptor that has leaked into the program, and a walk is slow.
	if !a.holding || !rt.FileIsOpen(number) {
		return ""
	}
	s, err := a.gather()
	if err != nil {
		return ""
	}
	encoder := heap.NewEncoder(new(discard), s.stacks)
	encoder.FindDescriptor(number, s.frameNames())
	if err := s.write(encoder); err != nil {
		if path, found := strings.CutSuffix(err.Error(), ": "); found {
			return path
		}
	}
	return ""
}

// gather reads the frames of every goroutine.
func (a *stopper) gather() (*saving, error) {
	s := &saving{snapshot: &snapshot{timers: rt.Timers(nil), program: *rt.Program()}, layouts: frameLayouts{}}
	rt.ReadProcess(&s.process)
	switch {
	case !a.holding:
		return nil, errors.New("the program is not stopped")
	case rt.Executable().Plugins:
		return nil, errors.New("the program has loaded a plugin")
	case s.process.HashedPointers:
		return nil, errors.New("the program has hashed a pointer with hash/maphash, and that hash would change")
	}
	heap.Sort(a.stopped, startOrder)
	s.snapshot.goroutines = make([]savedGoroutine, 0, len(a.stopped))
	for i := range a.stopped {
		g := &a.stopped[i]
		rt.PrefetchStack(a.stopped[min(i+lookAhead, len(a.stopped)-1)].G)
		s.stacks = append(s.stacks, &heap.Stack{Frames: g.frames, Low: g.StackLo, High: g.StackHi})
		saved, err := s.readGoroutine(g)
		if err != nil {
			return nil, err
		}
		s.snapshot.goroutines = append(s.snapshot.goroutines, saved)
	}
	s.snapshot.describeGhosts()
	heap.Sort(s.stacks, func(a, b *heap.Stack) int { return cmp.Compare(a.Low, b.Low) })
	for _, special := range rt.Specials(nil) {
		if special.Kind == rt.AccWeakHandle {
			s.weak = append(s.weak, special)
		} else {
			s.snapshot.specials = append(s.snapshot.specials, special)
		}
	}
	return s, nil
}

// startOrder puts coroutines first, since they must be waiting before anything
// switches to them, and then the blocked, who queue up again in their old order.
func startOrder(a, b goroutine) int {
	if a.State == b.State {
		return cmp.Compare(a.ParkedAt, b.ParkedAt)
	}
	states := []rt.GoroutineState{rt.AccInCoroutine, rt.AccBlocked, rt.AccInSyscall, rt.AccHeld}
	return slices.Index(states, a.State) - slices.Index(states, b.State)
}

func (s *saving) write(e *heap.Encoder) error {
	e.Uint(stateVersion)
	e.Bytes(heap.BytesOf(&s.process))
	e.Bytes(heap.BytesOf(new(heap.Placed())))
	e.RefuseAddresses(s.ownedByC)
	writeMappings(e)
	e.Globals()
	e.Root(unsafe.Pointer(s.snapshot))
	waiting := writeWeak(e, s.weak)
	e.PerCPUGlobals()
	writeWeak(e, waiting)
	return e.Close()
}

// writeWeak writes the handles that have been reached. A weak pointer does not
// keep its target, so it returns those whose handle or target may yet be.
func writeWeak(e *heap.Encoder, handles []rt.Special) (waiting []rt.Special) {
	weak := new([]rt.Special)
	for _, handle := range handles {
		if !e.Saved(handle.Object) || !e.Saved(handle.First) {
			waiting = append(waiting, handle)
		}
		if !e.Saved(handle.Object) {
			handle.Object = nil
		}
		if e.Saved(handle.First) {
			*weak = append(*weak, handle)
		}
	}
	e.Root(unsafe.Pointer(weak))
	return waiting
}

// freshStacks returns the stacks without the marks of an earlier walk.
func (s *saving) freshStacks() []*heap.Stack {
	fresh := make([]*heap.Stack, len(s.stacks))
	for i, old := range s.stacks {
		fresh[i] = &heap.Stack{Frames: old.Frames, Low: old.Low, High: old.High}
	}
	return fresh
}

func (s *saving) frameNames() map[uintptr]string {
	names := map[uintptr]string{}
	for _, g := range s.snapshot.goroutines {
		for _, frame := range g.frames {
			if frame.kind == rewritten {
				names[uintptr(frame.variables)] = rt.NameNumbered(frame.name)
			}
		}
	}
	return names
}

func (f *savedFrame) madeType() reflect.Type { return *(*reflect.Type)(f.variables) }
