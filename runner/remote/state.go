package remote

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/rtlib/delta"
)

// A Saver hands out a stopped program's state, as [process.Process.Save] does.
type Saver func(prepare func(slot int, block []byte) (store func() error)) (summary []byte, err error)

// A Loader takes it in, as [process.Process.Load] does.
type Loader func(fill func(slot []byte) (int, error)) error

// A stateStream carries transfers, one after another, through an S2 stream. A
// transfer is frames. They give its bytes, as they are or as ranges of the state
// that the receiver has offered, and ahead of those, the sizes of its blocks.
type stateStream struct {
	in  *s2.Reader
	out *s2.Writer

	offered *recalled    // by this end
	theirs  *delta.Index // of what the other end has offered
}

type frame struct {
	Kind           frameKind
	Offset, Length int64
}

type frameKind uint8

const (
	blockSize frameKind = iota
	added               // the bytes follow
	reused
	complete
	abandoned
)

var errAbandoned = errors.New("the sender gave up")

func newStateStream(conn io.ReadWriter) *stateStream {
	return &stateStream{in: s2.NewReader(conn), out: s2.NewWriter(conn), theirs: new(delta.Index)}
}

// offer tells the other end, in a transfer, what later ones need not bring.
func (s *stateStream) offer(state *recalled) Saver {
	return func(prepare func(int, []byte) func() error) ([]byte, error) {
		index := new(delta.Index)
		if s.offered = state; state != nil {
			index = state.index()
		}
		return nil, gob.NewEncoder(blockWriter(func(block []byte) error { return prepare(0, block)() })).Encode(index)
	}
}

// takeOffer is the Loader for that.
func (s *stateStream) takeOffer(fill func([]byte) (int, error)) error {
	s.theirs = new(delta.Index)
	var encoded bytes.Buffer
	for block := make([]byte, control.SlotSize); ; {
		n, err := fill(block)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		encoded.Write(block[:n])
	}
	index := new(delta.Index)
	if err := gob.NewDecoder(&encoded).Decode(index); err != nil {
		return err
	}
	index.Prepare()
	s.theirs = index
	return nil
}

// A sender is the sink of one transfer.
type sender struct {
	out    *s2.Writer
	reused bool
}

func (s *sender) frame(f frame) error { return binary.Write(s.out, binary.LittleEndian, f) }

func (s *sender) Reuse(offset, length int64) error {
	s.reused = true
	return s.frame(frame{reused, offset, length})
}

func (s *sender) Add(data []byte) error {
	if err := s.frame(frame{Kind: added, Length: int64(len(data))}); err != nil {
		return err
	}
	_, err := s.out.Write(data)
	return err
}

// send sends each block while the program fills the next. If keep is not nil, it then recalls them.
func (s *stateStream) send(save Saver, keep *Recall) (summary []byte, err error) {
	to, recording := &sender{out: s.out}, keep.record()
	matcher := delta.NewMatcher(s.theirs, to)
	summary, err = save(func(_ int, block []byte) func() error {
		return func() error {
			if len(block) == 0 {
				return nil
			}
			to.reused = false
			err := to.frame(frame{Kind: blockSize, Length: int64(len(block))})
			if err == nil {
				_, err = matcher.Write(block)
			}
			if err == nil && to.reused { // so little would wait long for a full buffer, and the receiver with it
				err = s.out.AsyncFlush()
			}
			recording.add(block)
			return err
		}
	})
	if err == nil {
		err = matcher.Flush()
	}
	end := complete
	if err != nil {
		end = abandoned
	}
	_ = to.frame(frame{Kind: end}) // Flush reports any error
	err = cmp.Or(err, s.out.Flush())
	recording.end(err == nil)
	return summary, err
}

// A receiver reads one transfer.
type receiver struct {
	*stateStream
	sizes []int64 // of the blocks to come
	piece frame   // what is left of the last that gave bytes
	end   error
}

// receive reads a transfer to its end even if load stops early, so that the next is read rightly.
func (s *stateStream) receive(load Loader, keep *Recall) error {
	r, recording := &receiver{stateStream: s}, keep.record()
	err := load(func(slot []byte) (int, error) {
		n, err := r.fill(slot)
		recording.add(slot[:n])
		return n, err
	})
	for r.end == nil {
		if r.piece.Kind == added {
			r.end = cutShort(s.in.Skip(r.piece.Length))
		}
		r.piece = frame{}
		r.next()
	}
	recording.end(err == nil)
	return err
}

func (r *receiver) next() {
	var f frame
	if r.end != nil {
		return
	}
	switch err := binary.Read(r.in, binary.LittleEndian, &f); {
	case err != nil:
		r.end = cutShort(err)
	case f.Kind == complete:
		r.end = io.EOF
	case f.Kind == abandoned:
		r.end = errAbandoned
	case f.Kind > abandoned || f.Length <= 0 || f.Kind == reused && r.offered == nil:
		r.end = errors.New("the state is malformed")
	case f.Kind == blockSize:
		r.sizes = append(r.sizes, f.Length)
	default:
		r.piece = f
	}
}

func (r *receiver) fill(slot []byte) (int, error) {
	for len(r.sizes) == 0 {
		if r.piece.Length > 0 {
			return 0, errors.New("the state has bytes that are in no block")
		}
		if r.next(); r.end != nil {
			return 0, r.end
		}
	}
	size := r.sizes[0]
	if r.sizes = r.sizes[1:]; size > int64(len(slot)) {
		return 0, fmt.Errorf("a block of %d bytes is too long", size)
	}
	for rest := slot[:size]; len(rest) > 0; {
		if r.piece.Length == 0 {
			if r.next(); r.end != nil {
				return 0, cutShort(r.end)
			}
			continue
		}
		n := min(int64(len(rest)), r.piece.Length)
		if err := r.read(rest[:n]); err != nil {
			return 0, err
		}
		rest, r.piece.Offset, r.piece.Length = rest[n:], r.piece.Offset+n, r.piece.Length-n
	}
	return int(size), nil
}

func (r *receiver) read(p []byte) (err error) {
	if r.piece.Kind == reused {
		_, err = r.offered.file.ReadAt(p, r.piece.Offset)
		return cutShort(err)
	}
	_, err = io.ReadFull(r.in, p)
	r.end = cutShort(err)
	return r.end
}

// cutShort keeps the end of the connection from passing for the end of the state.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
