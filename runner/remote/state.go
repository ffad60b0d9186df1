package remote

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"
)

// A Saver hands out a stopped program's state, as [process.Process.Save] does.
type Saver func(prepare func(slot int, block []byte) (store func() error)) (summary []byte, err error)

// A Loader takes it in, as [process.Process.Load] does.
type Loader func(fill func(slot []byte) (int, error)) error

// A stateStream carries transfers, one after another, through an S2 stream. A
// transfer is blocks, each after its length, and then one of these in place of a length.
type stateStream struct {
	in  *s2.Reader
	out *s2.Writer
}

const (
	complete  int32 = 0
	abandoned int32 = -1
)

var errAbandoned = errors.New("the sender gave up")

func newStateStream(conn io.ReadWriter) stateStream {
	return stateStream{s2.NewReader(conn), s2.NewWriter(conn)}
}

// send sends each block while the program fills the next.
func (s stateStream) send(save Saver) (summary []byte, err error) {
	summary, err = save(func(_ int, block []byte) func() error {
		return func() error {
			if len(block) == 0 {
				return nil
			}
			if err := binary.Write(s.out, binary.LittleEndian, int32(len(block))); err != nil {
				return err
			}
			_, err := s.out.Write(block)
			return err
		}
	})
	end := complete
	if err != nil {
		end = abandoned
	}
	_ = binary.Write(s.out, binary.LittleEndian, end) // Flush reports any error
	if flushErr := s.out.Flush(); err == nil {
		err = flushErr
	}
	return summary, err
}

// receive reads a transfer to its end even if load stops early, so that the next is read rightly.
func (s stateStream) receive(load Loader) error {
	var end error
	next := func() (length int32) {
		if end != nil {
			return 0
		}
		switch err := binary.Read(s.in, binary.LittleEndian, &length); {
		case err != nil:
			end = cutShort(err)
		case length == complete:
			end = io.EOF
		case length < 0:
			end = errAbandoned
		}
		return length
	}
	err := load(func(slot []byte) (int, error) {
		length := int(next())
		if end == nil && length > len(slot) {
			end = fmt.Errorf("a block of %d bytes is too long", length)
		}
		if end != nil {
			return 0, end
		}
		_, err := io.ReadFull(s.in, slot[:length])
		end = cutShort(err)
		return length, end
	})
	for length := next(); end == nil; length = next() {
		end = cutShort(s.in.Skip(int64(length)))
	}
	return err
}

// cutShort keeps the end of the connection from passing for the end of the state.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
