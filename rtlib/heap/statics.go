package heap

import (
	"cmp"
	"reflect"
	"slices"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// statics is the executable's own memory. Package-level variables are saved by
// name. The compiler also puts there what they point to at first, such as the
// array behind a slice literal; those fragments are found by the types of the
// pointers to them, and are restored in place.
type statics struct {
	rt.Layout
	globals []*global // by address
	byName  map[string]*global

	argumentsMark uint32
	fragments     map[fragmentKey]uintptr // how many elements have been written
	literals      []task                  // by address; found when first needed
	unknown       []uintptr               // pointers to unnamed data that did not say what it is
}

type global struct {
	name    string
	address uintptr
	typ     reflect.Type
	role    rt.AccRole
	// declaration is a digest of its source if that is per CPU, and otherwise 0.
	declaration uint32
	restored    bool
}

func (g *global) hash() uint32 { return rt.Header(g.typ).Hash ^ g.declaration }

type fragmentKey struct {
	address uintptr
	plan    *plan
}

func loadStatics() statics {
	s := statics{Layout: rt.Executable(), fragments: map[fragmentKey]uintptr{}}
	for _, p := range rt.Packages() {
		p.Globals(func(name string, pointer any, role rt.AccRole) {
			address, t := uintptr(rt.Words(&pointer).Data), reflect.TypeOf(pointer).Elem()
			if t.Size() > 0 && s.writable(address) {
				s.globals = append(s.globals, &global{name: p.Path + "." + name, address: address, typ: t, role: role & 0xff, declaration: role >> 8})
			}
		})
	}
	Sort(s.globals, func(a, b *global) int { return cmp.Compare(a.address, b.address) })
	// With go:linkname, one variable has several names.
	s.globals = slices.CompactFunc(s.globals, func(a, b *global) bool { return a.address == b.address })
	return s
}

func (s *statics) holds(address uintptr) bool { return address-s.Start < s.End-s.Start }

func (s *statics) holdsType(address uintptr) bool { return address-s.Types < s.EndTypes-s.Types }

func (s *statics) writable(address uintptr) bool {
	for _, section := range s.Writable {
		if address-section[0] < section[1]-section[0] {
			return true
		}
	}
	return false
}

// constant reports whether writable data is the runtime's, and the same in every process.
func (s *statics) constant(address uintptr) bool {
	return address == s.Zero || address == s.ModuleData || address-s.Zeros < s.EndZeros-s.Zeros
}

func (s *statics) isFunction(address uintptr) bool {
	if address-s.Text >= s.EndText-s.Text {
		return false
	}
	entry, _, _ := rt.FunctionAt(address)
	return entry == address
}

func (s *statics) globalAt(address uintptr) *global {
	i, exact := slices.BinarySearchFunc(s.globals, address, func(g *global, address uintptr) int { return cmp.Compare(g.address, address) })
	if exact {
		return s.globals[i]
	}
	if i > 0 && address-s.globals[i-1].address < s.globals[i-1].typ.Size() {
		return s.globals[i-1]
	}
	return nil
}

func (s *statics) named(name string) *global {
	if s.byName == nil {
		s.byName = make(map[string]*global, len(s.globals))
		for _, g := range s.globals {
			s.byName[g.name] = g
		}
	}
	return s.byName[name]
}

func (e *Encoder) staticRef(address uintptr, elem *plan, count uintptr) {
	s := &e.statics
	if elem != nil && elem.descriptor && s.holdsType(address) {
		e.typeRef(address)
		return
	}
	if s.writable(address) && !s.constant(address) {
		e.incomplete = true
		if g := s.globalAt(address); g != nil {
			e.symbolRef(e.globalSymbol(g), address-g.address)
			return
		}
		fragment, known := task{address, elem, count}, elem != nil
		if !known {
			fragment, known = e.literalAt(address)
		}
		switch key := (fragmentKey{fragment.address, fragment.plan}); {
		case !known:
			s.unknown = append(s.unknown, address)
			e.trace.checkUnknown(e, address)
		case fragment.plan.size > 0 && s.fragments[key] < fragment.count:
			s.fragments[key] = fragment.count
			e.tag(refFragment, e.typeSymbol(fragment.plan), address-fragment.address)
			e.Uint(uint64(fragment.address - s.Start))
			e.Uint(uint64(fragment.count))
			e.offset(address - fragment.address)
			e.later(fragment)
			return
		}
	}
	e.control(controlStatic)
	e.Uint(uint64(address - s.Start))
}

// checkStatics refuses the save if the program can reach static data that was not written.
func (e *Encoder) checkStatics() {
	s := &e.statics
	if len(s.unknown) == 0 || e.err != nil {
		return
	}
	Sort(s.unknown, cmp.Compare)
	s.unknown = slices.Compact(s.unknown)
	covered := make([]bool, len(s.unknown))
	for key, count := range s.fragments {
		i, _ := slices.BinarySearch(s.unknown, key.address)
		for ; i < len(s.unknown) && s.unknown[i] < key.address+count*key.plan.size; i++ {
			covered[i] = true
		}
	}
	if i := slices.Index(covered, false); i >= 0 {
		e.err = &unknownStatic{s.unknown[i]}
	}
}

type unknownStatic struct{ address uintptr }

func (*unknownStatic) Error() string { return ErrRefused.Error() }
func (*unknownStatic) Unwrap() error { return ErrRefused }
