//go:build linux

package deputy

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"sync"
	"time"
)

// A kind says what a message on the line is.
type kind uint8

// From the relay. Those with an id get an answer.
const (
	// systemCall has the call's number, arguments and memory.
	systemCall kind = iota + 1
	// batchedWrite is a write within a credit, which the program takes for done.
	batchedWrite
	// lostWrite has the failure of a write to a shared folder, which came only after the program went on.
	lostWrite
	// catchUp is a call with no memory that brings a file's offset or flags up to date.
	catchUp
	// watch and unwatch have a descriptor as their number.
	watch
	unwatch
	// interrupt has the id of a call as its number.
	interrupt
	// spawn has the description of a child as its block, and the signals that it
	// is to ignore as the first argument.
	spawn
	// provide opens a file that holds its block, with the flags of open as its number.
	provide
	// share has a shared folder as its block.
	share
	// stopped and running tell whether the program can take signals. The
	// first argument of stopped is the set of those that it has yet to see.
	stopped
	running
	// ended is the last message of a process that has ended.
	ended
)

// From the deputy.
const (
	// hello has its pid as the number, and as blocks its CPU's name and the program's path.
	hello kind = iota + 32
	// answer has the result as its number, and a block for each of the call's.
	answer
	// ready lists descriptors in its block, in four bytes each.
	ready
)

// Either way.
const (
	// signals has a set as its number. A stopped program's go back to the deputy.
	signals kind = iota + 64
	// hangUp comes back to the deputy. The next bytes on the connection begin a new session.
	hangUp
)

// A message is the unit of the line.
type message struct {
	kind   kind
	id     uint32
	number int64
	args   [6]uint64
	// favour is what a call asks for beyond its result, or what its answer grants.
	favour favour
	amount uint32
	// epoch counts the times that a file has changed after it was read ahead.
	epoch  uint32
	blocks []block
}

// A block is memory that a call points to.
type block struct {
	// data is what goes in, or in an answer what comes out. It is at most size bytes.
	data []byte
	size int
	// Its address belongs at an offset of an earlier block, or in that argument if holder is inArguments.
	holder, at int
	// comes says how much of it the answer holds. For that many items, each has unit bytes.
	comes extent
	unit  int
}

const inArguments = -1

type extent uint8

const (
	nothing extent = iota
	allAlways
	allOnSuccess
	resultItems
)

// Limits of one message.
const (
	maxTransfer = 1 << 30 // the most that one read or write carries
	maxBytes    = maxTransfer + 1<<20
	maxBlocks   = 1 << 9
)

const (
	headerSize      = 1 + 1 + 2 + 3*4 + 7*8
	blockHeaderSize = 4 + 4 + 2 + 2 + 1 + 1
	pointerSize     = 8
)

var (
	wireOrder    = binary.LittleEndian
	errMalformed = errors.New("malformed message")
)

func (m *message) write(w *bufio.Writer) {
	header := append(w.AvailableBuffer(), byte(m.kind), byte(m.favour))
	header = wireOrder.AppendUint16(header, uint16(len(m.blocks)))
	for _, word := range [...]uint32{m.id, m.amount, m.epoch} {
		header = wireOrder.AppendUint32(header, word)
	}
	header = wireOrder.AppendUint64(header, uint64(m.number))
	for _, arg := range m.args {
		header = wireOrder.AppendUint64(header, arg)
	}
	_, _ = w.Write(header) // Flush reports any error
	for _, b := range m.blocks {
		header = wireOrder.AppendUint32(w.AvailableBuffer(), uint32(len(b.data)))
		header = wireOrder.AppendUint32(header, uint32(b.size))
		header = wireOrder.AppendUint16(header, uint16(b.holder))
		header = wireOrder.AppendUint16(header, uint16(b.at))
		_, _ = w.Write(append(header, byte(b.comes), byte(b.unit)))
		_, _ = w.Write(b.data)
	}
}

// readMessage takes memory only as the bytes arrive. Every address in its result has a place to go.
func readMessage(r io.Reader) (*message, error) {
	header := make([]byte, headerSize)
	if _, err := io.ReadFull(r, header); err != nil {
		return nil, err
	}
	m := &message{
		kind: kind(header[0]), favour: favour(header[1]),
		id: wireOrder.Uint32(header[4:]), amount: wireOrder.Uint32(header[8:]), epoch: wireOrder.Uint32(header[12:]),
		number: int64(wireOrder.Uint64(header[16:])),
	}
	for i := range m.args {
		m.args[i] = wireOrder.Uint64(header[24+8*i:])
	}
	count, total := int(wireOrder.Uint16(header[2:])), 0
	if count > maxBlocks {
		return nil, errMalformed
	}
	for range count {
		if _, err := io.ReadFull(r, header[:blockHeaderSize]); err != nil {
			return nil, err
		}
		length := int(wireOrder.Uint32(header))
		b := block{
			size: int(wireOrder.Uint32(header[4:])), holder: int(int16(wireOrder.Uint16(header[8:]))), at: int(wireOrder.Uint16(header[10:])),
			comes: extent(header[12]), unit: int(header[13]),
		}
		if total += b.size; total > maxBytes || length > b.size || b.comes > resultItems || !m.hasPlaceFor(&b) {
			return nil, errMalformed
		}
		for len(b.data) < length {
			have := len(b.data)
			more := min(length-have, max(have, 2<<20))
			b.data = slices.Grow(b.data, more)[:have+more]
			if _, err := io.ReadFull(r, b.data[have:]); err != nil {
				return nil, err
			}
		}
		m.blocks = append(m.blocks, b)
	}
	return m, nil
}

func (m *message) hasPlaceFor(b *block) bool {
	if b.holder == inArguments {
		return b.at < len(m.args)
	}
	return b.holder >= 0 && b.holder < len(m.blocks) && b.at+pointerSize <= m.blocks[b.holder].size
}

// carry adds a block that nothing points to.
func (m *message) carry(data []byte) *message {
	m.blocks = append(m.blocks, block{data: data, size: len(data), holder: inArguments})
	return m
}

// data returns what the nth block holds, if there is one.
func (m *message) data(n int) []byte {
	if n < 0 || n >= len(m.blocks) {
		return nil
	}
	return m.blocks[n].data
}

// A line is one end of a session. Any goroutine may send, and one receives.
type line struct {
	in  *bufio.Reader
	mu  sync.Mutex
	out *bufio.Writer
	due bool // a timer will flush out
}

func newLine(conn net.Conn) *line {
	const record = 16 << 10 // the most that TLS puts in one
	return &line{in: bufio.NewReaderSize(conn, record), out: bufio.NewWriterSize(conn, record)}
}

// send fails only if the connection has, which its receiver finds out too.
func (l *line) send(messages ...*message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range messages {
		m.write(l.out)
	}
	_ = l.out.Flush()
}

// sendSoon lets messages wait a moment for others to fill a packet with.
func (l *line) sendSoon(messages ...*message) {
	const moment = time.Millisecond
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, m := range messages {
		m.write(l.out)
	}
	if !l.due {
		l.due = true
		time.AfterFunc(moment, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.due, _ = false, l.out.Flush()
		})
	}
}

func (l *line) receive() (*message, error) { return readMessage(l.in) }
