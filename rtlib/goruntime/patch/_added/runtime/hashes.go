package runtime

// Programs keep what hash/maphash returns, and each CPU's AES hash gives other
// results. So that package uses the runtime's portable hash instead.

import (
	"internal/abi"
	"unsafe"
)

// accSeedPortableHash makes the keys that the runtime needs only on a CPU without AES.
func accSeedPortableHash() {
	for i := range hashkey {
		hashkey[i] = uintptr(bootstrapRand())
	}
}

// AccHashBytes hashes b, which is not empty.
func AccHashBytes(b []byte, seed uint64) uint64 {
	return uint64(memhashFallback(noescape(unsafe.Pointer(&b[0])), uintptr(seed), uintptr(len(b))))
}

// AccHashValue hashes the value of type t at p, so that equal values have equal hashes.
func AccHashValue(t *abi.Type, p unsafe.Pointer, seed uintptr) uintptr {
	if t.TFlag&abi.TFlagRegularMemory != 0 {
		return memhashFallback(p, seed, t.Size_)
	}
	switch t.Kind() {
	case abi.String:
		s := (*stringStruct)(p)
		return memhashFallback(s.str, seed, uintptr(s.len))
	case abi.Float32:
		return accHashFloat(float64(*(*float32)(p)), seed)
	case abi.Float64:
		return accHashFloat(*(*float64)(p), seed)
	case abi.Complex64:
		parts := (*[2]float32)(p)
		return accHashFloat(float64(parts[1]), accHashFloat(float64(parts[0]), seed))
	case abi.Complex128:
		parts := (*[2]float64)(p)
		return accHashFloat(parts[1], accHashFloat(parts[0], seed))
	case abi.Array:
		array := t.ArrayType()
		for i := range array.Len {
			seed = AccHashValue(array.Elem, add(p, i*array.Elem.Size_), seed)
		}
	case abi.Struct:
		for _, field := range t.StructType().Fields {
			if !field.Name.IsBlank() {
				seed = AccHashValue(field.Typ, add(p, field.Offset), seed)
			}
		}
	case abi.Interface:
		return accHashInterface(t, p, seed)
	}
	return seed
}

func accHashFloat(f float64, seed uintptr) uintptr {
	switch {
	case f == 0:
		f = 0 // it may have had a sign
	case f != f:
		f = float64(rand())
	}
	return memhash64Fallback(noescape(unsafe.Pointer(&f)), seed)
}

func accHashInterface(t *abi.Type, p unsafe.Pointer, seed uintptr) uintptr {
	value := (*eface)(p)
	dynamic := value._type
	if dynamic != nil && len(t.InterfaceType().Methods) > 0 {
		dynamic = (*iface)(p).tab.Type
	}
	switch {
	case dynamic == nil:
		return seed
	case dynamic.Equal == nil:
		return typehash(t, p, seed) // which panics
	case dynamic.IsDirectIface():
		return c1 * AccHashValue(dynamic, unsafe.Pointer(&value.data), seed^c0)
	}
	return c1 * AccHashValue(dynamic, value.data, seed^c0)
}
