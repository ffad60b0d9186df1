package maphash

import (
	"internal/abi"
	"runtime"
	"unsafe"
)

// accNoteAddresses records that the program has hashed an address. Such a hash
// would be different after a restore, so from then on saves are refused.
func accNoteAddresses(t *abi.Type, p unsafe.Pointer) {
	if !t.Pointers() || runtime.AccHashedPointers {
		return
	}
	switch t.Kind() {
	case abi.Pointer, abi.UnsafePointer, abi.Chan:
		if *(*unsafe.Pointer)(p) != nil {
			runtime.AccHashedPointers = true
		}
	case abi.Array:
		array := t.ArrayType()
		for i := range array.Len {
			accNoteAddresses(array.Elem, unsafe.Add(p, i*array.Elem.Size_))
		}
	case abi.Struct:
		for _, field := range t.StructType().Fields {
			accNoteAddresses(field.Typ, unsafe.Add(p, field.Offset))
		}
	case abi.Interface:
		value := (*abi.EmptyInterface)(p)
		dynamic := value.Type
		if dynamic != nil && len(t.InterfaceType().Methods) > 0 {
			dynamic = (*abi.NonEmptyInterface)(p).ITab.Type
		}
		if dynamic != nil && dynamic.IsDirectIface() {
			accNoteAddresses(dynamic, unsafe.Pointer(&value.Data))
		} else if dynamic != nil {
			accNoteAddresses(dynamic, value.Data)
		}
	}
}
