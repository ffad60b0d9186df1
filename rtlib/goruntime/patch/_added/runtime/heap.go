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
// that hold pointers, each span has a table of type numbers. A number is an
// offset among the executable's types, or a slot of accMadeTypes.

// With that experiment, allocations would bypass accNoteType.
var _ [0]int = [goexperiment.SizeSpecializedMallocInt]int{}

type accSpanTable struct {
	_       sys.NotInHeap
	numbers [pageSize / goarch.PtrSize]uint32
}

const accMadeType = 1 << 31

// accMadeTypes is a hash set of the types that reflect has made, which live for ever.
var accMadeTypes [1 << 18]uintptr

// accNoteType is called by mallocgc for an object that has no header.
func accNoteType(span *mspan, x unsafe.Pointer, typ *_type) {
	number := uintptr(unsafe.Pointer(typ)) - firstmoduledata.types
	if number >= firstmoduledata.etypes-firstmoduledata.types {
		number = accNumberMadeType(typ)
	}
	*(*uint32)(add(unsafe.Pointer(span.accTypes), 4*span.objIndex(uintptr(x)))) = uint32(number)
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

// accPrepareSpan gives a new span its table. An mspan keeps its table when it is reused.
func accPrepareSpan(s *mspan) {
	if s.spanclass.noscan() || !heapBitsInSpan(s.elemsize) || s.accRoom >= s.nelems {
		return
	}
	s.accRoom = 1 << sys.Len64(uint64(s.nelems-1))
	s.accTypes = (*accSpanTable)(persistentalloc(4*uintptr(s.accRoom), 64, &memstats.other_sys))
}

// accMarked lists the spans that have marks, and keeps those alive.
var accMarked []accSpanMarks

type accSpanMarks struct {
	span  *mspan
	marks []uint32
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
		marks := make([]uint32, s.nelems)
		accMarked = append(accMarked, accSpanMarks{s, marks})
		s.accMarks = uintptr(unsafe.Pointer(&marks[0]))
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
		switch number := uintptr(s.accTypes.numbers[index]); {
		case number == 0:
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
	return accSpan{s.base(), s.limit - s.base(), s.elemsize, uint64(s.divMul), uintptr(unsafe.Pointer(s.accTypes)), s.accMarks}
}

//go:linkname accClearMarks
func accClearMarks() {
	for _, m := range accMarked {
		m.span.accMarks = 0
	}
	accMarked = nil
	accReader.captures, accReader.values, accReader.scratch = nil, nil, nil
}

// accAllocate returns memory for objects of type typ. Without a type it is not cleared.
//
//go:linkname accAllocate
func accAllocate(size uintptr, typ *_type) unsafe.Pointer {
	return mallocgc(size, typ, typ != nil)
}

// accAllocateMany allocates at least one object of a type that holds pointers,
// and as many more as are quick to get and fit in into. No collection is in progress.
//
//go:linkname accAllocateMany
func accAllocateMany(typ *_type, into []uintptr) []uintptr {
	first := uintptr(mallocgc(typ.Size_, typ, true))
	into = append(into, first)
	s := spanOfUnchecked(first)
	if s.spanclass.sizeclass() <= 1 || !heapBitsInSpan(s.elemsize) {
		return into
	}
	c, number := getMCache(getg().m), s.accTypes.numbers[s.objIndex(first)]
	for len(into) < cap(into) && c.alloc[s.spanclass] == s {
		x := uintptr(nextFreeFast(s))
		if x == 0 {
			break
		}
		if s.needzero != 0 {
			memclrNoHeapPointers(unsafe.Pointer(x), typ.Size_)
		}
		c.scanAlloc += heapSetTypeNoHeader(x, typ.Size_, typ, s)
		s.accTypes.numbers[s.objIndex(x)] = number
		into = append(into, x)
	}
	s.freeIndexForScan = s.freeindex
	return into
}

// accGrowing is called as the heap takes more memory. Most of the time of a
// large restore would go to page faults, so it asks for huge pages.
func accGrowing(v, size uintptr) {
	if accRestore.filling && gcController.heapLive.Load()+uint64(size) > 16<<20 {
		sysHugePage(unsafe.Pointer(v), size)
	}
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
