package image

import (
	"errors"
	"iter"
	"slices"
)

// A table says where the stream of a generation is, and how it is divided.
type table struct {
	Extents []extent

	Contents        []int64
	Blocks          []int64
	Summary, Stdout int64

	starts []int64 // of each extent in the stream, and then the stream's size
}

// A pack is compressed if it takes fewer bytes than it holds.
type pack struct {
	Offset            int64
	Stored, Size, Sum uint32
}

// An extent is part of what a pack holds.
type extent struct {
	Pack         pack
	From, Length uint32
}

func (t *table) size() int64 { return t.starts[len(t.Extents)] }

// locate fills in starts, and checks what users of a table take for granted.
func (t *table) locate() error {
	t.starts = make([]int64, 1, len(t.Extents)+1)
	for i, e := range t.Extents {
		if p := e.Pack; p.Offset < 0 || p.Size > packSize || p.Stored > p.Size || e.Length == 0 || e.From > p.Size || e.Length > p.Size-e.From {
			return errors.New("an extent is malformed")
		}
		t.starts = append(t.starts, t.starts[i]+int64(e.Length))
	}
	if t.Summary > MaxSummary || slices.ContainsFunc(t.Blocks, func(size int64) bool { return size > BlockSize }) {
		return errors.New("a section is too long")
	}
	left := t.size()
	for _, size := range slices.Concat(t.Contents, t.Blocks, []int64{t.Summary, t.Stdout}) {
		if size < 0 || size > left {
			return errors.New("the sections exceed the stream")
		}
		left -= size
	}
	if left > 0 {
		return errors.New("the stream exceeds the sections")
	}
	return nil
}

// span yields the extents that make up a range of the stream, cut to fit.
func (t *table) span(offset, length int64) iter.Seq[extent] {
	return func(yield func(extent) bool) {
		after, _ := slices.BinarySearch(t.starts, offset+1)
		for i, end := after-1, offset+length; offset < end; i++ {
			e := t.Extents[i]
			e.From += uint32(offset - t.starts[i])
			e.Length = uint32(min(end, t.starts[i+1]) - offset)
			if offset += int64(e.Length); !yield(e) {
				return
			}
		}
	}
}

// stored returns about how many bytes the stream would take in a new file.
func (t *table) stored() (total int64) {
	for _, e := range t.Extents {
		total += int64(e.Pack.Stored) * int64(e.Length) / int64(e.Pack.Size)
	}
	return total
}
