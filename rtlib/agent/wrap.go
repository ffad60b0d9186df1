//go:build linux

package agent

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
	"github.com/acc/acc/rtlib/heap"
	"github.com/acc/acc/rtlib/internal/bridge"
)

// A wrapped domain is a wrapHeader and then a snapshot of its goroutines.
type wrapHeader struct {
	Magic      [8]byte
	Version    uint64
	Checksum   uint64 // of all that follows it
	Build      uint64 // a checksum of the program's code
	Keys       uint64 // of the process's hash keys, if the program has hashed with them
	Now, Clock int64
	Placed     heap.Placement
}

var wrapMagic = [8]byte{'a', 'c', 'c', 'w', 'r', 'a', 'p', 0}

const (
	wrapVersion  = 1
	wrapPatience = 5000 * millisecond
	// A goroutine in the middle of printing, say, holds what is not its own. A moment later it does not.
	wrapAttempts = 8
)

// errands counts the wraps and unwraps under way. They are not saved, so a checkpoint waits for them.
var errands atomic.Int32

func errand(work func()) {
	errands.Add(1)
	rt.GoExempt(func() {
		defer errands.Add(-1)
		rt.ClaimStop()
		defer rt.YieldStop()
		work()
	})
}

func wrap(d *bridge.AccDomain, bound []any, done func([]byte, error)) {
	errand(func() {
		var p stopper
		for attempt := 1; ; attempt++ {
			if err := p.stop(wrapPatience, true); err != nil {
				done(nil, err)
				return
			}
			wrapped, err := p.wrap(d, pointersOf(bound), attempt == wrapAttempts)
			if p.resume(); err == nil || attempt == wrapAttempts || !errors.Is(err, heap.ErrRefused) {
				done(wrapped, err)
				return
			}
			sleep(int64(attempt) * millisecond)
		}
	})
}

func pointersOf(values []any) (pointers []unsafe.Pointer) {
	for i := range values {
		pointers = append(pointers, rt.Words(&values[i]).Data)
	}
	return pointers
}

// wrap writes out a domain of the stopped program, and ends it.
func (p *stopper) wrap(d *bridge.AccDomain, bound []unsafe.Pointer, explain bool) ([]byte, error) {
	s, err := p.gather()
	if err != nil {
		return nil, err
	}
	inside, rest := &snapshot{timers: rt.TimersOf(d, nil)}, &snapshot{}
	var owned []unsafe.Pointer
	for i, g := range s.snapshot.goroutines {
		if g.member == nil || g.member.Domain != unsafe.Pointer(d) {
			rest.goroutines = append(rest.goroutines, g)
			continue
		}
		g.id, g.member.New = 0, true
		inside.goroutines = append(inside.goroutines, g)
		for _, lock := range g.member.Locks {
			owned = append(owned, (*rt.Interface)(unsafe.Pointer(&lock)).Data)
		}
		if waitsOn := p.stopped[i].WaitsOn; waitsOn != 0 {
			owned = append(owned, rt.Pointer(waitsOn))
		}
	}
	switch {
	case d.Cause != 0 || len(inside.goroutines) == 0:
		return nil, errors.New("it has ended")
	case int(d.Live) != len(inside.goroutines):
		return nil, errors.New("it has domains of its own, which must end first")
	}

	e := heap.NewEncoder(new(discard), s.stacks)
	e.MarkRest(bound)
	e.Globals()
	e.PerCPUGlobals()
	e.Root(unsafe.Pointer(rest))
	if explain {
		e.Explain(nil, s.frameNames())
	}
	out := &collector{bytes: make([]byte, unsafe.Sizeof(wrapHeader{}))}
	e.Cross(out)
	e.Root(unsafe.Pointer(inside))
	refusal := s.checkCopy(e, owned)
	header := wrapHeader{Magic: wrapMagic, Version: wrapVersion, Build: buildChecksum(), Now: s.process.Now, Clock: e.Clock(), Placed: heap.Placed()}
	if err := e.Close(); err != nil {
		return nil, err
	} else if refusal != nil {
		return nil, refusal
	}
	if s.process.MadeSeeds {
		header.Keys = checksum(s.process.HashKeys[:])
	}
	copy(out.bytes, heap.BytesOf(&header))
	(*wrapHeader)(unsafe.Pointer(&out.bytes[0])).Checksum = checksum(out.bytes[unsafe.Offsetof(header.Build):])
	rt.Vanish(d)
	return out.bytes, nil
}

// A passingRefusal may not hold a moment later.
type passingRefusal string

func (r passingRefusal) Error() string { return string(r) }
func (passingRefusal) Unwrap() error   { return heap.ErrRefused }

func (s *saving) checkCopy(e *heap.Encoder, owned []unsafe.Pointer) error {
	switch {
	case slices.ContainsFunc(owned, func(p unsafe.Pointer) bool { return !e.Saved(p) }):
		return passingRefusal("it holds or waits for a lock that it shares with the rest of the program")
	case slices.ContainsFunc(s.snapshot.specials, func(special rt.Special) bool { return e.Saved(special.Object) }):
		return passingRefusal("it reaches an object that has a finalizer or a cleanup")
	case slices.ContainsFunc(s.weak, func(special rt.Special) bool { return e.Saved(special.First) }):
		return passingRefusal("it holds a weak pointer")
	}
	return nil
}

func unwrap(wrapped []byte, into *bridge.AccDomain, bound []any, done func(error)) {
	errand(func() {
		var header wrapHeader
		size := copy(heap.BytesOf(&header), wrapped)
		if err := header.check(wrapped); err != nil {
			done(err)
			return
		}
		rt.StopWorld()
		d := heap.NewDecoder(&oneBlock{wrapped[size:]}, func(reason string) {
			rt.ClearMarks()
			rt.StartWorld()
			done(errors.New(reason))
			runtime.Goexit()
		})
		d.Join(pointersOf(bound), header.Clock)
		if !d.MoveAddresses(header.Placed) {
			rt.StartWorld()
			done(errors.New("this process has its code partly where the one that wrapped it had; unwrap it in another"))
			return
		}
		s := (*snapshot)(d.Root())
		d.Finish()
		shift := rt.Now() - header.Now
		s.adopt(d, shift)
		rt.ClearMarks()
		rt.StartWorld()
		s.start(shift)
		done(nil)
	})
}

func (h *wrapHeader) check(wrapped []byte) error {
	var process rt.Process
	rt.ReadProcess(&process)
	switch {
	case len(wrapped) < int(unsafe.Sizeof(*h)) || h.Magic != wrapMagic:
		return errors.New("the bytes are not a wrapped domain")
	case h.Version != wrapVersion || h.Build != buildChecksum():
		return errors.New("it was wrapped by another program, or another build of this one")
	case h.Checksum != checksum(wrapped[unsafe.Offsetof(h.Build):]):
		return errors.New("the bytes are damaged or cut short")
	case h.Keys != 0 && h.Keys != checksum(process.HashKeys[:]):
		return errors.New("the program that wrapped it has used hash/maphash, whose hashes differ in this process")
	}
	return nil
}

var buildChecksum = sync.OnceValue(func() uint64 {
	layout := rt.Executable()
	return checksum(rt.Bytes(layout.Text, layout.EndText-layout.Text)) + uint64(layout.End-layout.Start)
})

// checksum guards against accidents. Package hash/crc32 would be linked into every program.
func checksum(b []byte) uint64 {
	sum := uint64(len(b))
	for len(b) > 0 {
		var word uint64
		b = b[copy(heap.BytesOf(&word), b):]
		sum = (sum ^ word) * 0x9e3779b97f4a7c15
		sum ^= sum >> 32
	}
	return sum
}

// A collector gathers the stream in memory.
type collector struct {
	bytes []byte
	discard
}

func (c *collector) Swap(full []byte) ([]byte, error) {
	c.bytes = append(c.bytes, full...)
	return c.discard.Swap(nil)
}

type oneBlock struct{ bytes []byte }

func (b *oneBlock) Next() (block []byte, err error) {
	if block, b.bytes = b.bytes, nil; len(block) == 0 {
		err = errShort
	}
	return block, err
}
