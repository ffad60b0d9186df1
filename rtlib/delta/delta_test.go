package delta

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// A rebuilder makes the stream again.
type rebuilder struct {
	basis, stream []byte
	added         int
}

func (r *rebuilder) Reuse(offset, length int64) error {
	r.stream = append(r.stream, r.basis[offset:offset+length]...)
	return nil
}

func (r *rebuilder) Add(data []byte) error {
	r.stream, r.added = append(r.stream, data...), r.added+len(data)
	return nil
}

// added returns how much of next is new, when both are written in pieces of any size.
func added(t *testing.T, random *rand.Rand, basis, next []byte) int {
	t.Helper()
	inPieces := func(data []byte, write func([]byte) (int, error)) {
		for len(data) > 0 {
			n, _ := write(data[:min(len(data), random.IntN(1<<random.IntN(19)))])
			data = data[n:]
		}
	}
	index, r := NewIndex(), &rebuilder{basis: basis}
	inPieces(basis, index.Write)
	m := NewMatcher(index, r)
	inPieces(next, m.Write)
	if err := m.Flush(); err != nil || !bytes.Equal(r.stream, next) {
		t.Fatalf("another stream came out; error %v", err)
	}
	return r.added
}

func TestOnlyChangesAreAdded(t *testing.T) {
	const edits, longest = 10, 3000
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		noise := func(n int) []byte {
			data := make([]byte, n)
			for i := range data {
				if seed%3 > 0 || random.IntN(5000) == 0 { // a third are nearly all zeros
					data[i] = byte(random.Uint32())
				}
			}
			return data
		}
		basis := noise(random.IntN(1 << 20))
		next := slices.Clone(basis)
		for range edits {
			at := random.IntN(len(next) + 1)
			removed := min(random.IntN(longest), len(next)-at)
			next = slices.Replace(next, at, at+removed, noise([]int{removed, random.IntN(longest)}[seed%2])...)
		}
		if got, most := added(t, random, basis, next), edits*4*ChunkSize+lookahead; got > most {
			t.Errorf("seed %d: %d bytes of %d are new, want at most %d", seed, got, len(next), most)
		}
	}
}

func TestHalvesThatChangePlacesAreFound(t *testing.T) {
	basis := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(basis)
	if got := added(t, rand.New(rand.NewPCG(1, 0)), basis, slices.Concat(basis[500_001:], basis[:500_001])); got > 6*ChunkSize {
		t.Errorf("%d bytes are new", got)
	}
}
