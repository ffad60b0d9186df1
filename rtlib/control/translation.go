package control

import (
	"strconv"
	"strings"
)

// An image refers to the executable that saved it by offsets. To restore it in
// the build for another CPU, the runner compares the two executables, and sends
// a translation ahead of the state:
//
//	a TranslationHeader
//	its Spans, by offset
//	its Names, by number
//	its text
//	the old executable's data, from DataOffset
//
// All are as they lie in memory.

// RestoreTranslated is the value of Meter.Restore that announces a translation.
const RestoreTranslated = 2

// A TranslationHeader gives the lengths of the parts.
type TranslationHeader struct {
	Spans, Names, Text, Data uint64
	// Start is the address from which the old executable's offsets count, as its own data has it.
	Start      uint64
	DataOffset uint64
	// NewPackages ends the text's first part: the packages that the old executable lacks, each followed by a space.
	NewPackages uint64
}

// A Span says what becomes of a part of the old executable.
type Span struct {
	From, Size uint32
	Kind       SpanKind
	To         uint32
	// Note is the offset in the text of a line that names what a Missing or Differs span holds.
	Note uint32
}

// A SpanKind says what a span's To means.
type SpanKind uint32

// The kinds of span.
const (
	Same      SpanKind = iota // it lies at To in the new executable
	Copied                    // it holds no pointers, and is copied to the heap
	FuncValue                 // it is a func value, which must be made for the code at To
	Differs                   // it is a type that is laid out in another way by the one at To
	Missing                   // the new executable has nothing like it
)

// A Name gives the new number of a function's name.
type Name struct{ From, To int32 }

// Each package leaves a source record among the executable's constants, by which
// two builds are compared. It has a digest of each file that all CPUs share, and
// of the constants that decide what a func literal captures.

// These enclose a package's path and its entries, which have tabs between them.
const (
	SourceRecordStart = "\x01acc sources\t"
	SourceRecordEnd   = "\x01"
)

// SourceRecord spells a record.
func SourceRecord(path string, entries []string) string {
	return SourceRecordStart + strings.Join(append([]string{path}, entries...), "\t") + SourceRecordEnd
}

// SourceEntry spells the entry for a file.
func SourceEntry(file string, digest uint32) string {
	return file + "=" + strconv.FormatUint(uint64(digest), 36)
}

// LiteralEntry spells the entry for the func literals that start on a line.
func LiteralEntry(file string, line int, digest uint32) string {
	return SourceEntry(LiteralKey(file, line), digest)
}

// LiteralKey is what stands before the digest in a LiteralEntry.
func LiteralKey(file string, line int) string {
	return "/" + file[strings.LastIndexByte(file, '/')+1:] + ":" + strconv.Itoa(line)
}

// IsLiteralKey tells a LiteralKey from a file's name.
func IsLiteralKey(key string) bool { return strings.HasPrefix(key, "/") }

// RuntimeSetting is the build setting that holds a digest of what accbuild has linked into a program.
const RuntimeSetting = "acc.runtime"
