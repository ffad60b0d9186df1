package heap

import (
	"math/bits"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// A Sink takes the stream in blocks. Swap hands over a block, nil at first, and returns room for the next.
type Sink interface {
	Swap(full []byte) (room []byte, err error)
}

// A Source gives the stream in blocks, each valid until the next call.
type Source interface {
	Next() ([]byte, error)
}

// A number takes n bytes, little-endian, whose lowest bits are n-1 zeros and a
// one. That leaves seven bits a byte, as in a varint, but needs no loop. A
// number of more than 56 bits is a zero byte and then a word.
const longestNumber = 1 + rt.WordSize

type writer struct {
	sink  Sink
	block []byte
	used  int
	err   error

	history
}

func (w *writer) flush() {
	if w.err == nil {
		w.block, w.err = w.sink.Swap(w.block[:w.used])
	}
	if w.err != nil {
		w.block = make([]byte, 1<<16)
	}
	w.used = 0
}

// Uint writes a number.
func (w *writer) Uint(x uint64) {
	w.reserve(longestNumber)
	w.put(x)
}

func (w *writer) reserve(n int) {
	if len(w.block)-w.used < n {
		w.flush()
	}
}

// put writes a number for which there is room.
func (w *writer) put(x uint64) {
	n := uint(9*bits.Len64(x|1)+64) / 64 // a seventh, rounded up
	if n > rt.WordSize {
		w.block[w.used], n = 0, rt.WordSize
		w.used++
	} else {
		x = (x<<1 | 1) << ((n - 1) & 7)
	}
	*(*uint64)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(w.block)), w.used)) = x
	w.used += int(n)
}

// putShort is put for a number that takes one byte, and reports false for any other.
func (w *writer) putShort(x uint64) bool {
	if x >= 1<<7 {
		return false
	}
	w.block[w.used] = byte(x<<1 | 1)
	w.used++
	return true
}

// Bytes writes b as it is.
func (w *writer) Bytes(b []byte) {
	for {
		n := copy(w.block[w.used:], b)
		w.used += n
		if b = b[n:]; len(b) == 0 {
			return
		}
		w.flush()
	}
}

// Text writes a string.
func (w *writer) Text(s string) {
	w.Uint(uint64(len(s)))
	w.Bytes([]byte(s))
}

func (w *writer) flag(set bool) {
	if set {
		w.Uint(1)
	} else {
		w.Uint(0)
	}
}

type reader struct {
	source Source
	block  []byte
	used   int
	number [longestNumber]byte
	// fail reports why the stream cannot be read, and does not return.
	fail func(reason string)

	history
}

func (r *reader) refill() {
	block, err := r.source.Next()
	if err != nil {
		r.fail(err.Error())
	}
	r.block, r.used = block, 0
}

// Uint reads a number.
func (r *reader) Uint() uint64 {
	if len(r.block)-r.used < longestNumber {
		return r.splitUint()
	}
	x, n := numberAt(r.cursor())
	r.used += n
	return x
}

// shortUint reads a number if it takes one or two bytes. Unlike Uint, it is inlined.
func (r *reader) shortUint() (x uint64, ok bool) {
	if len(r.block)-r.used < 2 {
		return 0, false
	}
	x = uint64(*(*uint16)(unsafe.Pointer(&r.block[r.used])))
	if x&1 != 0 {
		r.used++
		return x & 0xff >> 1, true
	}
	r.used += int(x & 2)
	return x >> 2, x&2 != 0
}

// splitUint reads a number that may go on in the next block.
func (r *reader) splitUint() uint64 {
	r.number = [longestNumber]byte{}
	r.Bytes(r.number[:1])
	r.Bytes(r.number[1 : 1+bits.TrailingZeros8(r.number[0])])
	x, _ := numberAt(uintptr(unsafe.Pointer(&r.number)))
	return x
}

func numberAt(address uintptr) (x uint64, length int) {
	x = *(*uint64)(rt.Pointer(address))
	zeros := bits.TrailingZeros8(uint8(x))
	if zeros == rt.WordSize {
		return *(*uint64)(rt.Pointer(address + 1)), longestNumber
	}
	return x << ((56 - 8*zeros) & 63) >> ((57 - 7*zeros) & 63), zeros + 1
}

// Bytes fills b.
func (r *reader) Bytes(b []byte) {
	for {
		n := copy(b, r.block[r.used:])
		r.used += n
		if b = b[n:]; len(b) == 0 {
			return
		}
		r.refill()
	}
}

// Text reads a string.
func (r *reader) Text() string {
	text := make([]byte, r.Uint())
	r.Bytes(text)
	return string(text)
}

func (r *reader) flag() bool { return r.Uint() != 0 }

// shortRun is the most bytes that are quicker to copy a word at a time.
const shortRun = 4 * rt.WordSize

func copyWords(to, from, size uintptr) {
	for i := uintptr(0); i < size; i += rt.WordSize {
		*word(to + i) = *word(from + i)
	}
}

func (w *writer) cursor() uintptr { return addressIn(w.block, w.used) }
func (r *reader) cursor() uintptr { return addressIn(r.block, r.used) }

func addressIn(block []byte, i int) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(block))) + uintptr(i)
}

func word(address uintptr) *uintptr { return rt.At[uintptr](address) }
