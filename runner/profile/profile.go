// Package profile turns a program's samples into a file for go tool pprof.
package profile

import (
	"io"

	"github.com/google/pprof/profile"

	"github.com/acc/acc/rtlib/control"
)

// The names of a profile's two values.
const (
	Units = "units"
	Bytes = "alloc_space"
)

// Write writes the samples of a run of the executable, which is at path.
func Write(w io.Writer, samples []control.Sample, executable io.ReaderAt, path string) error {
	table, err := readSymbols(executable)
	if err != nil {
		return err
	}
	b := builder{
		symbols:   table,
		locations: make(map[uint64]*profile.Location),
		functions: make(map[string]*profile.Function),
		Profile: &profile.Profile{
			SampleType:        []*profile.ValueType{{Type: Units, Unit: "count"}, {Type: Bytes, Unit: "bytes"}},
			DefaultSampleType: Units,
			Mapping:           []*profile.Mapping{{ID: 1, File: path, HasFunctions: true, HasFilenames: true, HasLineNumbers: true}},
		},
	}
	for _, sample := range samples {
		b.add(sample)
	}
	return b.Write(w)
}

type builder struct {
	*profile.Profile
	symbols   *symbols
	locations map[uint64]*profile.Location
	functions map[string]*profile.Function
}

func (b *builder) add(sample control.Sample) {
	added := &profile.Sample{Value: []int64{int64(sample.Units), int64(sample.Bytes)}}
	for depth, offset := range sample.Stack {
		if offset == 0 && depth > 0 { // an empty stack still needs a name
			break
		}
		added.Location = append(added.Location, b.location(offset))
	}
	b.Sample = append(b.Sample, added)
}

func (b *builder) location(offset uint64) *profile.Location {
	if b.locations[offset] == nil {
		name, file, line := b.symbols.callAt(offset)
		b.locations[offset] = &profile.Location{
			ID:      uint64(len(b.Location) + 1),
			Mapping: b.Mapping[0],
			Line:    []profile.Line{{Function: b.function(name, file), Line: int64(line)}},
		}
		b.Location = append(b.Location, b.locations[offset])
	}
	return b.locations[offset]
}

// function tells files apart, since a line may be of code inlined from another.
func (b *builder) function(name, file string) *profile.Function {
	key := name + "\n" + file
	if b.functions[key] == nil {
		b.functions[key] = &profile.Function{ID: uint64(len(b.Function) + 1), Name: name, Filename: file}
		b.Function = append(b.Function, b.functions[key])
	}
	return b.functions[key]
}
