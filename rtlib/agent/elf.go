//go:build linux

package agent

import (
	"slices"
	"strings"
	"unsafe"

	"github.com/acc/acc/rtlib/heap"
)

// Just enough of ELF to find C's variables. Package debug/elf would be linked into every program.

type elfHeader struct {
	Magic                                                     [4]byte
	_                                                         [20]byte
	Entry, Segments, Sections                                 uint64
	_                                                         uint32
	_, _, SegmentCount, SectionSize, SectionCount, NamesIndex uint16
}

type elfSegment struct {
	Type, _         uint32
	Offset, Address uint64
	_               [4]uint64
}

type elfSection struct {
	Name, Type               uint32
	_, Address, Offset, Size uint64
	Link, _                  uint32
	_                        [2]uint64
}

type elfSymbol struct {
	Name, _       uint32
	Address, Size uint64
}

type elfFile struct {
	rawFile
	header   elfHeader
	sections []elfSection
}

// openELF gives a file with no sections if the path is not that of an ELF file.
func openELF(path string) *elfFile {
	f := &elfFile{rawFile: openRaw(path)}
	copy(heap.BytesOf(&f.header), f.readAt(0, uint64(unsafe.Sizeof(f.header))))
	if string(f.header.Magic[:]) == "\x7fELF" {
		f.sections = readTable[elfSection](f, f.header.Sections, uint64(f.header.SectionCount))
	}
	return f
}

func readTable[T any](f *elfFile, offset, count uint64) (table []T) {
	var entry T
	size := len(heap.BytesOf(&entry))
	for b := range slices.Chunk(f.readAt(offset, count*uint64(size)), size) {
		copy(heap.BytesOf(&entry), b)
		table = append(table, entry)
	}
	return table
}

// base is the address that the file gives to its own first byte.
func (f *elfFile) base() uintptr {
	const load = 1
	for _, s := range readTable[elfSegment](f, f.header.Segments, uint64(f.header.SegmentCount)) {
		if s.Type == load {
			return uintptr(s.Address - s.Offset)
		}
	}
	return 0
}

func (f *elfFile) text(section, offset uint32) string {
	const longest = 200
	if int(section) >= len(f.sections) {
		return ""
	}
	text, _, _ := strings.Cut(string(f.readAt(f.sections[section].Offset+uint64(offset), longest)), "\x00")
	return text
}

func (f *elfFile) section(name string) (elfSection, bool) {
	for _, s := range f.sections {
		if f.text(uint32(f.header.NamesIndex), s.Name) == name {
			return s, true
		}
	}
	return elfSection{}, false
}

// symbolAt returns "" if the file has no name for the address.
func (f *elfFile) symbolAt(address uintptr) string {
	table, _ := f.section(".symtab")
	for _, s := range readTable[elfSymbol](f, table.Offset, table.Size/uint64(unsafe.Sizeof(elfSymbol{}))) {
		if uint64(address)-s.Address < s.Size {
			return f.text(table.Link, s.Name)
		}
	}
	return ""
}
