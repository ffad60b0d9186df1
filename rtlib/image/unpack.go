package image

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/s2"
)

// A stream reads the bytes that a generation stands for, and returns none that has not passed its checksum.
type stream struct {
	file io.ReaderAt
	table
}

// An errand is a pack to fetch, and where its parts go.
type errand struct {
	pack  pack
	parts []part
}

type part struct {
	from uint32
	to   []byte
}

// fill reads a range of the stream, on several goroutines if it is long.
func (s *stream) fill(p []byte, offset int64) error {
	var errands []errand
	places := make(map[pack]int)
	for e := range s.span(offset, int64(len(p))) {
		i, known := places[e.Pack]
		if !known {
			i, places[e.Pack] = len(errands), len(errands)
			errands = append(errands, errand{pack: e.Pack})
		}
		errands[i].parts, p = append(errands[i].parts, part{e.From, p[:e.Length]}), p[e.Length:]
	}

	var next atomic.Int64
	failures := make([]error, len(errands))
	work := func() {
		room := rooms.Get().(*room)
		defer rooms.Put(room)
		for i := next.Add(1) - 1; i < int64(len(errands)); i = next.Add(1) - 1 {
			failures[i] = errands[i].run(s.file, room)
		}
	}
	var helpers sync.WaitGroup
	for range min(workers, len(errands)/4) - 1 {
		helpers.Go(work)
	}
	work()
	helpers.Wait()
	return cmp.Or(failures...)
}

// copyTo writes out a range of the stream.
func (s *stream) copyTo(w io.Writer, offset, length int64) error {
	buffer := make([]byte, min(length, BlockSize))
	for end := offset + length; offset < end; offset += BlockSize {
		data := buffer[:min(end-offset, BlockSize)]
		if err := s.fill(data, offset); err != nil {
			return err
		}
		if _, err := w.Write(data); err != nil {
			return err
		}
	}
	return nil
}

type room struct{ payload, data [packSize]byte }

var rooms = sync.Pool{New: func() any { return new(room) }}

// run copies nothing in the usual case, that of a pack which is wanted whole.
func (e errand) run(file io.ReaderAt, room *room) error {
	data, parts := room.data[:e.pack.Size], e.parts
	if len(parts[0].to) == len(data) {
		data, parts = parts[0].to, parts[1:]
	}
	payload := data
	if e.pack.Stored < e.pack.Size {
		payload = room.payload[:e.pack.Stored]
	}
	if err := readChecked(file, payload, e.pack.Offset, e.pack.Sum); err != nil {
		return err
	}
	if len(payload) < len(data) && !decompress(data, payload) {
		return fmt.Errorf("%w: bad compression at byte %d", ErrCorrupt, e.pack.Offset)
	}
	for _, part := range parts {
		copy(part.to, data[part.from:])
	}
	return nil
}

func decompress(data, payload []byte) bool {
	if n, err := s2.DecodedLen(payload); err != nil || n != len(data) {
		return false
	}
	_, err := s2.Decode(data, payload)
	return err == nil
}

func readChecked(file io.ReaderAt, p []byte, offset int64, sum uint32) error {
	switch n, err := file.ReadAt(p, offset); {
	case n < len(p) && errors.Is(err, io.EOF):
		return fmt.Errorf("%w before byte %d", ErrTruncated, offset+int64(len(p)))
	case n < len(p):
		return fmt.Errorf("%w: at byte %d: %w", ErrCorrupt, offset+int64(n), err)
	case checksum(p) != sum:
		return fmt.Errorf("%w: bad checksum before byte %d", ErrCorrupt, offset+int64(len(p)))
	}
	return nil
}
