package translate

import (
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
)

// ErrStripped means that an executable lacks the names by which two are compared.
var ErrStripped = errors.New("it has no symbol table: build it without -ldflags=-s")

var errMalformed = errors.New("it is not laid out as Go's linker does")

// An executable is a program's memory as the linker laid it out.
type executable struct {
	start   uint64 // offsets count from here
	dataAt  uint64
	data    []byte       // all that it holds after its code
	symbols []elf.Symbol // by address
	named   map[string]*elf.Symbol
	inData  [2]uint64 // the section of variables that hold pointers
}

const wordSize = 8

func load(file io.ReaderAt) (*executable, error) {
	f, err := elf.NewFile(file)
	if err != nil {
		return nil, err
	}
	x := &executable{named: map[string]*elf.Symbol{}}
	if x.symbols, err = f.Symbols(); errors.Is(err, elf.ErrNoSymbols) {
		return nil, ErrStripped
	} else if err != nil {
		return nil, err
	}
	x.symbols = slices.DeleteFunc(x.symbols, func(s elf.Symbol) bool {
		kind := elf.ST_TYPE(s.Info)
		// The compiler's own data is numbered by package, so the same name may mean other data in the other build.
		numbered := strings.Contains(s.Name, "..stmp_") || strings.Contains(s.Name, "..gobytes.")
		return numbered || s.Section == elf.SHN_UNDEF || s.Section >= elf.SHN_LORESERVE || kind != elf.STT_FUNC && kind != elf.STT_OBJECT
	})
	slices.SortStableFunc(x.symbols, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	for i := range x.symbols {
		s := &x.symbols[i]
		if _, repeated := x.named[s.Name]; repeated {
			x.named[s.Name] = nil // assembly's private names need not be unique
		} else {
			x.named[s.Name] = s
		}
	}
	for _, name := range []string{"runtime.text", "runtime.rodata", "runtime.types", "runtime.pclntab", "runtime.data", "runtime.edata", "runtime.end", "type:*", "go:string.*", "go:funcdesc", "runtime.gcbits.*", "runtime.erodata"} {
		if x.named[name] == nil {
			return nil, fmt.Errorf("%w: it has no %s", errMalformed, name)
		}
	}
	x.start, x.dataAt = min(x.address("runtime.text"), x.address("runtime.rodata")), x.address("runtime.rodata")
	x.inData = [2]uint64{x.address("runtime.data"), x.address("runtime.edata")}
	if x.address("runtime.end")-x.start > math.MaxUint32 || x.inData[1] < x.dataAt || x.inData[1] > x.address("runtime.end") {
		return nil, errMalformed
	}
	return x, x.readData(f)
}

func (x *executable) readData(f *elf.File) error {
	x.data = make([]byte, x.inData[1]-x.dataAt)
	for _, p := range f.Progs {
		from, to := max(p.Vaddr, x.dataAt), min(p.Vaddr+p.Filesz, x.inData[1])
		if p.Type == elf.PT_LOAD && from < to {
			if _, err := p.ReadAt(x.bytes(from, to-from), int64(from-p.Vaddr)); err != nil {
				return err
			}
		}
	}
	// A position-independent executable leaves its pointers for the loader to fill in.
	for _, section := range f.Sections {
		if section.Type != elf.SHT_RELA { //nolint:misspell // it is the name in ELF
			continue
		}
		entries, err := section.Data()
		if err != nil {
			return err
		}
		relative := map[elf.Machine]uint32{elf.EM_X86_64: uint32(elf.R_X86_64_RELATIVE), elf.EM_AARCH64: uint32(elf.R_AARCH64_RELATIVE)}[f.Machine]
		for entry := range slices.Chunk(entries, 3*wordSize) {
			if len(entry) == 3*wordSize && binary.LittleEndian.Uint32(entry[wordSize:]) == relative {
				copy(x.bytes(binary.LittleEndian.Uint64(entry), wordSize), entry[2*wordSize:])
			}
		}
	}
	return nil
}

func (x *executable) address(symbol string) uint64 { return x.named[symbol].Value }

// group returns the extent of one of the linker's groups of unnamed data, which the next symbol ends.
func (x *executable) group(name string) (from, to uint64) {
	from = x.address(name)
	i, _ := slices.BinarySearchFunc(x.symbols, from+1, func(s elf.Symbol, address uint64) int { return cmp.Compare(s.Value, address) })
	if i == len(x.symbols) {
		return from, from
	}
	return from, x.symbols[i].Value
}

// bytes returns the data at an address, or nil if it does not have all of that.
func (x *executable) bytes(address, size uint64) []byte {
	if at := address - x.dataAt; at <= uint64(len(x.data)) && size <= uint64(len(x.data))-at {
		return x.data[at:][:size]
	}
	return nil
}

// number reads an integer of so many bytes. Outside the data it is 0.
func (x *executable) number(address, size uint64) uint64 {
	var word [wordSize]byte
	copy(word[:], x.bytes(address, size))
	return binary.LittleEndian.Uint64(word[:])
}

func (x *executable) word(address uint64) uint64 { return x.number(address, wordSize) }

// cString returns the text at an address, which a zero ends.
func (x *executable) cString(address uint64) []byte {
	text, _, _ := bytes.Cut(x.bytes(address, x.inData[1]-address), []byte{0})
	return text
}
