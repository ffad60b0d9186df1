package heap

import rt "github.com/acc/acc/rtlib/goruntime"

// In a large linked structure, nearly every pointer is to a new object of the
// same type as the last, in the same span. A neighbourhood is what it takes to
// write those without asking the runtime.
type neighbourhood struct {
	rt.Span
	plan   *plan
	number uint32 // of its type, in the span's table
}

func (n *neighbourhood) slot(table, index uintptr) *uint32 { return rt.At[uint32](table + 4*index) }

func (n *neighbourhood) index(address uintptr) uintptr {
	return uintptr(uint64(address-n.Base) * n.Reciprocal >> 32)
}

func (n *neighbourhood) remember(object uintptr, p *plan) {
	if n.Span = rt.SpanOf(object); n.Slot >= 2*p.size || p.isMap || p.untyped || p.refusal != "" {
		n.Size = 0
	} else if n.Size != 0 {
		n.plan, n.number = p, *n.slot(n.Types, n.index(object))
	}
}

// likeTheLast writes a pointer, and reports true, if it is one of those.
func (e *Encoder) likeTheLast(address uintptr) bool {
	n := &e.last
	if address-n.Base >= n.Size {
		return false
	}
	index := n.index(address)
	mark := n.slot(n.Marks, index)
	if *mark != 0 || *n.slot(n.Types, index) != n.number || address != n.Base+index*n.Slot {
		return false
	}
	e.objects++
	*mark, e.incomplete = e.objects, true
	e.Uint((n.plan.symbol-1)<<payloadShift | uint64(refObject))
	e.work = append(e.work, task{address, n.plan, 1})
	n.plan.objects++
	n.plan.bytes += uint64(n.plan.size)
	return true
}
