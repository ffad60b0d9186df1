package runtime

// What the heap codec needs to know about memory.

import (
	"internal/abi"
	"internal/goarch"
	"internal/goexperiment"
	"internal/runtime/atomic"
	"internal/runtime/gc"
	"internal/runtime/maps"
	"internal/runtime/sys"
	"unsafe"
)

// Objects larger than 512 bytes carry their type already. For smaller ones
// that hold pointers, each span has a type number, or once it holds two types,
// a table of them. A number is an offset among the executable's types, or a
// slot of accMadeTypes.

// With that experiment, allocations would bypass accNoteType.
var _ [0]int = [goexperiment.SizeSpecializedMallocInt]int{}

type accSpanTable struct {
	_       sys.NotInHeap
	numbers [pageSize / goarch.PtrSize]uint32
}

const (
	accMadeType = 1 << 31

	// In place of a span's number.
	accEmptySpan = 1<<32 - 1
	accMixedSpan = 1<<32 - 2
)

var _ [pageSize]byte = [AccSpanSize]byte{}

// accMadeTypes is a hash set of the types that reflect has made, which live for ever.
var accMadeTypes [1 << 18]uintptr

// accNoteType is called by mallocgc for an object that has no header.
func accNoteType(span *mspan, x unsafe.Pointer, typ *_type) {
	number := uintptr(unsafe.Pointer(typ)) - firstmoduledata.types
	if number >= firstmoduledata.etypes-firstmoduledata.types {
		number = accNumberMadeType(typ)
	}
	switch span.accType {
	case uint32(number):
	case accEmptySpan:
		span.accType = uint32(number)
	default:
		accMixSpan(span)
		fallthrough
	case accMixedSpan:
		*(*uint32)(add(unsafe.Pointer(span.accTypes), 4*span.objIndex(uintptr(x)))) = uint32(number)
	}
}

// accMixSpan gives a span its table. An mspan keeps its table when it is reused.
//
//go:noinline
func accMixSpan(s *mspan) {
	if s.accRoom < s.nelems {
		s.accRoom = 1 << sys.Len64(uint64(s.nelems-1))
		s.accTypes = (*accSpanTable)(persistentalloc(4*uintptr(s.accRoom), 64, &memstats.other_sys))
	}
	used := s.nelems
	if s.allocCountBeforeCache == 0 {
		used = s.freeindex
	}
	numbers := s.accTypes.numbers[:used]
	for i := range numbers {
		numbers[i] = s.accType
	}
	s.accType = accMixedSpan
}

func (s *mspan) accTypeAt(index uintptr) uint32 {
	if s.accType == accMixedSpan {
		return s.accTypes.numbers[index]
	}
	return s.accType
}

// accNumberMadeType returns 0 if there is no room.
//
//go:noinline
func accNumberMadeType(typ *_type) uintptr {
	address := uintptr(unsafe.Pointer(typ))
	for probe := range uintptr(64) {
		slot := (address*0x9e3779b97f4a7c15>>40 + probe) % uintptr(len(accMadeTypes))
		if accMadeTypes[slot] == address || atomic.Casuintptr(&accMadeTypes[slot], 0, address) {
			return accMadeType | slot
		}
	}
	return 0
}

// accMarks holds the marks of a save outside the heap, so that they are given
// back at its end and never count as the program's memory.
var accMarks struct {
	chunk *accMarkChunk
	used  uintptr
}

// An accMarkChunk is followed by the address of a span, then its marks, and so on.
type accMarkChunk struct {
	_        sys.NotInHeap
	previous *accMarkChunk
	size     uintptr
}

func accMarksSize(s *mspan) uintptr {
	return goarch.PtrSize + alignUp(4*uintptr(s.nelems), goarch.PtrSize)
}

func accGiveMarks(s *mspan) {
	const first, largest = 64 << 10, 4 << 20
	m, need := &accMarks, accMarksSize(s)
	if m.chunk == nil || m.used+need+goarch.PtrSize > m.chunk.size {
		size := uintptr(first)
		if m.chunk != nil {
			size = min(4*m.chunk.size, largest)
		}
		memory := sysAlloc(size, &memstats.other_sys, "marks of a save")
		if memory == nil {
			throw("out of memory")
		}
		if size == largest {
			accHugePages(uintptr(memory), size)
		}
		chunk := (*accMarkChunk)(memory)
		chunk.previous, chunk.size = m.chunk, size
		m.chunk, m.used = chunk, unsafe.Sizeof(*chunk)
	}
	at := add(unsafe.Pointer(m.chunk), m.used)
	*(**mspan)(at), s.accMarks = s, uintptr(at)+goarch.PtrSize
	m.used += need
}

// accFindObject describes the object that holds the address p, if that is in the heap.
//
//go:linkname accFindObject
func accFindObject(p uintptr, o *accObject) bool {
	s := spanOfHeap(p)
	if s == nil {
		return false
	}
	if s.accMarks == 0 {
		accGiveMarks(s)
	}
	index := s.objIndex(p)
	o.Base, o.Size = s.base()+index*s.elemsize, s.elemsize
	*(*uintptr)(unsafe.Pointer(&o.Mark)) = s.accMarks + 4*index
	var typ uintptr
	switch {
	case s.spanclass.sizeclass() == 0:
		o.Size = s.limit - s.base()
		if !s.spanclass.noscan() {
			typ = uintptr(unsafe.Pointer(s.largeType))
		}
	case s.spanclass.noscan():
	case heapBitsInSpan(s.elemsize):
		switch number := uintptr(s.accTypeAt(index)); {
		case number == 0 || number == accEmptySpan:
			return false
		case number&accMadeType != 0:
			typ = accMadeTypes[number&^accMadeType]
		default:
			typ = firstmoduledata.types + number
		}
		// The slot's tail was not cleared, so count only the elements in use.
		if size := (*_type)(unsafe.Pointer(typ)).Size_; 2*size <= s.elemsize {
			used := uintptr(sys.Len64(uint64(s.heapBitsSmallForAddr(o.Base)))) * goarch.PtrSize
			o.Size = divRoundUp(used, size) * size
		}
	default:
		typ = *(*uintptr)(unsafe.Pointer(o.Base))
		o.Base += gc.MallocHeaderSize
		o.Size -= gc.MallocHeaderSize
	}
	*(*uintptr)(unsafe.Pointer(&o.Type)) = typ
	return true
}

// accSpanOf describes the span of an object that accFindObject has found, if it is of that kind.
//
//go:linkname accSpanOf
func accSpanOf(p uintptr) accSpan {
	s := spanOfUnchecked(p)
	if s.spanclass.noscan() || s.spanclass.sizeclass() == 0 || !heapBitsInSpan(s.elemsize) {
		return accSpan{}
	}
	span := accSpan{s.base(), s.limit - s.base(), s.elemsize, uint64(s.divMul), 0, s.accMarks, s.accTypeAt(s.objIndex(p))}
	if s.accType == accMixedSpan {
		span.Types = uintptr(unsafe.Pointer(s.accTypes))
	}
	return span
}

//go:linkname accClearMarks
func accClearMarks() {
	for chunk := accMarks.chunk; chunk != nil; chunk = accMarks.chunk {
		for at := (**mspan)(add(unsafe.Pointer(chunk), unsafe.Sizeof(*chunk))); *at != nil; {
			(*at).accMarks = 0
			at = (**mspan)(add(unsafe.Pointer(at), accMarksSize(*at)))
		}
		accMarks.chunk = chunk.previous
		sysFree(unsafe.Pointer(chunk), chunk.size, &memstats.other_sys)
	}
	accReader.captures, accReader.values, accReader.scratch = nil, nil, nil
}

// accAllocate returns memory for objects of type typ. Without a type it is not cleared.
//
//go:linkname accAllocate
func accAllocate(size uintptr, typ *_type) unsafe.Pointer {
	return mallocgc(size, typ, typ != nil)
}

// accAllocateMany allocates a run of objects of one type: at least one, and up
// to wanted if they are quick to get. No collection is in progress.
//
//go:linkname accAllocateMany
func accAllocateMany(typ *_type, wanted int) (first, end, stride uintptr) {
	first = uintptr(mallocgc(typ.Size_, typ, true))
	s := spanOfUnchecked(first)
	if s.spanclass.noscan() || !heapBitsInSpan(s.elemsize) || s.allocCount != s.freeindex ||
		getMCache(getg().m).alloc[s.spanclass] != s || s.objIndex(first)+1 != uintptr(s.freeindex) {
		return first, first + 1, 1
	}
	// Every slot after first is free.
	from, stride := uintptr(s.freeindex), s.elemsize
	to := min(from+uintptr(wanted-1), uintptr(s.nelems))
	if s.needzero != 0 {
		memclrNoHeapPointers(unsafe.Pointer(first+stride), (to-from)*stride)
	}
	bitmap, mask, width := s.heapBits(), s.heapBitsSmallForAddr(first), stride/goarch.PtrSize
	for bit, whole := from*width, uintptr(1)<<width-1; bit < to*width; bit += width {
		i, shift := bit/ptrBits, bit%ptrBits
		if bitmap[i] = bitmap[i]&^(whole<<shift) | mask<<shift; shift+width > ptrBits {
			bitmap[i+1] = bitmap[i+1]&^(whole>>(ptrBits-shift)) | mask>>(ptrBits-shift)
		}
	}
	for i := from; i < to && s.accType == accMixedSpan; i++ {
		s.accTypes.numbers[i] = s.accTypes.numbers[from-1]
	}
	getMCache(getg().m).scanAlloc += (to - from) * typ.PtrBytes
	s.allocCount, s.freeindex, s.freeIndexForScan = uint16(to), uint16(to), uint16(to)
	if s.freeindex < s.nelems {
		s.refillAllocCache(s.freeindex &^ 63 / 8)
		s.allocCache >>= s.freeindex % 64
	}
	return first, s.base() + to*stride, stride
}

//go:linkname accPointerMask
func accPointerMask(typ *_type) *byte { return getGCMask(typ) }

//go:linkname accExecutable
func accExecutable() accLayout {
	md := &firstmoduledata
	last := argslice[len(argslice)-1]
	return accLayout{
		Arguments: uintptr(unsafe.Pointer(argv_index(argv, 0))), EndArguments: uintptr(unsafe.Pointer(argv_index(argv, argc-1))) + uintptr(len(last)),
		Start: min(md.text, md.rodata), End: md.end,
		Text: md.text, EndText: md.etext,
		Types: md.types, EndTypes: md.etypes,
		Writable: [4][2]uintptr{{md.noptrdata, md.enoptrdata}, {md.data, md.edata}, {md.bss, md.ebss}, {md.noptrbss, md.enoptrbss}},
		Zero:     uintptr(unsafe.Pointer(&zerobase)), ModuleData: uintptr(unsafe.Pointer(md)),
		Zeros: uintptr(unsafe.Pointer(&zeroVal)), EndZeros: uintptr(unsafe.Pointer(&zeroVal)) + unsafe.Sizeof(zeroVal),
		Plugins: md.next != nil,
	}
}

// accIsStaticType reports whether an address among the executable's types is
// the start of one. No list has them all, so it checks that every field of the
// would-be descriptor makes sense, down to its name.
//
//go:linkname accIsStaticType
func accIsStaticType(address uintptr) bool {
	md := &firstmoduledata
	if address%goarch.PtrSize != 0 || address+unsafe.Sizeof(_type{}) > md.etypes {
		return false
	}
	t := (*_type)(unsafe.Pointer(address))
	aligned := t.Align_ == t.FieldAlign_ && t.Align_ != 0 && t.Align_ <= 8 && t.Align_&(t.Align_-1) == 0
	if !aligned || t.Kind_ == abi.Invalid || t.Kind_ > abi.UnsafePointer || t.PtrBytes > t.Size_ ||
		t.PtrBytes%goarch.PtrSize != 0 || t.Size_%uintptr(t.Align_) != 0 || t.Size_ > maxAlloc {
		return false
	}
	section := md.etypes - md.types
	if t.Str <= 0 || uintptr(t.Str) >= section || uintptr(uint32(t.PtrToThis)) >= section && t.PtrToThis != -1 {
		return false
	}
	name := abi.Name{Bytes: (*byte)(unsafe.Pointer(md.types + uintptr(t.Str)))}
	return *name.Bytes <= 1 && (*name.Data(2) == '*' || *name.Data(3) == '*')
}

//go:linkname accItab
func accItab(inter *interfacetype, typ *_type) *itab { return getitab(inter, typ, true) }

// accItabs calls yield for every itab that the runtime knows.
//
//go:linkname accItabs
func accItabs(yield func(uintptr)) {
	iterate_itabs(func(tab *itab) { yield(uintptr(unsafe.Pointer(tab))) })
}

// accMapType returns the type of a map that has entries, and their number.
//
//go:linkname accMapType
func accMapType(m *maps.Map) (uintptr, int) { return m.AccType(), int(m.Used()) }

//go:linkname accNewMap
func accNewMap(typ *abi.MapType, entries int, m *maps.Map) *maps.Map {
	return maps.NewMap(typ, uintptr(entries), m, maxAlloc)
}

//go:linkname accMapSlot
func accMapSlot(typ *abi.MapType, m *maps.Map, key unsafe.Pointer) unsafe.Pointer {
	return mapassign(typ, m, key)
}

// accMapEntries calls yield for each entry of m, or if it is not nil, for
// each that the iterator has yet to reach.
//
//go:linkname accMapEntries
func accMapEntries(typ *abi.MapType, m *maps.Map, from *maps.Iter, yield func(key, elem uintptr)) {
	var it maps.Iter
	if from != nil {
		it = *from
	} else {
		it.Init(typ, m)
		it.AccUnshuffle()
	}
	for it.Next(); it.Key() != nil; it.Next() {
		yield(uintptr(it.Key()), uintptr(it.Elem()))
	}
}

//go:linkname accListIterator
func accListIterator(it *maps.Iter, keys, elems unsafe.Pointer, n int) { it.AccList(keys, elems, n) }

// accStaticWeakTarget returns the variable that p is the weak handle of, if it is one.
//
//go:linkname accStaticWeakTarget
func accStaticWeakTarget(p uintptr) uintptr {
	if !inPersistentAlloc(p) || p%goarch.PtrSize != 0 {
		return 0
	}
	target := *(*unsafe.Pointer)(unsafe.Pointer(p))
	if !isGoPointerWithoutSpan(target) || uintptr(unsafe.Pointer(getOrAddWeakHandle(target))) != p {
		return 0
	}
	return uintptr(target)
}

//go:linkname accWeakHandle
func accWeakHandle(target unsafe.Pointer) unsafe.Pointer {
	return unsafe.Pointer(getOrAddWeakHandle(target))
}
