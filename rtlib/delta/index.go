// Package delta describes a stream as pieces of an earlier one, its basis, and
// the bytes that are new. It is used by accrun, and never linked into programs.
//
// The method is rsync's. The basis is cut into chunks of one size, which are
// known by their content, and a rolling checksum finds them again after bytes
// have been inserted or removed. But a program stands still while its state is
// compared, so the search is kept for where it pays: each chunk is first held
// against the one that followed its predecessor, which costs one fast hash.
package delta

import (
	"hash/crc32"
	"math/bits"
	"math/rand/v2"

	"github.com/zeebo/xxh3"
)

// ChunkSize is the least that can be found in the basis.
const ChunkSize = 4 << 10

// An Index knows the chunks of a basis. It takes about a hundredth of its size.
// The zero Index is that of an empty basis.
type Index struct {
	// Seed is random, so that chunks which collide cannot be prepared.
	Seed   uint64
	Strong []xxh3.Uint128
	Weak   []uint32

	byWeak map[uint32]uint32
	filter []uint64 // a bit for each weak sum, to spare the map nearly every look-up
	tail   []byte
}

// NewIndex begins the index of a basis, which is then written to it.
func NewIndex() *Index { return &Index{Seed: rand.Uint64()} }

// Write never fails.
func (x *Index) Write(p []byte) (int, error) {
	rest := p
	if len(x.tail) > 0 {
		n := min(ChunkSize-len(x.tail), len(rest))
		if x.tail, rest = append(x.tail, rest[:n]...), rest[n:]; len(x.tail) == ChunkSize {
			x.add(x.tail)
			x.tail = x.tail[:0]
		}
	}
	for ; len(rest) >= ChunkSize; rest = rest[ChunkSize:] {
		x.add(rest[:ChunkSize])
	}
	x.tail = append(x.tail, rest...)
	return len(p), nil
}

func (x *Index) add(chunk []byte) {
	x.Strong, x.Weak = append(x.Strong, x.strong(chunk)), append(x.Weak, weak(chunk))
}

// Prepare makes the tables for searching, if they are still to make. Call it once the basis is complete.
func (x *Index) Prepare() {
	if x.byWeak != nil {
		return
	}
	x.byWeak = make(map[uint32]uint32, len(x.Weak))
	x.filter = make([]uint64, 1<<bits.Len(uint(len(x.Weak)/4)))
	for n := min(len(x.Weak), len(x.Strong)) - 1; n >= 0; n-- { // of equal chunks, the first begins the longest run
		x.byWeak[x.Weak[n]] = uint32(n)
		word, bit := x.place(x.Weak[n])
		*word |= bit
	}
}

func (x *Index) place(weak uint32) (word *uint64, bit uint64) {
	return &x.filter[int(weak>>6)&(len(x.filter)-1)], 1 << (weak & 63)
}

func (x *Index) strong(chunk []byte) xxh3.Uint128 { return xxh3.Hash128Seed(chunk, x.Seed) }

// holds reports whether the nth chunk begins data.
func (x *Index) holds(n int, data []byte) bool {
	return n < len(x.Strong) && x.Strong[n] == x.strong(data[:ChunkSize])
}

// search finds a chunk that begins within the first ChunkSize of twice as many bytes.
func (x *Index) search(data []byte) (n, at int, found bool) {
	sum := weak(data[:ChunkSize])
	for at, entering := range data[ChunkSize : 2*ChunkSize] {
		if word, bit := x.place(sum); *word&bit != 0 {
			if n, ok := x.byWeak[sum]; ok && x.holds(int(n), data[at:]) {
				return int(n), at, true
			}
		}
		sum = sum>>8 ^ castagnoli[byte(sum)^entering] ^ leaving[data[at]]
	}
	return 0, 0, false
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// weak is CRC-32C without its inversions, which makes it linear and so able to roll.
func weak(data []byte) uint32 { return ^crc32.Update(^uint32(0), castagnoli, data) }

// leaving holds what a byte adds to the weak sum of itself and the chunk after it.
var leaving = func() (table [256]uint32) {
	window := make([]byte, 1+ChunkSize)
	for b := 1; b < len(table); b++ {
		if lowest := b & -b; lowest < b {
			table[b] = table[lowest] ^ table[b-lowest]
		} else {
			window[0] = byte(b)
			table[b] = weak(window)
		}
	}
	return table
}()
