package image

import (
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
)

// workers is how many goroutines pack or unpack at once. Each costs memory.
var workers = min(runtime.GOMAXPROCS(0), 6)

// A batch is up to BlockSize bytes on their way to the file.
type batch struct {
	compressor
	data   []byte
	packs  []pack
	packed chan struct{}
}

// pack replaces the data with its packs.
func (b *batch) pack() {
	packed := b.data[:0]
	for data := range slices.Chunk(b.data, packSize) {
		payload := data
		if b.promising(data, 2) && b.shrinks(data) {
			payload = b.scratch
		}
		b.packs = append(b.packs, describe(payload, data))
		packed = append(packed, payload...)
	}
	b.data = packed
	close(b.packed)
}

func describe(payload, data []byte) pack {
	return pack{Stored: uint32(len(payload)), Size: uint32(len(data)), Sum: checksum(payload)}
}

// A compressor leaves its last result in scratch.
type compressor struct{ scratch []byte }

// promising tries samples, so that noise costs next to nothing.
func (c *compressor) promising(data []byte, samples int) bool {
	const sampleSize = 2 << 10
	stride := len(data) / samples
	for i := range samples {
		if stride < 2*sampleSize || c.shrinks(data[i*stride+stride/2:][:sampleSize]) {
			return true
		}
	}
	return false
}

func (c *compressor) shrinks(data []byte) bool {
	c.scratch = s2.Encode(c.scratch[:cap(c.scratch)], data)
	return len(c.scratch) < len(data)-len(data)/16
}

// A packer stores a stream in packs. It compresses on many goroutines and
// writes on one more, while its caller goes on.
type packer struct {
	compressor
	out     io.Writer
	filling *batch
	queued  sync.WaitGroup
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
		out:  out,
		free: make(chan *batch, workers+2), queue: make(chan *batch, workers+2),
		failed: make(chan struct{}), done: make(chan struct{}), offset: offset,
	}
	go func() {
		defer close(p.done)
		for b := range p.queue {
			if <-b.packed; p.err == nil {
				p.write(b.data, b.packs)
			}
			p.free <- b
			p.queued.Done()
		}
	}()
	return p
}

func (p *packer) write(payloads []byte, packs []pack) {
	if _, p.err = p.out.Write(payloads); p.err != nil {
		close(p.failed)
	}
	for _, pack := range packs {
		pack.Offset = p.offset
		p.packs, p.offset = append(p.packs, pack), p.offset+int64(pack.Stored)
	}
}

func (p *packer) add(data []byte) error {
	// A block that has packs of its own is read without unpacking any twice.
	if len(data) > BlockSize/2 {
		p.flush()
		if !p.promising(data, 8) {
			return p.addNoise(data)
		}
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

// addNoise writes from the caller's memory, since a copy would cost more than the wait.
func (p *packer) addNoise(data []byte) error {
	var packs []pack
	for part := range slices.Chunk(data, packSize) {
		packs = append(packs, describe(part, part))
	}
	if p.queued.Wait(); p.err == nil {
		p.write(data, packs)
	}
	return p.err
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
		p.queued.Add(1)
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
