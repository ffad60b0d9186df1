package heap

import (
	"reflect"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// madeType writes the calls of package reflect that make t.
func (e *Encoder) madeType(t reflect.Type) {
	part := func(t reflect.Type) { e.typeRef(uintptr(rt.Descriptor(t))) }
	e.Uint(uint64(t.Kind()))
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice:
		part(t.Elem())
	case reflect.Array:
		e.Uint(uint64(t.Len()))
		part(t.Elem())
	case reflect.Chan:
		e.Uint(uint64(t.ChanDir()))
		part(t.Elem())
	case reflect.Map:
		part(t.Key())
		part(t.Elem())
	case reflect.Func:
		e.Uint(uint64(t.NumIn()))
		for i := range t.NumIn() {
			part(t.In(i))
		}
		e.Uint(uint64(t.NumOut()))
		for i := range t.NumOut() {
			part(t.Out(i))
		}
		e.flag(t.IsVariadic())
	case reflect.Struct:
		e.Uint(uint64(t.NumField()))
		for i := range t.NumField() {
			field := t.Field(i)
			e.Text(field.Name)
			e.Text(field.PkgPath)
			e.Text(string(field.Tag))
			e.flag(field.Anonymous)
			part(field.Type)
		}
	default:
		e.refuse("a type that is not this program's and that package reflect did not make")
	}
}

func (d *Decoder) madeType() reflect.Type {
	list := func() []reflect.Type {
		types := make([]reflect.Type, d.Uint())
		for i := range types {
			types[i] = d.typeRef()
		}
		return types
	}
	switch reflect.Kind(d.Uint()) {
	case reflect.Pointer:
		return reflect.PointerTo(d.typeRef())
	case reflect.Slice:
		return reflect.SliceOf(d.typeRef())
	case reflect.Array:
		return reflect.ArrayOf(int(d.Uint()), d.typeRef())
	case reflect.Chan:
		return reflect.ChanOf(reflect.ChanDir(d.Uint()), d.typeRef())
	case reflect.Map:
		return reflect.MapOf(d.typeRef(), d.typeRef())
	case reflect.Func:
		return reflect.FuncOf(list(), list(), d.flag())
	}
	fields := make([]reflect.StructField, d.Uint())
	for i := range fields {
		fields[i] = reflect.StructField{
			Name: d.Text(), PkgPath: d.Text(), Tag: reflect.StructTag(d.Text()), Anonymous: d.flag(), Type: d.typeRef(),
		}
	}
	return reflect.StructOf(fields)
}
