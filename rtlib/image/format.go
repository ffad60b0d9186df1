// Package image reads and writes the file that holds a saved program.
// It is used by accrun, and never linked into programs.
//
// An image is a header and a series of sections:
//
//	header     magic, version, progress
//	manifest   a Manifest, as a gob
//	content    one for each file of the manifest that has no name on disk
//	state      the program's goroutines, heap and globals, opaque here
//	summary    a control.Summary, as JSON
//
// A section is a series of blocks, ended by an empty one. A block is three
// little-endian 32-bit words and a payload:
//
//	size       of the data, at most BlockSize
//	stored     size of the payload; less than size if it is compressed with S2
//	checksum   CRC-32C of the words above and the payload, in this block and all before it
//
// Because the checksum runs on, a block that is lost, repeated or taken from
// another image is noticed too.
package image

import (
	"errors"
	"hash/crc32"
	"io"

	"github.com/acc/acc/rtlib/control"
)

// Version changes whenever the format does.
const Version = 1

// No length in an image is believed beyond these.
const (
	BlockSize     = control.SlotSize
	MaxManifest   = 16 << 20
	MaxSummary    = control.MaxText
	MaxDescriptor = 1 << 20
)

const (
	magic = "\x89ACCIMG\n"

	// The progress word is the only part of an image that changes once it is
	// written. No checksum covers it, so its values differ in every byte.
	unfinished = "live"
	finished   = "DONE"

	progressOffset  = len(magic) + 4
	headerSize      = progressOffset + len(unfinished)
	blockHeaderSize = 12
)

// The ways in which a file can fail to be an image.
var (
	ErrForeign   = errors.New("not an accrun image")
	ErrVersion   = errors.New("the image is from another version of accrun")
	ErrTruncated = errors.New("the image is cut short")
	ErrCorrupt   = errors.New("the image is corrupt")
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// extend carries the running checksum over one more block.
func extend(sum uint32, sizes, payload []byte) uint32 {
	return crc32.Update(crc32.Update(sum, castagnoli, sizes), castagnoli, payload)
}

// MarkFinished records in an image that its job went on to the end.
func MarkFinished(image io.WriterAt) error {
	_, err := image.WriteAt([]byte(finished), int64(progressOffset))
	return err
}
