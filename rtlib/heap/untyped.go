package heap

import (
	"reflect"
	"strconv"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// guessedTag marks the types that guessLayout makes. A guess holds only for the
// values that it saw, so each save guesses again.
const guessedTag = `acc:"guessed"`

// planOfUntyped finds a type for an object of which only the collector's mask
// is known: a variable on a stack, or what was one before a restore. It takes
// the type of the pointer that led here, if that covers the whole object and
// agrees with the mask.
func (e *Encoder) planOfUntyped(r *rt.StackObject, address uintptr, elem *plan, count uintptr) *plan {
	if elem == mapHeader || elem == nil && e.looksLikeMap(r) {
		return mapHeader
	}
	if elem != nil && elem.pointers && address == r.Address && elem.size*count == r.Size {
		pointerBytes, mask := rt.Header(elem.typ).PointerBytes, rt.PointerMask(rt.Descriptor(elem.typ))
		agrees := true
		for offset := uintptr(0); offset < elem.size; offset += rt.WordSize {
			agrees = agrees && isPointer(mask, pointerBytes, offset) == isPointer(r.Mask, r.PointerBytes, offset)
		}
		if agrees {
			return elem
		}
	}
	return e.guessLayout(r)
}

func isPointer(mask *byte, pointerBytes, offset uintptr) bool {
	i := offset / rt.WordSize
	return offset < pointerBytes && *(*byte)(unsafe.Add(unsafe.Pointer(mask), i/8))>>(i%8)&1 != 0
}

func (e *Encoder) looksLikeMap(r *rt.StackObject) bool {
	if r.Size != rt.MapSize || r.PointerBytes != 3*rt.WordSize || *r.Mask != rt.MapMask {
		return false
	}
	// An empty map needs no rebuilding, so a plain copy is right for it.
	descriptor, entries := rt.MapType(r.Address)
	return entries > 0 && e.isType(descriptor) && rt.TypeAt(descriptor).Kind() == reflect.Map
}

// guessLayout makes a type from the mask, as for a closure on a stack.
// The mask marks every pointer. The
// words that it leaves out but that a restore must change, those of code and
// of interfaces' types, are told by their values.
func (e *Encoder) guessLayout(r *rt.StackObject) *plan {
	pointer := func(offset uintptr) bool { return isPointer(r.Mask, r.PointerBytes, offset) }
	// Thousands of goroutines may stand in the same closure, and making a type is slow.
	words, key := make([]reflect.Type, 0, 16), make([]byte, 0, 128)
	for offset := uintptr(0); offset < r.Size; {
		value := *word(r.Address + offset)
		t := reflect.TypeFor[uintptr]()
		switch {
		case e.looksLikeIterator(r, offset):
			t = reflect.TypeFor[anyIterator]()
		case pointer(offset):
			t = reflect.TypeFor[unsafe.Pointer]()
		case offset == 0 && e.statics.isFunction(value):
			t = reflect.TypeFor[codeWord]()
		case pointer(offset+rt.WordSize) && e.isItab(value):
			t = rt.TypeAt(rt.At[rt.ItabHeader](value).Interface)
		case pointer(offset+rt.WordSize) && e.isType(value):
			t = reflect.TypeFor[any]()
		case offset >= r.PointerBytes:
			t = reflect.ArrayOf(int(r.Size-offset), reflect.TypeFor[byte]())
		}
		descriptor := rt.Descriptor(t)
		words, key = append(words, t), append(key, BytesOf(&descriptor)...)
		offset += t.Size()
	}
	if known := e.guessed[string(key)]; known != nil {
		return known
	}
	fields := make([]reflect.StructField, len(words))
	for i, t := range words {
		fields[i] = reflect.StructField{Name: "X" + strconv.Itoa(i), Type: t}
	}
	if fields[0].Tag = guessedTag; words[0] == reflect.TypeFor[codeWord]() {
		fields[0].Name = "F"
	}
	e.guessed[string(key)] = e.plans.of(reflect.StructOf(fields))
	return e.guessed[string(key)]
}

type codeWord uintptr

func (e *Encoder) looksLikeIterator(r *rt.StackObject, offset uintptr) bool {
	const mask = 0b0110_0000_1111
	if r.Size-offset < rt.IteratorSize {
		return false
	}
	for word := range uintptr(rt.IteratorSize / rt.WordSize) {
		if isPointer(r.Mask, r.PointerBytes, offset+word*rt.WordSize) != (mask>>word&1 != 0) {
			return false
		}
	}
	descriptor := rt.At[rt.Iterator](r.Address + offset).Type
	return e.isType(descriptor) && rt.TypeAt(descriptor).Kind() == reflect.Map
}

// isType reports whether a word that may be anything is the address of a type.
func (e *Encoder) isType(address uintptr) bool {
	if e.statics.holdsType(address) {
		return rt.IsStaticType(address)
	}
	var object rt.Object
	return rt.FindObject(address, &object) && object.Base == address && object.Type != nil && e.plans.at(uintptr(object.Type)).descriptor
}
