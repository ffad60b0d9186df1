package heap

import (
	"cmp"
	"reflect"
	"slices"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// A uintptr may be an address. In a program that calls C, the encoder refuses one
// that leads to C's memory. When the executable has moved, the decoder moves those
// that lead into it, such as the results of runtime.Callers. Other programs pay nothing.

// An addressWatch visits the uintptrs of the values that are written or read.
type addressWatch struct {
	visit func(at uintptr)
	// room returns how many bytes from an address belong to the same object; 0 to pass it over.
	room func(address uintptr) uintptr
	// visited has, for the end of each long array, the first element visited. Its slices may be many.
	visited map[uintptr]uintptr
	through uintptr // the pointer that is being followed, if any
}

// RefuseAddresses makes a new encoder refuse any uintptr for which ownedByC, if there is one, holds.
func (e *Encoder) RefuseAddresses(ownedByC func(address uintptr) bool) {
	if ownedByC == nil {
		return
	}
	e.plans.watch = &addressWatch{room: e.room, visited: map[uintptr]uintptr{}, visit: func(at uintptr) {
		if ownedByC(*word(at)) {
			if e.trace != nil {
				e.trace.at = cmp.Or(e.plans.watch.through, at)
			}
			e.refuse("a uintptr that seems to point to memory that Go does not own, such as C's")
		}
	}}
}

func (e *Encoder) room(address uintptr) uintptr {
	if s := e.stackAt(address); s != nil {
		return s.High - address
	}
	return roomInHeap(address)
}

func roomInHeap(address uintptr) uintptr {
	var object rt.Object
	if !rt.FindObject(address, &object) || address-object.Base > object.Size {
		return 0
	}
	return object.Base + object.Size - address
}

// A Placement is where an executable lies in memory.
type Placement struct{ Start, Size uint64 }

// Placed returns this process's Placement.
func Placed() Placement {
	layout := rt.Executable()
	return Placement{uint64(layout.Start), uint64(layout.End - layout.Start)}
}

// MoveAddresses tells a new decoder where the executable lay. It reports false if
// it now lies partly there, so that the old addresses cannot be told from the new.
// The caller must clear the runtime's marks afterwards.
func (d *Decoder) MoveAddresses(old Placement) bool {
	// Only a position-independent executable lies this high, where few other numbers do.
	const high = 1 << 32
	now := Placed()
	if d.foreign != nil || old == now || old.Size != now.Size || old.Start < high {
		return true
	}
	d.plans.watch = &addressWatch{room: roomInHeap, visited: map[uintptr]uintptr{}, visit: func(at uintptr) {
		if offset := uint64(*word(at)) - old.Start; offset < old.Size {
			*word(at) = uintptr(now.Start + offset)
		}
	}}
	return max(old.Start, now.Start)-min(old.Start, now.Start) >= now.Size
}

// spotsOf returns, as steps, where a value has uintptrs or points to pointer-free data that has.
func (ps *plans) spotsOf(p *plan) []step {
	if p.spots == nil {
		p.spots = ps.findSpots([]step{}, p.typ, 0)
	}
	return p.spots
}

func (ps *plans) findSpots(spots []step, t reflect.Type, offset uintptr) []step {
	add := func(op operation, length int) []step {
		if elem := ps.of(t.Elem()); !elem.pointers && len(ps.spotsOf(elem)) > 0 {
			return append(spots, step{op: op, offset: offset, size: uintptr(length), elem: elem})
		}
		return spots // what holds pointers has a plan of its own to follow
	}
	switch t.Kind() {
	case reflect.Uintptr:
		return append(spots, step{op: opInteger, offset: offset})
	case reflect.Pointer:
		return add(opPointer, 0)
	case reflect.Slice:
		return add(opSlice, 0)
	case reflect.Array:
		return add(opArray, t.Len())
	case reflect.Struct:
		for i := range t.NumField() {
			if field := t.Field(i); !slices.Contains(rt.ProcessFields(fullName(t)), field.Name) {
				spots = ps.findSpots(spots, field.Type, offset+field.Offset)
			}
		}
	}
	return spots
}

// watchValues visits the uintptrs of count values.
func (ps *plans) watchValues(p *plan, address, count uintptr) {
	if ps.watch == nil || len(ps.spotsOf(p)) == 0 {
		return
	}
	for i := range count {
		for _, s := range p.spots {
			switch at := address + i*p.size + s.offset; s.op {
			case opInteger:
				ps.watch.visit(at)
			case opArray:
				ps.watchValues(s.elem, at, s.size)
			case opPointer:
				ps.watchTarget(s.elem, at, 1)
			case opSlice:
				ps.watchTarget(s.elem, at, *word(at + 2*rt.WordSize))
			}
		}
	}
}

// watchTarget is watchValues for pointer-free data that the pointer at an address leads to,
// which may be less than its type says.
func (ps *plans) watchTarget(p *plan, at, count uintptr) {
	if ps.watch == nil || p.pointers || p.size == 0 || len(ps.spotsOf(p)) == 0 {
		return
	}
	address := *word(at)
	count = min(count, ps.watch.room(address)/p.size)
	if end := address + count*p.size; count >= manyElements {
		if first, seen := ps.watch.visited[end]; seen {
			count = (max(first, address) - address) / p.size
		}
		if count > 0 {
			ps.watch.visited[end] = address
		}
	}
	ps.watch.through = at
	ps.watchValues(p, address, count)
	ps.watch.through = 0
}
