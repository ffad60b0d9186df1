package heap

import (
	"reflect"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// A Decoder builds again what an Encoder wrote, when called in the same order.
// No collection may run until the results are reachable.
type Decoder struct {
	reader
	plans   plans
	statics statics
	symbols []symbol
	objects objectTable
	work    worklists
	late    []lateEntry

	bound      []uintptr
	clockShift int64
	foreign    *foreign // nil if this executable saved the state

	// The timers, pools and open files that have been read, which the runtime must be told of.
	Timers, Pools []uintptr
	Descriptors   []Descriptor
}

// A Descriptor is an open file as package os or net holds it.
type Descriptor struct {
	Number int
	Poller *uintptr // where its registration with the poller goes
	Polled bool
	State  rt.PollState
}

type symbol struct {
	address uintptr
	plan    *plan // of a type, or of a global's type
}

// NewDecoder returns a decoder. If the state does not fit this executable it calls fail, which must not return.
func NewDecoder(source Source, fail func(reason string)) *Decoder {
	return &Decoder{reader: reader{source: source, fail: fail}, statics: loadStatics()}
}

// Root reads what Encoder.Root wrote.
func (d *Decoder) Root() unsafe.Pointer {
	address := d.ref()
	d.drain()
	return rt.Pointer(address)
}

// Finish completes the maps, now that all their keys can be hashed.
func (d *Decoder) Finish() {
	for _, entry := range d.late {
		entry.insert()
	}
}

func (d *Decoder) drain() {
	for d.work.more() {
		t := d.work.pop()
		switch {
		case t.plan == nil:
			d.mapEntries(t.address)
		case d.statics.holds(t.address):
			d.overwrite(t.plan, t.address, t.count)
		case t.count == 1:
			d.value(t.plan, t.address)
		default:
			d.values(t.plan, t.address, t.count)
		}
	}
}

// overwrite reads into static data, where the fields that are not read may not be zero.
func (d *Decoder) overwrite(p *plan, address, count uintptr) {
	if p.pointers {
		clear(rt.Bytes(address, count*p.size))
	}
	d.values(p, address, count)
}

func (d *Decoder) values(p *plan, address, count uintptr) {
	if !p.pointers {
		d.Bytes(rt.Bytes(address, count*p.size))
		d.plans.watchValues(p, address, count)
		return
	}
	nested := d.work.nest(count)
	for i := range count {
		if d.value(p, address+i*p.size); nested {
			d.drain()
		}
	}
	if nested {
		d.work.unnest()
	}
}

func (d *Decoder) value(p *plan, base uintptr) {
	steps := d.plans.stepsOf(p)
	for i := range steps {
		s := &steps[i]
		at := base + s.offset
		switch s.op {
		case opBytes:
			if s.size%rt.WordSize == 0 && s.size <= shortRun && len(d.block)-d.used >= shortRun {
				copyWords(at, d.cursor(), s.size)
				d.used += int(s.size)
			} else {
				d.Bytes(rt.Bytes(at, s.size))
			}
		case opInteger:
			difference, short := d.shortUint()
			if !short {
				difference = d.Uint()
			}
			d.integers[s.entry] += unzigzag(difference)
			*word(at) = uintptr(d.integers[s.entry])
		case opPointer:
			tag, short := d.shortUint()
			if !short {
				tag = d.Uint()
			}
			switch {
			case tag == controlNil:
				*word(at) = 0
			case tag&(kindMask|interiorBit) == uint64(refObject):
				*word(at) = d.newObject(d.symbols[tag>>payloadShift].plan)
			default:
				*word(at) = d.tagged(tag)
			}
		case opMap, opFunc, opCode:
			*word(at) = d.ref()
		case opString:
			*word(at) = d.ref()
			*word(at + rt.WordSize) = uintptr(d.Uint())
		case opSlice:
			*word(at) = d.ref()
			capacity := uintptr(d.Uint())
			*word(at + rt.WordSize), *word(at + 2*rt.WordSize) = capacity-uintptr(d.Uint()), capacity
		case opEmptyInterface:
			if *word(at) = d.ref(); *word(at) != 0 {
				d.interfaceData(*word(at), at+rt.WordSize)
			}
		case opInterface:
			if *word(at) = d.ref(); *word(at) != 0 {
				d.interfaceData(rt.At[rt.ItabHeader](*word(at)).Type, at+rt.WordSize)
			}
		case opArray:
			d.values(s.elem, at, s.size)
		case opIterator:
			d.iterator(at)
		case opTimer:
			d.Timers = append(d.Timers, at)
		case opTime:
			rt.ShiftMonotonic(at, d.clockShift)
		case opHashTrie:
			rt.MarkStale(at)
		case opPool:
			d.Pools = append(d.Pools, at)
		case opAdapt:
			d.adapt(s.size, at)
		case opDescriptor:
			descriptor := Descriptor{Number: *rt.At[int](at), Poller: word(at + s.size), Polled: d.flag()}
			if descriptor.Polled {
				d.Bytes(BytesOf(&descriptor.State))
			}
			d.Descriptors = append(d.Descriptors, descriptor)
		}
	}
	if d.plans.watch != nil {
		d.plans.watchValues(p, base, 1)
	}
}

func (d *Decoder) interfaceData(descriptor, at uintptr) {
	if p := d.plans.at(descriptor); rt.Header(p.typ).Direct() {
		d.value(p, at)
	} else {
		*word(at) = d.boxed(p)
		d.plans.watchTarget(p, at, 1)
	}
}

func (d *Decoder) ref() uintptr { return d.tagged(d.Uint()) }

// tagged reads the rest of a reference.
func (d *Decoder) tagged(tag uint64) (address uintptr) {
	payload := tag >> payloadShift
	switch kind := refKind(tag & kindMask); kind {
	case refControl:
		return d.controlRef(payload)
	case refObject:
		address = d.newObject(d.symbols[payload].plan)
	case refArray:
		p, count := d.symbols[payload].plan, uintptr(d.Uint())
		address = d.objects.add(uintptr(allocate(p, count)))
		d.work.push(task{address, p, count})
	case refBytes:
		address = d.objects.add(uintptr(rt.Allocate(uintptr(payload), nil)))
		d.Bytes(rt.Bytes(address, uintptr(payload)))
	case refSeen:
		address = d.objects.numbered(d.seenNumber(payload, d.objects.count))
	case refSymbol:
		address = d.symbols[payload].address
	case refFragment:
		t := d.fragment(d.symbols[payload].plan)
		address = t.address
		d.work.push(t)
	case refMap:
		address = d.objects.add(uintptr(rt.NewMap(nil, 0, nil)))
		d.work.push(task{address: address})
	}
	if tag&interiorBit != 0 {
		address += uintptr(d.Uint())
	}
	return address
}

func (d *Decoder) controlRef(control uint64) uintptr {
	switch control {
	case controlDefine:
		d.symbols = append(d.symbols, d.definition())
		return d.ref()
	case controlStatic:
		return d.located(uintptr(d.Uint()))
	case controlAddress:
		return uintptr(d.Uint())
	case controlClosure:
		closure := d.ref()
		*word(closure) = d.ref()
		return closure
	case controlWeak:
		return rt.WeakHandle(d.ref())
	}
	return 0
}

func (d *Decoder) typeRef() reflect.Type { return rt.TypeAt(d.ref()) }

func allocate(p *plan, count uintptr) unsafe.Pointer {
	return rt.Allocate(count*p.size, rt.Descriptor(p.typ))
}
