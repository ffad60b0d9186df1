package image

import (
	"io"
	"runtime"
	"slices"

	"github.com/klauspost/compress/s2"
)

// workers is how many goroutines pack or unpack at once. Each costs memory.
var workers = min(runtime.GOMAXPROCS(0), 6)

// A batch is up to BlockSize bytes on their way to the file.
type batch struct {
	data, scratch []byte
	packs         []pack
	packed        chan struct{}
}

// pack replaces the data with its packs.
func (b *batch) pack() {
	packed := b.data[:0]
	for data := range slices.Chunk(b.data, packSize) {
		payload := data
		if b.promising(data) && b.shrinks(data) {
			payload = b.scratch
		}
		b.packs = append(b.packs, pack{Stored: uint32(len(payload)), Size: uint32(len(data)), Sum: checksum(payload)})
		packed = append(packed, payload...)
	}
	b.data = packed
	close(b.packed)
}

// promising tries samples, so that noise costs next to nothing.
func (b *batch) promising(data []byte) bool {
	const sample = 2 << 10
	return len(data) < 4*sample || b.shrinks(data[len(data)/4:][:sample]) || b.shrinks(data[len(data)*3/4:][:sample])
}

func (b *batch) shrinks(data []byte) bool {
	b.scratch = s2.Encode(b.scratch[:cap(b.scratch)], data)
	return len(b.scratch) < len(data)-len(data)/16
}

// A packer stores a stream in packs. It compresses on many goroutines and
// writes on one more, while its caller goes on.
type packer struct {
	filling *batch
	made    int
	free    chan *batch
	queue   chan *batch
	failed  chan struct{} // closed once err is set
	done    chan struct{}

	err    error
	offset int64
	packs  []pack
}

func newPacker(out io.Writer, offset int64) *packer {
	p := &packer{
		free: make(chan *batch, workers+2), queue: make(chan *batch, workers+2),
		failed: make(chan struct{}), done: make(chan struct{}), offset: offset,
	}
	go func() {
		defer close(p.done)
		for b := range p.queue {
			if <-b.packed; p.err == nil {
				p.write(out, b)
			}
			p.free <- b
		}
	}()
	return p
}

func (p *packer) write(out io.Writer, b *batch) {
	if _, p.err = out.Write(b.data); p.err != nil {
		close(p.failed)
	}
	for _, pack := range b.packs {
		pack.Offset = p.offset
		p.packs, p.offset = append(p.packs, pack), p.offset+int64(pack.Stored)
	}
}

func (p *packer) add(data []byte) error {
	// A block that has packs of its own is read without unpacking any twice.
	if len(data) > BlockSize/2 {
		p.flush()
		defer p.flush()
	}
	for len(data) > 0 {
		if p.filling == nil {
			p.filling = p.emptyBatch()
		}
		n := min(len(data), BlockSize-len(p.filling.data))
		if p.filling.data, data = append(p.filling.data, data[:n]...), data[n:]; len(p.filling.data) == BlockSize {
			p.flush()
		}
	}
	select {
	case <-p.failed:
		return p.err
	default:
		return nil
	}
}

func (p *packer) emptyBatch() *batch {
	if len(p.free) == 0 && p.made < cap(p.free) {
		p.made++
		p.free <- new(batch)
	}
	b := <-p.free
	b.data, b.packs, b.packed = b.data[:0], b.packs[:0], make(chan struct{})
	return b
}

func (p *packer) flush() {
	if p.filling != nil {
		go p.filling.pack()
		p.queue <- p.filling
		p.filling = nil
	}
}

// close returns once all is written. It may be called again.
func (p *packer) close() error {
	select {
	case <-p.done:
	default:
		p.flush()
		close(p.queue)
		<-p.done
	}
	return p.err
}
