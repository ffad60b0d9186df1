package maps

import "unsafe"

// AccType returns the map's type, which is recorded by each insertion.
func (m *Map) AccType() uintptr { return m.accType }

// AccUnshuffle makes a new iterator go in the same order each time.
func (it *Iter) AccUnshuffle() { it.entryOffset, it.dirOffset = 0, 0 }

// A restored map is in a new order, so a restored iterator works from a list
// of the entries that it had yet to reach. This dirIdx marks one.
const accListing = -2

// AccList makes it go through n keys. Their elements serve only for keys
// that cannot be looked up, such as NaN.
func (it *Iter) AccList(keys, elems unsafe.Pointer, n int) {
	it.dirIdx, it.entryIdx, it.entryOffset = accListing, 0, uint64(n)
	it.group.data, it.tab = keys, (*table)(elems)
	it.clearSeq = 0
}

func (it *Iter) accNextListed() {
	for it.entryIdx < it.entryOffset {
		i := uintptr(it.entryIdx)
		it.entryIdx++
		listed := unsafe.Add(it.group.data, i*it.typ.Key.Size_)
		if key, elem, ok := it.m.getWithKey(it.typ, listed); ok {
			it.key, it.elem = key, elem
			return
		}
		if it.clearSeq == it.m.clearSeq && !it.typ.Key.Equal(listed, listed) {
			it.key, it.elem = listed, unsafe.Add(unsafe.Pointer(it.tab), i*it.typ.Elem.Size_)
			return
		}
	}
	it.key, it.elem = nil, nil
}
