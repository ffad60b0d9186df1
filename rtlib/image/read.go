package image

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/acc/acc/rtlib/delta"
)

// A Reader reads one generation from front to back. It returns no byte that has
// not passed its checksum, but only Finish tells that the generation is whole.
type Reader struct {
	Manifest Manifest

	open     func() (*stream, error)
	offset   int64
	contents int // sections that have been passed
	blocks   int
}

// NewReader reads the manifest at one of the roots of a file that has size bytes.
func NewReader(file io.ReaderAt, size int64, root Root) (*Reader, error) {
	switch {
	case root != root.sealed() || root.ManifestSize > MaxManifest || root.TableSize > maxTable:
		return nil, fmt.Errorf("%w: bad header", ErrCorrupt)
	case root.Offset > uint64(size) || root.end() > size:
		return nil, fmt.Errorf("%w after %d bytes", ErrTruncated, size)
	}
	r := new(Reader)
	if err := readGob(file, int64(root.Offset), root.ManifestSize, root.ManifestSum, &r.Manifest, r.Manifest.validate); err != nil {
		return nil, err
	}
	contents := r.Manifest.contents()
	r.open = sync.OnceValues(func() (*stream, error) {
		s := &stream{file: file}
		return s, readGob(file, root.end()-int64(root.TableSize), root.TableSize, root.TableSum, &s.table, func() error {
			if len(s.Contents) != contents {
				return errors.New("the manifest and the table differ")
			}
			return s.locate()
		})
	})
	return r, nil
}

func readGob[T any](file io.ReaderAt, offset int64, size, sum uint32, into *T, check func() error) error {
	encoded := make([]byte, size)
	err := readChecked(file, encoded, offset, sum)
	if err != nil {
		return err
	}
	if err = gob.NewDecoder(bytes.NewReader(encoded)).Decode(into); err == nil {
		err = check()
	}
	if err != nil {
		return fmt.Errorf("%w: %v", ErrCorrupt, err) //nolint:errorlint // gob's io.EOF must not pass for ours
	}
	return nil
}

// Rewind starts reading from the beginning.
func (r *Reader) Rewind() { r.offset, r.contents, r.blocks = 0, 0, 0 }

// CopyContent writes out the bytes of the next file that has content.
func (r *Reader) CopyContent(w io.Writer) error {
	s, err := r.open()
	if err != nil {
		return err
	}
	if r.contents == len(s.Contents) {
		return errors.New("the image has no more content")
	}
	size := s.Contents[r.contents]
	r.contents, r.offset = r.contents+1, r.offset+size
	return s.copyTo(w, r.offset-size, size)
}

// ReadState reads the next block of state into a buffer of BlockSize bytes,
// and returns its size, or io.EOF. It passes over content that was not copied.
func (r *Reader) ReadState(buffer []byte) (int, error) {
	s, err := r.open()
	for err == nil && r.contents < len(s.Contents) {
		err = r.CopyContent(io.Discard)
	}
	if err != nil {
		return 0, err
	}
	if r.blocks == len(s.Blocks) {
		return 0, io.EOF
	}
	size := s.Blocks[r.blocks]
	if err := s.fill(buffer[:size], r.offset); err != nil {
		return 0, err
	}
	r.blocks, r.offset = r.blocks+1, r.offset+size
	return int(size), nil
}

// Progress returns how many bytes have been read, and how many there are.
func (r *Reader) Progress() (read, total int64) {
	s, err := r.open()
	if err != nil {
		return 0, 0
	}
	return r.offset, s.size()
}

// Finish checks what has not been read, and returns the summary.
func (r *Reader) Finish() ([]byte, error) {
	s, err := r.open()
	if err != nil {
		return nil, err
	}
	if err := s.copyTo(io.Discard, r.offset, s.size()-r.offset); err != nil {
		return nil, err
	}
	summary := make([]byte, s.Summary)
	return summary, s.fill(summary, s.size()-s.Stdout-s.Summary)
}

// Stdout returns the copy of standard output, which is empty if none was kept.
func (r *Reader) Stdout() ([]byte, error) {
	s, err := r.open()
	if err != nil {
		return nil, err
	}
	var stdout bytes.Buffer
	err = s.copyTo(&stdout, s.size()-s.Stdout, s.Stdout)
	return stdout.Bytes(), err
}

// Stored returns about how many bytes the generation would take in a file of its own.
func (r *Reader) Stored() (int64, error) {
	s, err := r.open()
	if err != nil {
		return 0, err
	}
	return s.stored(), nil
}

// A Basis is a generation, checked and indexed, to whose packs the next may point.
type Basis struct {
	table *table
	index *delta.Index
}

// Basis reads the whole generation, wherever r stands.
func (r *Reader) Basis(ctx context.Context) (*Basis, error) {
	s, err := r.open()
	if err != nil {
		return nil, err
	}
	const step = 16 * BlockSize
	index := delta.NewIndex()
	for offset := int64(0); offset < s.size(); offset += step {
		if err := errors.Join(s.copyTo(index, offset, min(step, s.size()-offset)), ctx.Err()); err != nil {
			return nil, err
		}
	}
	index.Prepare()
	return &Basis{&s.table, index}, nil
}
