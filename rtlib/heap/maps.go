package heap

import (
	"reflect"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// A map is written as its entries and built again, since hashes depend on
// addresses and on the CPU.

func (e *Encoder) mapEntries(m uintptr) {
	descriptor, n := rt.MapType(m)
	if e.Uint(uint64(n)); n == 0 {
		return
	}
	p := e.plans.at(descriptor)
	e.typeRef(descriptor)
	key, elem := e.plans.of(p.typ.Key()), e.plans.of(p.typ.Elem())
	p.objects++
	p.bytes += uint64(n) * uint64(key.size+elem.size)
	// A pointer's hash does not depend on what it points to.
	byAddress := key.typ.Kind() == reflect.Pointer
	nested := e.work.nest(uintptr(n))
	rt.MapEntries(descriptor, m, 0, func(k, v uintptr) {
		e.incomplete = false
		e.value(key, k)
		if key.pointers {
			e.flag(e.incomplete && !byAddress)
		}
		if e.value(elem, v); nested {
			e.drainElement()
		}
	})
	if nested {
		e.work.unnest()
	}
}

// A lateEntry is an entry whose key could not yet be hashed when it was read.
type lateEntry struct {
	typ, m, key, elem unsafe.Pointer
	elemSize          uintptr
}

func (l lateEntry) insert() {
	slot := rt.MapSlot(l.typ, l.m, l.key)
	copy(rt.Bytes(uintptr(slot), l.elemSize), rt.Bytes(uintptr(l.elem), l.elemSize))
}

func (d *Decoder) mapEntries(address uintptr) {
	n := int(d.Uint())
	if n == 0 {
		return
	}
	t := d.typeRef()
	typ, m := rt.Descriptor(t), rt.Pointer(address)
	rt.NewMap(typ, n, m)
	key, elem := d.plans.of(t.Key()), d.plans.of(t.Elem())
	k, nested := allocate(key, 1), d.work.nest(uintptr(n))
	for range n {
		d.overwrite(key, uintptr(k), 1)
		if key.pointers && d.flag() {
			entry := lateEntry{typ, m, k, allocate(elem, 1), elem.size}
			d.value(elem, uintptr(entry.elem))
			d.late = append(d.late, entry)
			k = allocate(key, 1)
		} else {
			d.value(elem, uintptr(rt.MapSlot(typ, m, k)))
		}
		if nested {
			d.drain()
		}
	}
	if nested {
		d.work.unnest()
	}
}

// anyIterator has the layout of a map iterator.
type anyIterator struct {
	_ [4]unsafe.Pointer
	_ [5]uint64
	_ [2]unsafe.Pointer
	_ uint64
}

// iterator writes the entry that an iterator stands at, and the keys that it has yet to reach.
func (e *Encoder) iterator(address uintptr) {
	it := rt.At[rt.Iterator](address)
	e.typeRef(it.Type)
	if e.ref(it.Map, mapHeader, 1); it.Map == 0 {
		return
	}
	t := rt.TypeAt(it.Type)
	key, elem := e.plans.of(t.Key()), e.plans.of(t.Elem())
	if e.flag(it.Key != 0); it.Key != 0 {
		e.value(key, it.Key)
		e.value(elem, it.Elem)
	}
	left := uint64(0)
	rt.MapEntries(it.Type, it.Map, address, func(_, _ uintptr) { left++ })
	e.Uint(left)
	withElems := mayBeNaN(key.typ)
	rt.MapEntries(it.Type, it.Map, address, func(k, v uintptr) {
		if e.value(key, k); withElems {
			e.value(elem, v)
		}
	})
}

func (d *Decoder) iterator(address uintptr) {
	it := rt.At[rt.Iterator](address)
	it.Type = d.ref()
	if it.Map = d.ref(); it.Map == 0 {
		return
	}
	t := rt.TypeAt(it.Type)
	key, elem := d.plans.of(t.Key()), d.plans.of(t.Elem())
	if d.flag() {
		it.Key, it.Elem = uintptr(allocate(key, 1)), uintptr(allocate(elem, 1))
		d.value(key, it.Key)
		d.value(elem, it.Elem)
	}
	left := uintptr(d.Uint())
	keys, elems := allocate(key, left), unsafe.Pointer(nil)
	if mayBeNaN(key.typ) {
		elems = allocate(elem, left)
	}
	for i := range left {
		if d.value(key, uintptr(keys)+i*key.size); elems != nil {
			d.value(elem, uintptr(elems)+i*elem.size)
		}
	}
	rt.ListIterator(address, keys, elems, int(left))
}

// mayBeNaN reports whether a key of type t can differ from itself, so that its entry cannot be looked up.
func mayBeNaN(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Float32, reflect.Float64, reflect.Complex64, reflect.Complex128, reflect.Interface:
		return true
	case reflect.Array:
		return mayBeNaN(t.Elem())
	case reflect.Struct:
		for i := range t.NumField() {
			if mayBeNaN(t.Field(i).Type) {
				return true
			}
		}
	}
	return false
}
