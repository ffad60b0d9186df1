package heap

import (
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

const maxVarint = 10

type writer struct {
	sink  Sink
	block []byte
	used  int
	err   error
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
	if len(w.block)-w.used < maxVarint {
		w.flush()
	}
	block, n := w.block, w.used
	for ; x >= 0x80; x >>= 7 {
		block[n] = byte(x) | 0x80
		n++
	}
	block[n] = byte(x)
	w.used = n + 1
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
	// fail reports why the stream cannot be read, and does not return.
	fail func(reason string)
}

func (r *reader) refill() {
	block, err := r.source.Next()
	if err != nil {
		r.fail(err.Error())
	}
	r.block, r.used = block, 0
}

// Uint reads a number.
func (r *reader) Uint() (x uint64) {
	for shift := uint(0); ; shift += 7 {
		for r.used == len(r.block) {
			r.refill()
		}
		b := r.block[r.used]
		r.used++
		x |= uint64(b&0x7f) << (shift & 63)
		if b < 0x80 {
			return x
		}
	}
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

func (w *writer) cursor() uintptr { return uintptr(unsafe.Pointer(&w.block[w.used])) }
func (r *reader) cursor() uintptr { return uintptr(unsafe.Pointer(&r.block[r.used])) }

func word(address uintptr) *uintptr { return rt.At[uintptr](address) }
