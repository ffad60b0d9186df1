package heap

import (
	"math"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// An objectTable finds the objects that have been read, by their numbers, which
// count from 1. It takes four bytes for each, and grows without copying.
type objectTable struct {
	pages []objectPage
	last  objectPage
	far   map[uint32]uintptr // the few that lie gigabytes from the others of their page
	count uint32
}

type objectPage struct {
	base    uintptr
	offsets *[objectsPerPage]int32
}

const (
	objectsPerPage = 1 << 12
	farAway        = math.MinInt32
)

func (t *objectTable) add(address uintptr) uintptr {
	i := t.count % objectsPerPage
	if i == 0 {
		t.last = objectPage{address, new([objectsPerPage]int32)}
		t.pages = append(t.pages, t.last)
	}
	t.count++
	offset := int(address - t.last.base)
	if offset <= farAway || offset > math.MaxInt32 {
		if t.far == nil {
			t.far = map[uint32]uintptr{}
		}
		t.far[t.count], offset = address, farAway
	}
	t.last.offsets[i] = int32(offset)
	return address
}

func (t *objectTable) numbered(number uint32) uintptr {
	page := t.pages[(number-1)/objectsPerPage]
	if offset := page.offsets[(number-1)%objectsPerPage]; offset != farAway {
		return page.base + uintptr(offset)
	}
	return t.far[number]
}

// A batch is a run of objects of one type that the decoder has allocated ahead.
// Batches grow until each fills a span, which then needs no table of types.
type batch struct {
	next, end, stride uintptr
	wanted            int
}

const largestBatch = 1 << 10

// newObject allocates one object of a type that holds pointers.
func (d *Decoder) newObject(p *plan) uintptr {
	b := &p.batch
	if b.next == b.end {
		b.wanted = min(2*b.wanted+1, largestBatch)
		b.next, b.end, b.stride = rt.AllocateMany(rt.Descriptor(p.typ), b.wanted)
	}
	address := b.next
	b.next += b.stride
	d.work.push(task{address, p, 1})
	return d.objects.add(address)
}
