package heap

import (
	"reflect"
	"slices"
	"strings"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// A plan says how to write and read values of one type.
type plan struct {
	typ      reflect.Type
	size     uintptr
	pointers bool
	steps    []step
	compiled bool
	spots    []step // for an addressWatch

	refusal    string // why objects of this type cannot be saved
	isMap      bool
	untyped    bool // its type says no more than where the pointers are
	descriptor bool // objects of this type describe a type

	symbol         uint64 // plus one, once the encoder has defined it
	objects, bytes uint64

	batch batch
}

type operation uint8

const (
	opBytes operation = iota
	opInteger
	opPointer
	opString
	opSlice
	opMap
	opFunc
	opCode
	opEmptyInterface
	opInterface
	opArray
	opIterator
	opTimer      // follows a timer's fields
	opPool       // follows a sync.Pool's
	opTime       // follows a time.Time's
	opHashTrie   // follows a HashTrieMap's
	opDescriptor // follows the fields of a poll.FD
	opAdapt      // for state from another CPU; size says how
)

type step struct {
	op     operation
	entry  uint8 // of an integer, in the history
	offset uintptr
	// size is that of opBytes, the length of opArray, or for opDescriptor, where
	// the poller's word lies from the descriptor's number.
	size uintptr
	elem *plan // what is pointed to, if the type says; or an array's element
}

// plans holds one plan for each type that has been met.
type plans struct {
	partial bool // only a part of the program is copied
	watch   *addressWatch
	foreign bool // the state is from another CPU
	all     map[uintptr]*plan
	recent  [256]struct {
		descriptor uintptr
		plan       *plan
	}
}

func (ps *plans) at(descriptor uintptr) *plan {
	slot := &ps.recent[descriptor/32%uintptr(len(ps.recent))]
	if slot.descriptor != descriptor {
		slot.descriptor, slot.plan = descriptor, ps.of(rt.TypeAt(descriptor))
	}
	return slot.plan
}

func (ps *plans) of(t reflect.Type) *plan {
	descriptor := uintptr(rt.Descriptor(t))
	p := ps.all[descriptor]
	if p == nil {
		p = &plan{typ: t, size: t.Size(), pointers: rt.Header(t).PointerBytes != 0}
		if t.Kind() == reflect.Struct {
			name := fullName(t)
			p.refusal, p.isMap, p.descriptor = rt.Unsaveable(name), name == rt.MapHeader, startsWithDescriptor(t)
		}
		p.untyped = t.Kind() == reflect.Invalid || t.Kind() == reflect.Struct && t.NumField() > 0 && t.Field(0).Tag == guessedTag
		if ps.all == nil {
			ps.all = map[uintptr]*plan{}
		}
		ps.all[descriptor] = p
	}
	return p
}

func fullName(t reflect.Type) string { return t.PkgPath() + "." + t.Name() }

func startsWithDescriptor(t reflect.Type) bool {
	for ; t.Kind() == reflect.Struct && t.NumField() > 0; t = t.Field(0).Type {
		if fullName(t) == rt.TypeDescriptor {
			return true
		}
	}
	return false
}

// stepsOf compiles a plan when it is first used, since most of the types
// that a program's pointers could lead to never turn up.
func (ps *plans) stepsOf(p *plan) []step {
	if !p.compiled {
		ps.compileWhole(p)
	}
	return p.steps
}

//go:noinline
func (ps *plans) compileWhole(p *plan) {
	p.compiled = true
	ps.compile(p, p.typ, 0)
}

func (ps *plans) compile(p *plan, t reflect.Type, offset uintptr) {
	add := func(op operation, elem reflect.Type) {
		s := step{op: op, offset: offset}
		if elem != nil {
			s.elem = ps.of(elem)
		}
		p.steps = append(p.steps, s)
	}
	if p.pointers && isInteger(t) {
		p.steps = append(p.steps, step{op: opInteger, entry: integerEntry(p.size, offset), offset: offset})
		return
	}
	if rt.Header(t).PointerBytes == 0 {
		p.addBytes(offset, t.Size())
		return
	}
	switch t.Kind() {
	case reflect.Pointer:
		add(opPointer, t.Elem())
	case reflect.UnsafePointer, reflect.Chan:
		add(opPointer, nil)
	case reflect.String:
		add(opString, reflect.TypeFor[byte]())
	case reflect.Slice:
		add(opSlice, t.Elem())
	case reflect.Map:
		add(opMap, nil)
	case reflect.Func:
		add(opFunc, nil)
	case reflect.Interface:
		if t.NumMethod() == 0 {
			add(opEmptyInterface, nil)
		} else {
			add(opInterface, nil)
		}
	case reflect.Array:
		p.steps = append(p.steps, step{op: opArray, offset: offset, size: uintptr(t.Len()), elem: ps.of(t.Elem())})
	case reflect.Struct:
		ps.compileStruct(p, t, offset)
	}
}

func isInteger(t reflect.Type) bool {
	return t.Kind() == reflect.Int || t.Kind() == reflect.Int64 || t.Kind() == reflect.Uint || t.Kind() == reflect.Uint64
}

func (ps *plans) compileStruct(p *plan, t reflect.Type, offset uintptr) {
	name := fullName(t)
	switch {
	case name == rt.MapIterator || name == rt.RangeIterator || t == reflect.TypeFor[anyIterator]():
		p.steps = append(p.steps, step{op: opIterator, offset: offset})
		return
	case strings.HasPrefix(name, "sync/atomic.Pointer["):
		// Its first field is [0]*T.
		p.steps = append(p.steps, step{op: opPointer, offset: offset, elem: ps.of(t.Field(0).Type.Elem().Elem())})
		return
	}
	for i := range t.NumField() {
		switch field := t.Field(i); {
		case slices.Contains(rt.ProcessFields(name), field.Name):
		case i == 0 && isCodeField(t, field):
			p.steps = append(p.steps, step{op: opCode, offset: offset})
		default:
			if ps.compile(p, field.Type, offset+field.Offset); ps.foreign {
				p.adaptAfter(name, field, offset)
			}
		}
	}
	if ps.partial && strings.HasPrefix(name, rt.HashTrie) {
		p.steps = append(p.steps, step{op: opHashTrie, offset: offset})
	}
	switch name {
	case rt.Time:
		if ps.partial {
			p.steps = append(p.steps, step{op: opTime, offset: offset})
		}
	case rt.Timer:
		p.steps = append(p.steps, step{op: opTimer, offset: offset})
	case rt.Pool:
		p.steps = append(p.steps, step{op: opPool, offset: offset})
	case rt.PollFD:
		number, _ := t.FieldByName("Sysfd")
		poller, _ := t.FieldByName("pd")
		p.steps = append(p.steps, step{op: opDescriptor, offset: offset + number.Offset, size: poller.Offset - number.Offset})
	}
}

// isCodeField reports whether a struct's first field may be a closure's code
// pointer. The compiler calls that field F.
func isCodeField(t reflect.Type, field reflect.StructField) bool {
	return field.Type.Kind() == reflect.Uintptr && (field.Name == "F" && t.Name() == "" || fullName(t) == "reflect.makeFuncCtxt")
}

// addBytes joins neighbouring fields into one copy.
func (p *plan) addBytes(offset, size uintptr) {
	if size == 0 {
		return
	}
	if n := len(p.steps); n > 0 && p.steps[n-1].op == opBytes && p.steps[n-1].offset+p.steps[n-1].size == offset {
		p.steps[n-1].size += size
		return
	}
	p.steps = append(p.steps, step{op: opBytes, offset: offset, size: size})
}
