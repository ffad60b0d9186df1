package heap

import (
	"cmp"
	"slices"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// In "var list = []int{1, 2}", the array has no name. Once list has changed,
// all that leads to it may be a pointer of no known type, as in a closure on a
// stack. What the variables held at first still says what it is.

// firstData is a copy of the section that holds variables with pointers in them.
var firstData []byte

// RememberLiterals must be called before the program's packages are initialised.
func RememberLiterals() {
	section := dataSection(rt.Executable())
	firstData = slices.Clone(rt.Bytes(section[0], section[1]-section[0]))
}

func dataSection(layout rt.Layout) [2]uintptr { return layout.Writable[1] }

// literalAt returns the unnamed static value that holds an address, if a variable began by pointing to it.
func (e *Encoder) literalAt(address uintptr) (task, bool) {
	s := &e.statics
	if s.literals == nil {
		f := newLiteralFinder(&e.plans, s)
		for _, g := range s.globals {
			f.scan(task{g.address, e.plans.of(g.typ), 1}, 0)
		}
		s.literals = f.found
		Sort(s.literals, func(a, b task) int { return cmp.Compare(a.address, b.address) })
	}
	i, found := slices.BinarySearchFunc(s.literals, address, func(t task, address uintptr) int {
		return within(t.address, t.count*t.plan.size, address)
	})
	if !found {
		return task{}, false
	}
	return s.literals[i], true
}

// A literalFinder follows the pointers that the variables began with. With a
// decoder, it follows those of the foreign executable alongside, from place to place.
type literalFinder struct {
	plans   *plans
	statics *statics
	decoder *Decoder
	start   uintptr // of the section
	found   []task
	places  []uintptr // of each in the foreign executable
	seen    map[task]bool
}

func newLiteralFinder(plans *plans, statics *statics) *literalFinder {
	return &literalFinder{plans: plans, statics: statics, start: dataSection(statics.Layout)[0], found: []task{}, seen: map[task]bool{}}
}

func (f *literalFinder) firstWord(address uintptr) uintptr {
	return *(*uintptr)(unsafe.Pointer(&firstData[address-f.start]))
}

func (f *literalFinder) scan(t task, place uintptr) {
	if !t.plan.pointers || t.address-f.start >= uintptr(len(firstData)) {
		return
	}
	for i := range t.count {
		for _, s := range f.plans.stepsOf(t.plan) {
			at := t.address + i*t.plan.size + s.offset
			switch there := place + at - t.address; s.op {
			case opPointer:
				f.follow(task{f.firstWord(at), s.elem, 1}, there)
			case opSlice:
				if capacity := f.firstWord(at + 2*rt.WordSize); f.decoder == nil || capacity == f.decoder.foreign.firstWord(there+2*rt.WordSize) {
					f.follow(task{f.firstWord(at), s.elem, capacity}, there)
				}
			case opArray:
				f.scan(task{at, s.elem, s.size}, there)
			case opEmptyInterface, opInterface:
				f.scanInterface(at, there, s.op)
			}
		}
	}
}

func (f *literalFinder) scanInterface(at, there uintptr, op operation) {
	first := f.firstWord(at)
	if !f.statics.holds(first) || f.decoder != nil && f.decoder.counterpart(f.decoder.foreign.firstPlace(there)) != first {
		return
	}
	if p := f.plans.at(dynamicType(first, op)); rt.Header(p.typ).Direct() {
		f.scan(task{at + rt.WordSize, p, 1}, there+rt.WordSize)
	} else {
		f.follow(task{f.firstWord(at + rt.WordSize), p, 1}, there+rt.WordSize)
	}
}

// follow takes in what a pointer leads to. The foreign executable has its own pointer at there.
func (f *literalFinder) follow(t task, there uintptr) {
	if t.plan == nil || t.count*t.plan.size == 0 || !f.statics.writable(t.address) || f.statics.globalAt(t.address) != nil || f.seen[t] {
		return
	}
	var place uintptr
	if f.decoder != nil {
		foreign := f.decoder.foreign
		place = foreign.firstPlace(there)
		if _, named := foreign.span(place); named || foreign.firstWord(there) == 0 {
			return
		}
	}
	f.seen[t], f.found, f.places = true, append(f.found, t), append(f.places, place)
	f.scan(t, place)
}
