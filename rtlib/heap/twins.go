package heap

import (
	"cmp"
	"slices"

	"github.com/acc/acc/rtlib/control"
)

// A twin pairs unnamed static data with its counterpart in a foreign
// executable. The same way leads to both from what the variables held at first.
type twin struct{ place, address, size uintptr }

// twinOf returns the address of the counterpart of so many bytes at an old place, or 0.
func (d *Decoder) twinOf(place, size uintptr) uintptr {
	f := d.foreign
	if f.twins == nil {
		f.twins = d.findTwins()
	}
	i, found := slices.BinarySearchFunc(f.twins, place, func(t twin, place uintptr) int { return within(t.place, t.size, place) })
	if !found || place+size > f.twins[i].place+f.twins[i].size {
		return 0
	}
	return f.twins[i].address + place - f.twins[i].place
}

func (d *Decoder) findTwins() []twin {
	finder := newLiteralFinder(&d.plans, &d.statics)
	finder.decoder = d
	for _, s := range d.foreign.spans {
		address := d.statics.Start + uintptr(s.To)
		if s.Kind != control.Same || !d.statics.writable(address) {
			continue
		}
		if g := d.statics.globalAt(address); g != nil && g.address == address {
			finder.scan(task{address, d.plans.of(g.typ), 1}, uintptr(s.From))
		}
	}
	twins := make([]twin, len(finder.found))
	for i, t := range finder.found {
		twins[i] = twin{finder.places[i], t.address, t.count * t.plan.size}
	}
	Sort(twins, func(a, b twin) int { return cmp.Compare(a.place, b.place) })
	return twins
}

// fragment reads where unnamed static data lay and how many elements it has, and returns where they go.
func (d *Decoder) fragment(p *plan) task {
	place, count := uintptr(d.Uint()), uintptr(d.Uint())
	if d.foreign == nil {
		return task{d.statics.Start + place, p, count}
	}
	address := d.counterpart(place)
	if address == 0 {
		address = d.twinOf(place, count*p.size)
	}
	if address == 0 {
		address = d.adoptFragment(place, p, count)
	}
	return task{address, p, count}
}

// adoptFragment makes room in the heap for static data that no saved variable began
// with, such as the runtime's own, or that this executable sets up at run time.
func (d *Decoder) adoptFragment(place uintptr, p *plan, count uintptr) uintptr {
	f, size := d.foreign, count*p.size
	i, _ := slices.BinarySearchFunc(f.twins, place, func(t twin, place uintptr) int { return cmp.Compare(t.place+t.size-1, place) })
	if i < len(f.twins) && f.twins[i].place < place+size {
		d.fail("a " + p.typ.String() + " that a variable began with is in use, and this CPU's build has only part of it")
	}
	address := uintptr(allocate(p, count))
	f.twins = slices.Insert(f.twins, i, twin{place, address, size})
	return address
}
