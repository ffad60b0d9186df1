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
		f := literalFinder{e, dataSection(s.Layout)[0], []task{}, map[task]bool{}}
		for _, g := range s.globals {
			f.scan(task{g.address, e.plans.of(g.typ), 1})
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

type literalFinder struct {
	*Encoder
	start uintptr // of the section
	found []task
	seen  map[task]bool
}

func (f *literalFinder) firstWord(address uintptr) uintptr {
	return *(*uintptr)(unsafe.Pointer(&firstData[address-f.start]))
}

func (f *literalFinder) scan(t task) {
	if !t.plan.pointers || t.address-f.start >= uintptr(len(firstData)) {
		return
	}
	for i := range t.count {
		for _, s := range f.plans.stepsOf(t.plan) {
			switch at := t.address + i*t.plan.size + s.offset; s.op {
			case opPointer:
				f.follow(task{f.firstWord(at), s.elem, 1})
			case opSlice:
				f.follow(task{f.firstWord(at), s.elem, f.firstWord(at + 2*rt.WordSize)})
			case opArray:
				f.scan(task{at, s.elem, s.size})
			case opEmptyInterface, opInterface:
				f.scanInterface(at, s.op)
			}
		}
	}
}

func (f *literalFinder) scanInterface(at uintptr, op operation) {
	descriptor := f.firstWord(at)
	if !f.statics.holds(descriptor) {
		return
	}
	if op == opInterface {
		descriptor = rt.At[rt.ItabHeader](descriptor).Type
	}
	if p := f.plans.at(descriptor); rt.Header(p.typ).Direct() {
		f.scan(task{at + rt.WordSize, p, 1})
	} else {
		f.follow(task{f.firstWord(at + rt.WordSize), p, 1})
	}
}

func (f *literalFinder) follow(t task) {
	if t.plan != nil && t.count*t.plan.size > 0 && f.statics.writable(t.address) && f.statics.globalAt(t.address) == nil && !f.seen[t] {
		f.seen[t], f.found = true, append(f.found, t)
		f.scan(t)
	}
}
