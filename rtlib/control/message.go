package control

import (
	"errors"
	"io"
)

// A Message is one step of the protocol.
type Message struct {
	Kind   Kind
	Number uint32
	Text   string
}

// MaxText is the longest text that a message may carry.
const MaxText = 64 << 20

const headerSize = 12

var errTooLong = errors.New("control message is too long")

// Write sends m in a single call of w.Write.
func (m Message) Write(w io.Writer) error {
	if len(m.Text) > MaxText {
		return errTooLong
	}
	packet := make([]byte, 0, headerSize+len(m.Text))
	for _, word := range [...]uint32{uint32(m.Kind), m.Number, uint32(len(m.Text))} {
		packet = append(packet, byte(word), byte(word>>8), byte(word>>16), byte(word>>24))
	}
	_, err := w.Write(append(packet, m.Text...))
	return err
}

// Read receives one message, and reads nothing beyond it.
func Read(r io.Reader) (Message, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return Message{}, err
	}
	word := func(i int) uint32 {
		b := header[4*i:]
		return uint32(b[0]) | uint32(b[1])<<8 | uint32(b[2])<<16 | uint32(b[3])<<24
	}
	if word(2) > MaxText {
		return Message{}, errTooLong
	}
	text := make([]byte, word(2))
	if _, err := io.ReadFull(r, text); err != nil {
		return Message{}, err
	}
	return Message{Kind(word(0)), word(1), string(text)}, nil
}
