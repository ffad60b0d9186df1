package heap

import (
	"errors"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// An Encoder writes values and all that they reach, each object once.
type Encoder struct {
	writer
	plans   plans
	statics statics
	stacks  []*Stack // by address
	symbols map[uintptr]uint64
	guessed map[string]*plan // by the types of their fields
	itabs   map[uintptr]bool

	objects uint32 // how many have been given numbers, from 1
	work    worklists
	// incomplete is set by a reference to an object whose contents come later.
	incomplete bool

	nearby neighbourhoods
	root   unsafe.Pointer // stored so that the compiler puts roots in the heap
	trace  *trace
	border *border

	stackObjects []rt.StackObject // scratch space
}

// NewEncoder returns an encoder for a program with the given stacks, which must be in order of address.
// Close must be called before the world starts again.
func NewEncoder(sink Sink, stacks []*Stack) *Encoder {
	return &Encoder{writer: writer{sink: sink}, statics: loadStatics(), stacks: stacks, symbols: map[uintptr]uint64{}, guessed: map[string]*plan{}}
}

// Root writes what pointer reaches.
func (e *Encoder) Root(pointer unsafe.Pointer) {
	e.root = pointer
	e.trace.root("", 0, nil)
	e.ref(uintptr(pointer), nil, 0)
	e.drain()
}

// Saved reports whether the object that holds the address has been written.
func (e *Encoder) Saved(pointer unsafe.Pointer) bool {
	var object rt.Object
	return rt.FindObject(uintptr(pointer), &object) && *object.Mark > e.border.outside()
}

// Close writes the last block, and returns the first error.
func (e *Encoder) Close() error {
	e.checkStatics()
	if e.used > 0 {
		e.flush()
	}
	rt.ClearMarks()
	return e.err
}

// ErrRefused is returned when a value cannot be saved. A traced encoder says which.
var ErrRefused = errors.New("a value cannot be saved")

func (e *Encoder) refuse(what string) {
	if e.err == nil && (e.border == nil || e.border.crossed) {
		e.err = ErrRefused
		if e.trace != nil {
			e.err = errors.New(e.trace.path() + ": " + what)
		}
	}
}

func (e *Encoder) drain() {
	for e.work.more() && e.err == nil {
		t := e.work.pop()
		if e.trace != nil {
			e.trace.enter(t)
		}
		switch {
		case t.plan == nil:
			e.mapEntries(t.address)
		case t.count == 1:
			e.value(t.plan, t.address)
		default:
			e.values(t.plan, t.address, t.count)
		}
	}
}

func (e *Encoder) values(p *plan, address, count uintptr) {
	if !p.pointers {
		e.Bytes(rt.Bytes(address, count*p.size))
		e.plans.watchValues(p, address, count)
		return
	}
	nested := e.work.nest(count)
	for i := range count {
		if e.value(p, address+i*p.size); nested {
			e.drainElement()
		}
	}
	if nested {
		e.work.unnest()
	}
}

// drainElement writes what one element of a large array or map has led to.
func (e *Encoder) drainElement() {
	if e.trace != nil {
		defer e.trace.returnTo(e.trace.current)
	}
	incomplete := e.incomplete
	e.drain()
	e.incomplete = incomplete
}

func (e *Encoder) value(p *plan, base uintptr) {
	steps := e.plans.stepsOf(p)
	for i := range steps {
		s := &steps[i]
		at := base + s.offset
		if e.trace != nil {
			e.trace.at = at
		}
		e.reserve(shortRun)
		switch s.op {
		case opBytes:
			if s.size%rt.WordSize == 0 && s.size <= shortRun {
				copyWords(e.cursor(), at, s.size)
				e.used += int(s.size)
			} else {
				e.Bytes(rt.Bytes(at, s.size))
			}
		case opInteger:
			x, last := uint64(*word(at)), &e.integers[s.entry]
			if difference := zigzag(x - *last); !e.putShort(difference) {
				e.put(difference)
			}
			*last = x
		case opPointer:
			if address := *word(at); address == 0 {
				e.putShort(controlNil)
			} else if !e.nearbyRef(address) {
				e.ref(address, s.elem, 1)
			}
		case opString:
			e.unshare(*word(at))
			e.sequence(*word(at), s.elem, *word(at + rt.WordSize))
		case opSlice:
			capacity := *word(at + 2*rt.WordSize)
			e.sequence(*word(at), s.elem, capacity)
			e.Uint(uint64(capacity - *word(at + rt.WordSize)))
		case opMap:
			e.ref(*word(at), mapHeader, 1)
		case opFunc:
			e.funcValue(*word(at))
		case opCode:
			e.code(*word(at))
		case opEmptyInterface:
			if e.typeRef(*word(at)); *word(at) != 0 {
				e.interfaceData(*word(at), at+rt.WordSize)
			}
		case opInterface:
			if e.itabRef(*word(at)); *word(at) != 0 {
				e.interfaceData(rt.At[rt.ItabHeader](*word(at)).Type, at+rt.WordSize)
			}
		case opArray:
			e.values(s.elem, at, s.size)
		case opIterator:
			e.iterator(at)
		case opDescriptor:
			e.descriptor(*rt.At[int](at), *word(at + s.size))
		}
	}
	if e.plans.watch != nil {
		e.plans.watchValues(p, base, 1)
	}
}

func (e *Encoder) sequence(address uintptr, elem *plan, count uintptr) {
	if count == 0 && address != 0 {
		address = e.statics.Zero // it need not keep anything alive
	}
	e.ref(address, elem, count)
	e.Uint(uint64(count))
}

func (e *Encoder) interfaceData(descriptor, at uintptr) {
	p := e.plans.at(descriptor)
	if rt.Header(p.typ).Direct() {
		e.value(p, at)
	} else {
		e.unshare(*word(at))
		e.ref(*word(at), p, 1)
		e.plans.watchTarget(p, at, 1)
	}
}

func (e *Encoder) funcValue(address uintptr) {
	switch {
	case address == 0:
		e.Uint(controlNil)
	case e.statics.holds(address):
		e.symbolRef(e.funcValueSymbol(address), 0)
	default:
		e.unshare(address)
		e.ref(address, nil, 0)
	}
}

func (e *Encoder) descriptor(number int, poller uintptr) {
	if e.trace != nil && e.trace.descriptor == number {
		e.trace.at = 0
		e.refuse("")
	}
	if e.border != nil {
		e.refuse("an open file")
	}
	if e.flag(poller != 0); poller != 0 {
		state := rt.ReadPoll(poller)
		e.Bytes(BytesOf(&state))
	}
}

// BytesOf returns the memory of a value that holds no pointers.
func BytesOf[T any](p *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(p)), unsafe.Sizeof(*p)) }

// mapHeader stands for the plan of what a map value points to.
var mapHeader = &plan{size: rt.MapSize, pointers: true, isMap: true}

// ref writes a pointer, which its type says is to count elements, unless elem is nil.
func (e *Encoder) ref(address uintptr, elem *plan, count uintptr) {
	var object rt.Object
	if address == 0 {
		e.Uint(controlNil)
	} else if rt.FindObject(address, &object) {
		e.objectRef(address, &object, elem, count)
	} else if e.statics.holds(address) {
		e.staticRef(address, elem, count)
	} else if !e.stackRef(address, elem, count) {
		e.foreignRef(address)
	}
}

func (e *Encoder) tag(kind refKind, payload uint64, offset uintptr) {
	tag := payload<<payloadShift | uint64(kind)
	if offset != 0 {
		tag |= interiorBit
	}
	e.Uint(tag)
}

func (e *Encoder) control(control uint64) { e.tag(refControl, control, 0) }

func (e *Encoder) offset(offset uintptr) {
	if offset != 0 {
		e.Uint(uint64(offset))
	}
}

func (e *Encoder) objectRef(address uintptr, object *rt.Object, elem *plan, count uintptr) {
	if e.border != nil && e.atBorder(address, object, elem, count) {
		return
	}
	var p *plan
	if object.Type != nil {
		p = e.plans.at(uintptr(object.Type))
		if p.descriptor {
			e.symbolRef(e.typeSymbol(e.plans.at(object.Base)), address-object.Base)
			return
		}
		if p.untyped && *object.Mark == 0 {
			object.Size = p.size
			layout := rt.StackObject{Address: object.Base, Size: p.size, PointerBytes: rt.Header(p.typ).PointerBytes, Mask: rt.PointerMask(object.Type)}
			p = e.planOfUntyped(&layout, address, elem, count)
		}
	}
	e.allocationRef(address, object, p, elem)
	if p != nil && p.symbol != 0 && uintptr(object.Type) == uintptr(rt.Descriptor(p.typ)) && e.trace == nil && e.border == nil {
		e.nearby.remember(object.Base, p)
	}
}

// allocationRef writes a pointer into an object of the heap or of a stack,
// whose elements have the plan p, or which holds no pointers if p is nil.
func (e *Encoder) allocationRef(address uintptr, object *rt.Object, p, elem *plan) {
	offset := address - object.Base
	closure := p == nil && elem == nil && offset+rt.WordSize <= object.Size && e.statics.isFunction(*word(address))
	if closure {
		e.control(controlClosure)
	}
	if p != nil {
		e.incomplete = true
	}
	if *object.Mark != 0 {
		e.tag(refSeen, e.seenPayload(*object.Mark, e.objects), offset)
	} else {
		e.objects++
		*object.Mark = e.objects
		e.newObject(object, offset, p, elem)
	}
	e.offset(offset)
	if closure {
		e.code(*word(address))
	}
}

func (e *Encoder) newObject(object *rt.Object, offset uintptr, p, elem *plan) {
	if p == nil {
		e.tag(refBytes, uint64(object.Size), offset)
		e.Bytes(rt.Bytes(object.Base, object.Size))
		if elem != nil && elem != mapHeader {
			elem.objects++
			elem.bytes += uint64(object.Size)
		}
		return
	}
	if p.refusal != "" {
		e.refuse(p.refusal)
	}
	t := task{object.Base, p, 1}
	switch {
	case p.isMap:
		t.plan = nil
		e.tag(refMap, 0, offset)
	case object.Size < 2*p.size:
		e.tag(refObject, e.typeSymbol(p), offset)
	default:
		t.count = object.Size / p.size
		e.tag(refArray, e.typeSymbol(p), offset)
		e.Uint(uint64(t.count))
	}
	e.later(t)
}

func (e *Encoder) later(t task) {
	e.work.push(t)
	if t.plan != nil {
		t.plan.objects++
		t.plan.bytes += uint64(t.count * t.plan.size)
	}
	if e.trace != nil {
		e.trace.discover(t)
	}
}

// Go takes no pointer below this for an address.
const firstAddress = 4096

func (e *Encoder) foreignRef(address uintptr) {
	if s := &e.statics; address >= s.Arguments && address <= s.EndArguments {
		e.allocationRef(address, &rt.Object{Base: s.Arguments, Size: s.EndArguments + 1 - s.Arguments, Mark: &s.argumentsMark}, nil, nil)
		return
	}
	if e.isItab(address) {
		e.itabRef(address)
		return
	}
	if target := rt.StaticWeakTarget(address); target != 0 {
		e.control(controlWeak)
		e.staticRef(target, nil, 0)
		return
	}
	known := address < firstAddress
	for _, m := range *rt.Mappings() {
		known = known || address-m.Address <= m.Size && e.border == nil
	}
	if !known {
		e.refuse("a pointer to memory that Go does not own, such as C's")
	}
	e.incomplete = true
	e.control(controlAddress)
	e.Uint(uint64(address))
}

// A TypeUsage totals the objects of one type that have been written.
type TypeUsage struct {
	Type           string
	Objects, Bytes uint64
}

// Usage returns the totals by type, in no order.
func (e *Encoder) Usage() []TypeUsage {
	var usage []TypeUsage
	for _, p := range e.plans.all {
		if p.objects > 0 && !isFrame(p.typ) {
			usage = append(usage, TypeUsage{p.typ.String(), p.objects, p.bytes})
		}
	}
	return usage
}
