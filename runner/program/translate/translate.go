// Package translate compares two builds of a program for different CPUs, and
// tells the second what has become of each place in the first.
//
// An image gives places in the executable that saved it. Each kind of thing
// there is known by something that does not depend on the CPU:
//
//	variables, itabs, dictionaries   the linker's name
//	functions                        the same, and for a func literal its file and line
//	types                            name and hash; then their layouts are compared
//	string constants                 content; one that has no match is copied
//
// What has no counterpart is marked, and fails a restore only if the image uses it.
package translate

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/acc/acc/rtlib/control"
)

type translator struct {
	old, new *executable
	spans    []control.Span
	names    []control.Name
	text     strings.Builder
	// functions gives the new entry of each old function that has one.
	functions map[uint64]uint64
}

// Check reports whether an executable can be one side of a translation.
func Check(file io.ReaderAt) error {
	_, err := load(file)
	return err
}

// Between returns the translation that package control describes. unlike holds
// the control.LiteralKey of each func literal that the two lay out differently.
func Between(from, to io.ReaderAt, unlike map[string]bool) (translation []byte, err error) {
	t := &translator{functions: map[uint64]uint64{}}
	if t.old, err = load(from); err != nil {
		return nil, fmt.Errorf("the image's program: %w", err)
	}
	if t.new, err = load(to); err != nil {
		return nil, err
	}
	t.listNewPackages()
	header := control.TranslationHeader{Start: t.old.start, DataOffset: t.old.dataAt - t.old.start, NewPackages: uint64(t.text.Len())}
	if err := t.matchFunctions(unlike); err != nil {
		return nil, err
	}
	t.matchFuncValues(t.matchTypes())
	t.matchStrings()
	t.matchUnnamedConstants()
	t.matchNamedData()

	spans := t.ordered()
	header.Spans, header.Names, header.Text, header.Data = uint64(len(spans)), uint64(len(t.names)), uint64(t.text.Len()), uint64(len(t.old.data))
	for _, part := range []any{header, spans, t.names} {
		if translation, err = binary.Append(translation, binary.LittleEndian, part); err != nil {
			return nil, err
		}
	}
	return append(append(translation, t.text.String()...), t.old.data...), nil
}

// ordered returns the spans by place. Of two that overlap, it keeps the first.
func (t *translator) ordered() (spans []control.Span) {
	slices.SortStableFunc(t.spans, func(a, b control.Span) int { return cmp.Compare(a.From, b.From) })
	end := uint32(0)
	for _, s := range t.spans {
		if s.From >= end && s.Size > 0 {
			spans, end = append(spans, s), s.From+s.Size
		}
	}
	return spans
}

func (t *translator) add(kind control.SpanKind, from, size, to uint64) {
	t.spans = append(t.spans, control.Span{From: uint32(from - t.old.start), Size: uint32(size), Kind: kind, To: uint32(to - t.new.start)})
}

// refuse adds a span that a restore cannot use, with what to tell the user then.
func (t *translator) refuse(kind control.SpanKind, from, size, to uint64, note string) {
	t.add(kind, from, size, to)
	t.spans[len(t.spans)-1].Note = uint32(t.text.Len())
	t.text.WriteString(note + "\n")
}

func (t *translator) missing(from, size uint64, what string) {
	t.refuse(control.Missing, from, size, t.new.start, what+" is in use, and this CPU's build has nothing to match it")
}

func (t *translator) listNewPackages() {
	for _, s := range t.new.symbols {
		if path, isPackage := strings.CutSuffix(s.Name, "..inittask"); isPackage && t.old.named[s.Name] == nil {
			t.text.WriteString(path + " ")
		}
	}
}

func (t *translator) matchNamedData() {
	for _, s := range t.old.symbols {
		if elf.ST_TYPE(s.Info) != elf.STT_OBJECT || s.Size == 0 {
			continue
		}
		if other := t.new.named[s.Name]; other != nil && other.Size == s.Size && t.old.named[s.Name] != nil {
			t.add(control.Same, s.Value, s.Size, other.Value)
		} else {
			t.missing(s.Value, s.Size, s.Name)
		}
	}
}
