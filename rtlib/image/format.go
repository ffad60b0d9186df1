// Package image reads and writes the file that holds a saved program.
// It is used by accrun, and never linked into programs.
//
// An image is a header and a log that only grows. Each save adds a generation
// to the log, and once that is on disk, rewrites the header to point at it:
//
//	header       magic, version, and a root for each of: newest, previous, ending
//	generation   packs, manifest, table
//	generation   ...
//
// A generation stands for one stream of bytes:
//
//	content    of each file of the manifest that has no name on disk
//	state      the program's goroutines, heap and globals, opaque here
//	summary    a control.Summary, as JSON
//	stdout     a copy of standard output, if one is kept
//
// The table gives the sizes of those, and the stream as a list of extents. An
// extent is part of a pack, in this generation or an earlier one, so only what
// has changed is written. A pack is up to 64 KiB of data, compressed with S2 if
// that pays. The manifest and the table are gobs.
//
// A root has a CRC-32C of itself, of its manifest and of its table, and an
// extent has that of its pack.
package image

import (
	"errors"
	"hash/crc32"

	"github.com/acc/acc/rtlib/control"
)

// Version changes whenever the format does.
const Version = 2

// No length in an image is believed beyond these.
const (
	BlockSize     = control.SlotSize
	MaxManifest   = 16 << 20
	MaxSummary    = control.MaxText
	MaxDescriptor = 1 << 20

	maxTable = 1 << 30
	packSize = 64 << 10
)

// The ways in which a file can fail to be an image.
var (
	ErrForeign   = errors.New("not an accrun image")
	ErrVersion   = errors.New("the image is from another version of accrun")
	ErrTruncated = errors.New("the image is cut short")
	ErrCorrupt   = errors.New("the image is corrupt")
)

// IsDamage reports whether err is of a file that may once have been a good image.
func IsDamage(err error) bool {
	return errors.Is(err, ErrTruncated) || errors.Is(err, ErrCorrupt) || errors.Is(err, ErrForeign)
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(data []byte) uint32 { return crc32.Checksum(data, castagnoli) }
