package heap

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"github.com/acc/acc/rtlib/control"
	rt "github.com/acc/acc/rtlib/goruntime"
)

// A foreign executable is the build for another CPU that saved the state. The
// runner's translation says what becomes of each place in it.
type foreign struct {
	control.TranslationHeader
	spans []control.Span
	names []control.Name
	text  string
	data  []byte

	made      []uintptr // for each span, its copy or func value once that is needed
	differing []uintptr // this executable's types that the other lays out otherwise
	twins     []twin    // by their old place; found when first needed
	// expected is the type of the value that the next reference points to, if that is known.
	expected *plan

	madeFuncs, methodValues []unsafe.Pointer
}

func readList[T any](d *Decoder, length uint64) []T {
	list := make([]T, length)
	d.Bytes(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(list))), uintptr(length)*unsafe.Sizeof(*new(T))))
	return list
}

// Translate reads a translation. What follows was saved by another CPU's build.
func (d *Decoder) Translate() {
	f := new(foreign)
	d.Bytes(BytesOf(&f.TranslationHeader))
	f.spans, f.names = readList[control.Span](d, f.Spans), readList[control.Name](d, f.Names)
	f.text, f.data = string(readList[byte](d, f.Text)), readList[byte](d, f.Data)
	f.made = make([]uintptr, len(f.spans))
	for _, s := range f.spans {
		if s.Kind == control.Differs {
			f.differing = append(f.differing, d.statics.Start+uintptr(s.To))
		}
	}
	d.foreign, d.plans.foreign = f, true
}

// Foreign reports whether the state is from another CPU.
func (d *Decoder) Foreign() bool { return d.foreign != nil }

// IsNew reports whether the build that saved the state lacks a package.
func (d *Decoder) IsNew(path string) bool {
	return strings.Contains(" "+d.foreign.text[:d.foreign.NewPackages], " "+path+" ")
}

// FunctionName translates the number of a function's name. It returns 0 if this build has no such name.
func (d *Decoder) FunctionName(number int32) int32 {
	names := d.foreign.names
	if i, found := slices.BinarySearchFunc(names, number, func(n control.Name, number int32) int { return cmp.Compare(n.From, number) }); found {
		return names[i].To
	}
	return 0
}

// Function translates the place of a function. It returns 0 if this build has no such function.
func (d *Decoder) Function(place uintptr) uintptr { return d.counterpart(place) }

// counterpart returns the address at which this executable has what lay at a place, or 0.
func (d *Decoder) counterpart(place uintptr) uintptr {
	if d.foreign == nil {
		return d.statics.Start + place
	}
	if i, found := d.foreign.span(place); found && d.foreign.spans[i].Kind == control.Same {
		return d.statics.Start + uintptr(d.foreign.spans[i].To) + place - uintptr(d.foreign.spans[i].From)
	}
	return 0
}

// Adapt finishes the values that depend on the calling convention. The world must be running.
func (d *Decoder) Adapt() {
	for _, closure := range d.foreign.madeFuncs {
		rt.LayOutAgain(closure, false)
	}
	for _, closure := range d.foreign.methodValues {
		rt.LayOutAgain(closure, true)
	}
}

func (f *foreign) span(place uintptr) (index int, found bool) {
	return slices.BinarySearchFunc(f.spans, place, func(s control.Span, place uintptr) int { return within(uintptr(s.From), uintptr(s.Size), place) })
}

// first returns what the old executable holds at a place, or nil for memory that begins as zero.
func (f *foreign) first(place, size uintptr) []byte {
	if at := place - uintptr(f.DataOffset); at < uintptr(len(f.data)) && size <= uintptr(len(f.data))-at {
		return f.data[at:][:size]
	}
	return nil
}

// firstPlace returns the place that a pointer in the old executable points to.
func (f *foreign) firstPlace(place uintptr) uintptr { return f.firstWord(place) - uintptr(f.Start) }

func (f *foreign) firstWord(place uintptr) (value uintptr) {
	copy(BytesOf(&value), f.first(place, rt.WordSize))
	return value
}

func (f *foreign) beganAs(place uintptr, value []byte) bool {
	first := f.first(place, uintptr(len(value)))
	return bytes.Equal(first, value) || first == nil && isZero(value)
}

// takes reports whether this build's variable can hold what the other's did.
func (f *foreign) takes(g *global, hash uint32, size uintptr) bool {
	return g != nil && g.hash() == hash && g.typ.Size() == size && !slices.Contains(f.differing, uintptr(rt.Descriptor(g.typ)))
}

// located returns the address of what lay at a place in the executable that saved the state.
func (d *Decoder) located(place uintptr) uintptr {
	if d.foreign == nil {
		return d.statics.Start + place
	}
	return d.translated(place, "a constant or static value")
}

// translated is located for a foreign executable. what names the thing, if the translation does not.
func (d *Decoder) translated(place uintptr, what string) uintptr {
	f := d.foreign
	i, found := f.span(place)
	if !found {
		if address := d.twinOf(place, 1); address != 0 {
			return address
		}
		if p := f.expected; p != nil && f.first(place, p.size) != nil {
			return d.copyConstant(place, p)
		}
		d.fail(what + " (at 0x" + strconv.FormatUint(f.Start+uint64(place), 16) + ") is in use, and this CPU's build has nothing to match it")
	}
	s := &f.spans[i]
	offset := place - uintptr(s.From)
	switch {
	case s.Kind == control.Same:
		return d.statics.Start + uintptr(s.To) + offset
	case f.made[i] != 0:
	case s.Kind == control.Copied:
		f.made[i] = uintptr(rt.Allocate(uintptr(s.Size), nil))
		copy(rt.Bytes(f.made[i], uintptr(s.Size)), f.first(uintptr(s.From), uintptr(s.Size)))
	case s.Kind == control.FuncValue:
		f.made[i] = uintptr(rt.Allocate(2*rt.WordSize, nil)) // large enough to share its block with nothing
		*rt.At[[2]uintptr](f.made[i]) = [2]uintptr{d.statics.Start + uintptr(s.To), f.firstWord(place + rt.WordSize)}
	default:
		note, _, _ := strings.Cut(f.text[s.Note:], "\n")
		d.fail(note)
	}
	return f.made[i] + offset
}

// boxed reads the pointer in an interface to a value of p's type.
func (d *Decoder) boxed(p *plan) uintptr {
	if d.foreign == nil {
		return d.ref()
	}
	d.foreign.expected = p
	address := d.ref()
	d.foreign.expected = nil
	return address
}

// copyConstant copies to the heap a value that the compiler made for an interface to point to.
func (d *Decoder) copyConstant(place uintptr, p *plan) uintptr {
	d.foreign.expected = nil
	address := uintptr(allocate(p, 1))
	copy(rt.Bytes(address, p.size), d.foreign.first(place, p.size))
	d.relocate(p, address)
	return address
}

// relocate translates the pointers in a value that was copied from the old executable.
func (d *Decoder) relocate(p *plan, base uintptr) {
	pointer := func(at uintptr, to *plan) {
		if d.foreign.expected = to; *word(at) != 0 {
			*word(at) = d.located(*word(at) - uintptr(d.foreign.Start))
		}
		d.foreign.expected = nil
	}
	for _, s := range d.plans.stepsOf(p) {
		switch at := base + s.offset; s.op {
		case opString:
			if *word(at + rt.WordSize) == 0 {
				*word(at) = 0
			}
			pointer(at, nil)
		case opPointer, opSlice, opFunc:
			pointer(at, nil)
		case opArray:
			for i := range s.size {
				d.relocate(s.elem, at+i*s.elem.size)
			}
		case opEmptyInterface, opInterface:
			if pointer(at, nil); *word(at) == 0 {
				continue
			}
			held := d.plans.at(dynamicType(*word(at), s.op))
			if rt.Header(held.typ).Direct() {
				held = nil
			}
			pointer(at+rt.WordSize, held)
		}
	}
}

func dynamicType(firstWord uintptr, op operation) uintptr {
	if op == opInterface {
		return rt.At[rt.ItabHeader](firstWord).Type
	}
	return firstWord
}

// An adaptation is a step of a plan for state from another CPU. It reads nothing.
type adaptation = uintptr

const (
	expectReflected adaptation = iota // follows the type in a reflect.Value
	expectNothing
	convertStat
	noteMadeFunc
	noteMethodValue
)

// adaptAfter adds what must follow a field of the struct at that offset.
func (p *plan) adaptAfter(structName string, field reflect.StructField, structOffset uintptr) {
	fieldOffset := structOffset + field.Offset
	add := func(what adaptation, offset uintptr) {
		p.steps = append(p.steps, step{op: opAdapt, offset: offset, size: what})
	}
	switch structName + "." + field.Name {
	case rt.ReflectValue + ".typ_":
		add(expectReflected, fieldOffset)
	case rt.ReflectValue + ".ptr":
		add(expectNothing, fieldOffset)
	case rt.FileStat + ".accPadding":
		add(convertStat, fieldOffset-unsafe.Sizeof(syscall.Stat_t{}))
	case rt.MadeFuncImpl + ".fn":
		add(noteMadeFunc, structOffset)
	case rt.MethodValue + ".rcvr":
		add(noteMethodValue, structOffset)
	}
}

func (d *Decoder) adapt(what adaptation, at uintptr) {
	switch f := d.foreign; what {
	case expectReflected:
		if *word(at) != 0 && !rt.At[rt.TypeHeader](*word(at)).Direct() {
			f.expected = d.plans.at(*word(at))
		}
	case expectNothing:
		f.expected = nil
	case convertStat:
		convertStatAt(at)
	case noteMadeFunc:
		f.madeFuncs = append(f.madeFuncs, rt.Pointer(at))
	case noteMethodValue:
		f.methodValues = append(f.methodValues, rt.Pointer(at))
	}
}
