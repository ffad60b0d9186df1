package heap

import (
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// A border parts one piece of the program, which is to be copied, from the
// rest. The encoder walks the rest first, only to mark it. Then, for the piece:
//
//   - Globals are shared, by name, and so is an object that a global points at directly.
//   - Strings, closures and values in interfaces never change, so they are copied.
//   - Any other object that the rest reaches too is refused.
type border struct {
	bound   []unsafe.Pointer
	crossed bool
	last    uint32 // the number of the rest's last object
	// shared finds the word of a global that points into an object.
	shared map[uintptr]sharedWord
	// tiny records which bytes the rest uses of a block that the allocator has filled with several small objects.
	tiny map[uintptr]uint16
}

type sharedWord struct {
	global *global
	offset uintptr
}

const tinyBlock = 16

func (b *border) outside() uint32 {
	if b == nil {
		return 0
	}
	return b.last
}

// MarkRest makes a new encoder only mark what it is given, until Cross. It
// does not follow pointers to the bound objects.
func (e *Encoder) MarkRest(bound []unsafe.Pointer) {
	e.border = &border{bound: bound, shared: map[uintptr]sharedWord{}, tiny: map[uintptr]uint16{}}
}

// Cross starts writing, to a new sink, the piece that is to be copied.
func (e *Encoder) Cross(sink Sink) {
	b := e.border
	b.crossed, b.last = true, e.objects
	for _, g := range e.statics.globals {
		pointerBytes, mask := rt.Header(g.typ).PointerBytes, rt.PointerMask(rt.Descriptor(g.typ))
		for offset := uintptr(0); offset < pointerBytes; offset += rt.WordSize {
			var object rt.Object
			if isPointer(mask, pointerBytes, offset) && rt.FindObject(*word(g.address + offset), &object) {
				b.shared[object.Base] = sharedWord{g, offset}
			}
		}
	}
	e.writer, e.plans, e.symbols, e.statics.unknown = writer{sink: sink}, plans{partial: true}, map[uintptr]uint64{}, nil
	e.statics.argumentsMark = 0
	clear(e.guessed)
}

// unshare lets the piece have its own copy of an object that never changes.
func (e *Encoder) unshare(address uintptr) {
	var object rt.Object
	if b := e.border; b != nil && b.crossed && rt.FindObject(address, &object) && *object.Mark <= b.last {
		*object.Mark = 0
	}
}

// atBorder reports true if it has written the reference.
func (e *Encoder) atBorder(address uintptr, object *rt.Object, elem *plan, count uintptr) bool {
	b := e.border
	for i, bound := range b.bound {
		if uintptr(bound) == object.Base {
			e.symbolRef(e.define(object.Base, symbolBound, func() { e.Uint(uint64(i)) }), address-object.Base)
			return true
		}
	}
	used := ^uint16(0)
	if isTiny := object.Type == nil && object.Size == tinyBlock; isTiny && elem != nil {
		used = uint16((1<<min(count*elem.size, tinyBlock) - 1) << (address - object.Base))
		if !b.crossed {
			b.tiny[object.Base] |= used
		} else if rest, known := b.tiny[object.Base]; known && rest&used == 0 {
			e.unshare(address)
		}
	} else if isTiny && !b.crossed {
		b.tiny[object.Base] = used
	}
	if !b.crossed || *object.Mark == 0 || *object.Mark > b.last || object.Type != nil && e.plans.at(uintptr(object.Type)).descriptor {
		return false
	}
	w, found := b.shared[object.Base]
	if !found {
		e.refuse("the rest of the program reaches this too, so it can be neither copied nor left behind")
		e.Uint(controlNil)
		return true
	}
	e.symbolRef(e.define(object.Base, symbolShared, func() {
		e.Text(w.global.name)
		e.Uint(uint64(w.offset))
		e.Text(shapeOf(object))
	}), address-object.Base)
	return true
}

func shapeOf(object *rt.Object) string {
	shape := string(BytesOf(&object.Size))
	if object.Type != nil {
		shape += typeName(rt.TypeAt(uintptr(object.Type)))
	}
	return shape
}

// Join makes a new decoder read a piece into a running program. clock is the
// monotonic reading, from package time's base, at which the piece was written.
func (d *Decoder) Join(bound []unsafe.Pointer, clock int64) {
	for _, pointer := range bound {
		d.bound = append(d.bound, uintptr(pointer))
	}
	d.plans.partial, d.clockShift = true, d.statics.clock()-clock
}

// Clock returns the monotonic reading that package time would give now.
func (e *Encoder) Clock() int64 { return e.statics.clock() }

func (s *statics) clock() int64 {
	if base := s.named(rt.ClockBase); base != nil {
		return rt.Now() - *rt.At[int64](base.address)
	}
	return 0
}

func (d *Decoder) shared() uintptr {
	name, offset, shape := d.Text(), uintptr(d.Uint()), d.Text()
	var object rt.Object
	if !rt.FindObject(*word(d.Global(name) + offset), &object) || shapeOf(&object) != shape {
		d.fail("the domain uses what " + name + " pointed to, and here that is something else")
	}
	return object.Base
}
