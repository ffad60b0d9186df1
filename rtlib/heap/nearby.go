package heap

import rt "github.com/acc/acc/rtlib/goruntime"

// In a large linked structure, nearly every pointer is into a span that was met
// a moment ago, and to an object of the same type as then. A neighbourhood is
// what it takes to write those without asking the runtime.
type neighbourhood struct {
	rt.Span
	plan *plan
}

type neighbourhoods [512]neighbourhood

func (ns *neighbourhoods) of(address uintptr) *neighbourhood {
	return &ns[address/rt.AccSpanSize%uintptr(len(ns))]
}

func (ns *neighbourhoods) remember(object uintptr, p *plan) {
	if p.isMap || p.untyped || p.refusal != "" {
		return
	}
	if span := rt.SpanOf(object); span.Size != 0 && span.Slot < 2*p.size {
		*ns.of(object) = neighbourhood{span, p}
	}
}

// nearbyRef writes a pointer, and reports true, if it is one of those. The block must have room for a number.
func (e *Encoder) nearbyRef(address uintptr) bool {
	n := e.nearby.of(address)
	offset := address - n.Base
	if offset >= n.Size {
		return false
	}
	index := uintptr(uint64(offset) * n.Reciprocal >> 32)
	if offset != index*n.Slot || n.Types != 0 && *rt.At[uint32](n.Types + 4*index) != n.Type {
		return false
	}
	e.incomplete = true
	mark, p := rt.At[uint32](n.Marks+4*index), n.plan
	if *mark != 0 {
		e.put(e.seenPayload(*mark, e.objects)<<payloadShift | uint64(refSeen))
		return true
	}
	e.objects++
	*mark = e.objects
	if tag := (p.symbol-1)<<payloadShift | uint64(refObject); !e.putShort(tag) {
		e.put(tag)
	}
	e.work.push(task{address, p, 1})
	p.objects++
	p.bytes += uint64(p.size)
	return true
}
