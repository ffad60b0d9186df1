package translate

import (
	"encoding/binary"
	"reflect"
)

// A descriptor is a type in an executable, in the layout of package internal/abi.
type descriptor struct {
	*executable
	at uint64
}

// The fields of abi.Type, and what follows it for some kinds.
const (
	typePointerBytes = 8
	typeHash         = 16
	typeFlags        = 20
	typeAlign        = 21
	typeFieldAlign   = 22
	typeKind         = 23
	typeEqual        = 24
	typeString       = 40
	typeSize         = 48

	typeElem     = typeSize // of a map, its key
	mapElem      = typeSize + wordSize
	mapHasher    = typeSize + 3*wordSize
	packageName  = typeSize // of a struct or an interface
	members      = typeSize + wordSize
	memberCount  = typeSize + 2*wordSize
	fieldSize    = 3 * wordSize
	uncommonSize = 16
	methodSize   = 16

	flagUncommon  = 1 << 0
	flagExtraStar = 1 << 1
)

// descriptors finds all the types. No list has them, so it tries each address.
func (x *executable) descriptors() (all []descriptor) {
	for address, end := x.group("type:*"); address+typeSize <= end; address += wordSize {
		if d := (descriptor{x, address}); d.plausible() {
			all = append(all, d)
			address += typeSize - wordSize
		}
	}
	return all
}

func (d descriptor) plausible() bool {
	align := d.number(d.at+typeAlign, 1)
	if align == 0 || align > wordSize || align&(align-1) != 0 || align != d.number(d.at+typeFieldAlign, 1) ||
		d.kind() == reflect.Invalid || d.kind() > reflect.UnsafePointer ||
		d.size()%align != 0 || d.pointerBytes() > d.size() || d.pointerBytes()%wordSize != 0 {
		return false
	}
	n := d.nameAt(d.offset(d.at + typeString))
	return len(n.text) > 0 && n.text[0] == '*'
}

func (d descriptor) size() uint64         { return d.word(d.at) }
func (d descriptor) pointerBytes() uint64 { return d.word(d.at + typePointerBytes) }
func (d descriptor) hash() uint64         { return d.number(d.at+typeHash, 4) }
func (d descriptor) kind() reflect.Kind   { return reflect.Kind(d.number(d.at+typeKind, 1)) }
func (d descriptor) has(flag uint64) bool { return d.number(d.at+typeFlags, 1)&flag != 0 }

// part returns the type that a field of the descriptor points to.
func (d descriptor) part(field uint64) descriptor {
	return descriptor{d.executable, d.word(d.at + field)}
}

// offset returns what a NameOff or TypeOff leads to.
func (x *executable) offset(address uint64) uint64 {
	return x.address("runtime.types") + x.number(address, 4)
}

func (d descriptor) String() string {
	text := d.nameAt(d.offset(d.at + typeString)).text
	if d.has(flagExtraStar) && len(text) > 0 {
		text = text[1:]
	}
	return string(text)
}

func (d descriptor) packagePath() string {
	if !d.has(flagUncommon) || d.number(d.uncommon(), 4) == 0 {
		return ""
	}
	return string(d.nameAt(d.offset(d.uncommon())).text)
}

// uncommon returns the address after the part that depends on the kind.
func (d descriptor) uncommon() uint64 {
	words := uint64(0)
	switch d.kind() {
	case reflect.Pointer, reflect.Slice, reflect.Func:
		words = 1
	case reflect.Chan:
		words = 2
	case reflect.Array:
		words = 3
	case reflect.Struct, reflect.Interface:
		words = 4
	case reflect.Map:
		words = 8
	}
	return d.at + typeSize + words*wordSize
}

// count returns the number of a struct's fields or of an interface's methods.
func (d descriptor) count() uint64 {
	if d.kind() != reflect.Struct && d.kind() != reflect.Interface {
		return 0
	}
	return min(d.word(d.at+memberCount), uint64(len(d.data))/fieldSize)
}

func (d descriptor) methods() (first, count uint64) {
	if !d.has(flagUncommon) {
		return 0, 0
	}
	return d.uncommon() + d.number(d.uncommon()+8, 4), d.number(d.uncommon()+4, 2)
}

// extent returns the descriptor's length, with its lists of fields, parameters and methods.
func (d descriptor) extent() uint64 {
	end := d.uncommon()
	if d.has(flagUncommon) {
		end += uncommonSize
	}
	switch d.kind() {
	case reflect.Struct:
		end += d.count() * fieldSize
	case reflect.Interface:
		end += d.count() * wordSize
	case reflect.Func:
		const variadic = 1 << 15
		end += (d.number(d.at+typeSize, 2) + d.number(d.at+typeSize+2, 2)&^variadic) * wordSize
	}
	_, methods := d.methods()
	return end + methods*methodSize - d.at
}

type field struct {
	name
	typ    descriptor
	offset uint64
}

func (d descriptor) field(i uint64) field {
	at := d.word(d.at+members) + i*fieldSize
	return field{d.nameAt(d.word(at)), descriptor{d.executable, d.word(at + wordSize)}, d.word(at + 2*wordSize)}
}

// A name is an abi.Name.
type name struct {
	extent
	text, tag []byte
}

func (x *executable) nameAt(address uint64) (n name) {
	const hasTag, hasPackage = 1 << 1, 1 << 2
	flags, next := x.number(address, 1), address+1
	read := func() []byte {
		length, size := binary.Uvarint(x.bytes(next, binary.MaxVarintLen32))
		next += uint64(max(size, 0)) + length
		return x.bytes(next-length, length)
	}
	if n.text = read(); flags&hasTag != 0 {
		n.tag = read()
	}
	if flags&hasPackage != 0 {
		next += 4
	}
	if x.bytes(address, next-address) != nil {
		n.extent = extent{address, next - address}
	}
	return n
}

// names lists all that the descriptor has.
func (d descriptor) names() []name {
	names := []name{d.nameAt(d.offset(d.at + typeString))}
	if d.packagePath() != "" {
		names = append(names, d.nameAt(d.offset(d.uncommon())))
	}
	if d.kind() == reflect.Struct || d.kind() == reflect.Interface {
		names = append(names, d.nameAt(d.word(d.at+packageName)))
	}
	for i := range d.count() {
		if d.kind() == reflect.Struct {
			names = append(names, d.field(i).name)
		} else {
			names = append(names, d.nameAt(d.offset(d.word(d.at+members)+i*wordSize)))
		}
	}
	for first, count := d.methods(); count > 0; first, count = first+methodSize, count-1 {
		names = append(names, d.nameAt(d.offset(first)))
	}
	return names
}
