package translate

import (
	"cmp"
	"slices"

	"github.com/acc/acc/rtlib/control"
)

// String constants lie end to end, and nothing lists them. A pointer into one
// need not come with a length, so each must be kept whole. They are therefore
// cut into pieces only where one is known to begin or end: where static data
// has a string's header.

type extent struct{ address, size uint64 }

// stringPieces covers the string constants.
func (x *executable) stringPieces() (pieces []extent) {
	from, to := x.group("go:string.*")
	var known []extent
	for address := aligned(to); address < x.inData[1]; address += wordSize {
		if s := (extent{x.word(address), x.word(address + wordSize)}); from <= s.address && s.address < to && s.size-1 < to-s.address {
			known = append(known, s)
		}
	}
	slices.SortFunc(known, func(a, b extent) int { return cmp.Or(cmp.Compare(a.address, b.address), cmp.Compare(a.size, b.size)) })
	known = slices.Compact(known)
	// Two integers may look like a header. The linker sorts by size, so they would not fit in between their neighbours.
	follows := func(a, b extent) bool {
		return a.address+a.size <= b.address && (a.size < b.size || a.size == b.size && (b.address-a.address)%a.size == 0)
	}
	for i, s := range known {
		if i > 0 && follows(known[i-1], s) && (i == len(known)-1 || follows(s, known[i+1])) {
			pieces, from = append(pieces, extent{from, s.address - from}, s), s.address+s.size
		}
	}
	return append(pieces, extent{from, to - from})
}

func (t *translator) matchStrings() {
	places := map[string]uint64{}
	for _, piece := range t.new.stringPieces() {
		places[string(t.new.bytes(piece.address, piece.size))] = piece.address
	}
	for _, piece := range t.old.stringPieces() {
		if address, found := places[string(t.old.bytes(piece.address, piece.size))]; found {
			t.add(control.Same, piece.address, piece.size, address)
		} else {
			t.add(control.Copied, piece.address, piece.size, t.new.start)
		}
	}
}

// matchUnnamedConstants covers the read-only data between the named symbols, as
// far as it holds no pointers. The linker merges equal bytes, so a short string may lie there.
// The rest is copied by its type, which the agent knows.
func (t *translator) matchUnnamedConstants() {
	x := t.old
	from, sizeBefore := x.address("runtime.gcbits.*"), uint64(0)
	for _, s := range x.symbols {
		if s.Value < from || s.Value > x.address("runtime.erodata") {
			continue
		}
		to := x.firstPointer(from, s.Value)
		switch {
		case to == s.Value || s.Size > 0 && s.Size <= wordSize || sizeBefore == 0: // they are sorted by size, and nothing points to a lone pointer
			t.add(control.Copied, from, s.Value-from, t.new.start)
		case sizeBefore <= wordSize && s.Size == 2*wordSize && to >= from+wordSize:
			t.add(control.Copied, from, to-wordSize-from, t.new.start)
		}
		from, sizeBefore = s.Value+s.Size, s.Size
	}
}

// firstPointer returns the address of the first word in a range that may be a pointer, or the range's end.
func (x *executable) firstPointer(from, to uint64) uint64 {
	for address := aligned(from); address+wordSize <= to; address += wordSize {
		if x.word(address)-x.start <= x.address("runtime.end")-x.start {
			return address
		}
	}
	return to
}

func aligned(address uint64) uint64 { return (address + wordSize - 1) &^ (wordSize - 1) }
