package image

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	magic    = "\x89ACCIMG\n"
	rootSize = 28

	// HeaderSize is less than a sector, so a header is replaced whole or not at all.
	HeaderSize = len(magic) + 4 + 3*rootSize
)

// A Header says which generations count. Bytes past the last of them are of a save that was cut off.
type Header struct {
	Newest, Previous Root
	// Ending has no state. It says that the job went on to its end, and how.
	Ending Root
}

// A Root points at the manifest of a generation, which its table follows. The zero Root points at none.
type Root struct {
	Offset                  uint64
	ManifestSize, TableSize uint32
	ManifestSum, TableSum   uint32
	Sum                     uint32
}

// Exists reports whether r is more than the zero Root.
func (r Root) Exists() bool { return r != Root{} }

func (r Root) sealed() Root {
	encoded, _ := binary.Append(nil, binary.LittleEndian, r) // it fails only for other types
	r.Sum = checksum(encoded[:rootSize-4])
	return r
}

func (r Root) end() int64 { return int64(r.Offset) + int64(r.ManifestSize) + int64(r.TableSize) }

// Bytes returns the header as it is stored.
func (h Header) Bytes() []byte {
	encoded, _ := binary.Append(binary.LittleEndian.AppendUint32([]byte(magic), Version), binary.LittleEndian, h)
	return encoded
}

// ReadHeader leaves each root to be checked when it is used, so that damage to one spares the others.
func ReadHeader(file io.ReaderAt) (h Header, err error) {
	encoded := make([]byte, HeaderSize)
	n, err := file.ReadAt(encoded, 0)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return h, err
	case n == 0 || !strings.HasPrefix(magic, string(encoded[:min(n, len(magic))])):
		return h, ErrForeign
	case n < HeaderSize:
		return h, fmt.Errorf("%w after %d bytes", ErrTruncated, n)
	}
	if version := binary.LittleEndian.Uint32(encoded[len(magic):]); version != Version {
		return h, fmt.Errorf("%w: it has format %d, and this one reads format %d", ErrVersion, version, Version)
	}
	_, err = binary.Decode(encoded[len(magic)+4:], binary.LittleEndian, &h)
	return h, err
}
