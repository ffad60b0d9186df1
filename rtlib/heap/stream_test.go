package heap

import (
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A pipe is a sink, and then a source that cuts the stream anywhere.
type pipe struct {
	bytes  []byte
	random *rand.Rand
}

func (p *pipe) Swap(full []byte) ([]byte, error) {
	p.bytes = append(p.bytes, full...)
	return make([]byte, 64), nil
}

func (p *pipe) Next() (block []byte, err error) {
	if len(p.bytes) == 0 {
		return nil, io.EOF
	}
	n := min(1+p.random.IntN(30), len(p.bytes))
	block, p.bytes = slices.Clone(p.bytes[:n]), p.bytes[n:]
	return block, nil
}

func TestNumbersSurviveAnyCutOfTheStream(t *testing.T) {
	p := &pipe{random: rand.New(rand.NewPCG(1, 1))}
	numbers := []uint64{0, math.MaxUint64}
	for range 50 {
		for shift := range 64 {
			numbers = append(numbers, 1<<shift, 1<<shift-1, p.random.Uint64()>>shift)
		}
	}
	w := writer{sink: p}
	for _, x := range numbers {
		w.Uint(x)
	}
	w.flush()
	r := reader{source: p, fail: func(reason string) { t.Fatal(reason) }}
	for _, want := range numbers {
		got, short := r.shortUint()
		if !short {
			got = r.Uint()
		}
		if got != want || unzigzag(zigzag(want)) != want {
			t.Fatalf("read %#x, want %#x", got, want)
		}
	}
}

func TestAFavouriteIsNamedAlikeWhateverCameBetween(t *testing.T) {
	var written, read history
	random := rand.New(rand.NewPCG(2, 2))
	const favourite = 5
	written.seenPayload(favourite, 999)
	read = written
	for newest := uint32(1000); newest < 5000; newest += random.Uint32N(10) {
		for _, number := range []uint32{1 + random.Uint32N(newest), newest, favourite} {
			payload := written.seenPayload(number, newest)
			if got := read.seenNumber(payload, newest); got != number || number == favourite && payload > 1 {
				t.Fatalf("object %d of %d was written as %d and read as %d", number, newest, payload, got)
			}
		}
	}
}

func TestObjectTableHoldsAddressesFarApart(t *testing.T) {
	var table objectTable
	const middle = 1 << 40
	addresses := []uintptr{middle, middle + math.MaxInt32, middle + math.MaxInt32 + 1, middle + math.MinInt32, middle + math.MinInt32 + 1}
	random := rand.New(rand.NewPCG(3, 3))
	for range 3 * objectsPerPage {
		addresses = append(addresses, middle+uintptr(random.Uint64N(1<<33)))
	}
	for _, address := range addresses {
		table.add(address)
	}
	for i, want := range addresses {
		if got := table.numbered(uint32(i + 1)); got != want {
			t.Fatalf("object %d is at %#x, want %#x", i+1, got, want)
		}
	}
}
