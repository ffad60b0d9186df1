package image

import "github.com/klauspost/compress/s2"

// A Block is data in the form in which it is stored.
type Block struct {
	size    int
	payload []byte
}

// A Packer turns data into blocks. Packing is the slow part of writing an
// image, so it is set apart: many Packers may work for one Writer at once.
type Packer struct {
	scratch []byte
}

// Pack compresses up to BlockSize bytes, if that pays. The result may share
// memory with data, and is good until the next call.
func (p *Packer) Pack(data []byte) Block {
	if p.promising(data) {
		if packed := p.compress(data); shrank(packed, data) {
			return Block{len(data), packed}
		}
	}
	return Block{len(data), data}
}

// promising tries a few samples, so that noise costs next to nothing.
func (p *Packer) promising(data []byte) bool {
	const samples, sampleSize = 4, 8 << 10
	stride := len(data) / samples
	if stride <= sampleSize {
		return true
	}
	for i := range samples {
		if sample := data[i*stride:][:sampleSize]; shrank(p.compress(sample), sample) {
			return true
		}
	}
	return false
}

func (p *Packer) compress(data []byte) []byte {
	p.scratch = s2.Encode(p.scratch[:cap(p.scratch)], data)
	return p.scratch
}

func shrank(packed, data []byte) bool { return len(packed) < len(data)-len(data)/16 }
