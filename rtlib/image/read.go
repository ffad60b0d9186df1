package image

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"
)

// A Reader reads an image from front to back. It returns no byte that has not
// passed its checksum, but only Finish tells that the image is whole.
type Reader struct {
	Manifest Manifest
	// Finished says that the job went on to its end after this image was saved.
	Finished bool

	in        io.Reader
	offset    int64
	sum       uint32
	contents  int // content sections still ahead
	pastState bool
	packed    []byte
	buffer    []byte
}

// NewReader reads an image's header and manifest.
func NewReader(in io.Reader) (*Reader, error) {
	r := &Reader{in: in}
	if err := r.readHeader(); err != nil {
		return nil, err
	}
	r.buffer = make([]byte, BlockSize)
	encoded, err := r.readSection(MaxManifest)
	if err != nil {
		return nil, err
	}
	if err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&r.Manifest); err == nil {
		err = r.Manifest.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %v", ErrCorrupt, err) //nolint:errorlint // gob's io.EOF must not pass for ours
	}
	r.contents = r.Manifest.contents()
	return r, nil
}

// CopyContent writes out the bytes of the next file that has content.
func (r *Reader) CopyContent(w io.Writer) error {
	if r.contents == 0 {
		return errors.New("the image has no more content")
	}
	r.contents--
	return r.eachBlock(func(data []byte) error {
		_, err := w.Write(data)
		return err
	})
}

// ReadState reads the next block of state into a buffer of BlockSize bytes,
// and returns its size, or io.EOF. It passes over content that was not copied.
func (r *Reader) ReadState(buffer []byte) (int, error) {
	for r.contents > 0 {
		if err := r.CopyContent(io.Discard); err != nil {
			return 0, err
		}
	}
	if r.pastState {
		return 0, io.EOF
	}
	n, err := r.readBlock(buffer)
	if n == 0 && err == nil {
		r.pastState = true
		return 0, io.EOF
	}
	return n, err
}

// Finish checks the rest of the image, and returns the summary.
func (r *Reader) Finish() ([]byte, error) {
	for !r.pastState {
		if _, err := r.ReadState(r.buffer); err != nil && err != io.EOF { //nolint:errorlint // as from any Reader, it is bare
			return nil, err
		}
	}
	summary, err := r.readSection(MaxSummary)
	if err != nil {
		return nil, err
	}
	switch err := r.readFull(make([]byte, 1)); {
	case err == nil:
		return nil, r.corrupt("bytes follow its end")
	case !errors.Is(err, ErrTruncated):
		return nil, err
	}
	return summary, nil
}

func (r *Reader) readHeader() error {
	header := make([]byte, headerSize)
	err := r.readFull(header)
	if err != nil && !errors.Is(err, ErrTruncated) {
		return err
	}
	if r.offset == 0 || !strings.HasPrefix(magic, string(header[:min(int(r.offset), len(magic))])) {
		return ErrForeign
	}
	if err != nil {
		return err
	}
	if version := binary.LittleEndian.Uint32(header[len(magic):]); version != Version {
		return fmt.Errorf("%w: it has format %d, and this one reads format %d", ErrVersion, version, Version)
	}
	progress := string(header[progressOffset:])
	r.Finished = progress == finished
	if !r.Finished && progress != unfinished {
		return r.corrupt("bad header")
	}
	return nil
}

func (r *Reader) readSection(limit int) ([]byte, error) {
	var section []byte
	err := r.eachBlock(func(data []byte) error {
		if len(section)+len(data) > limit {
			return r.corrupt("a section is too long")
		}
		section = append(section, data...)
		return nil
	})
	return section, err
}

func (r *Reader) eachBlock(use func([]byte) error) error {
	for {
		n, err := r.readBlock(r.buffer)
		if n == 0 {
			return err
		}
		if err := use(r.buffer[:n]); err != nil {
			return err
		}
	}
}

// readBlock returns zero at the end of a section. A block that is not
// compressed goes straight to the buffer.
func (r *Reader) readBlock(buffer []byte) (int, error) {
	var header [blockHeaderSize]byte
	if err := r.readFull(header[:]); err != nil {
		return 0, err
	}
	size, stored := binary.LittleEndian.Uint32(header[0:]), binary.LittleEndian.Uint32(header[4:])
	if size > BlockSize || stored > size {
		return 0, r.corrupt("bad block size")
	}
	payload := buffer[:stored]
	if stored < size {
		r.packed = slices.Grow(r.packed[:0], int(stored))
		payload = r.packed[:stored]
	}
	if err := r.readFull(payload); err != nil {
		return 0, err
	}
	r.sum = extend(r.sum, header[:8], payload)
	if r.sum != binary.LittleEndian.Uint32(header[8:]) {
		return 0, r.corrupt("bad checksum")
	}
	if stored < size && !unpack(buffer[:size], payload) {
		return 0, r.corrupt("bad compression")
	}
	return int(size), nil
}

func unpack(data, payload []byte) bool {
	if n, err := s2.DecodedLen(payload); err != nil || n != len(data) {
		return false
	}
	_, err := s2.Decode(data, payload)
	return err == nil
}

func (r *Reader) readFull(p []byte) error {
	n, err := io.ReadFull(r.in, p)
	r.offset += int64(n)
	if err == io.EOF || err == io.ErrUnexpectedEOF {
		return fmt.Errorf("%w after %d bytes", ErrTruncated, r.offset)
	}
	return err
}

func (r *Reader) corrupt(how string) error {
	return fmt.Errorf("%w: %s before byte %d", ErrCorrupt, how, r.offset)
}
