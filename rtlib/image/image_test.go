package image

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// parts is everything that goes into an image.
type parts struct {
	manifest Manifest
	contents []string
	state    []string
	summary  string
}

func randomParts(seed uint64, longest int) parts {
	random := rand.New(rand.NewPCG(seed, 0))
	data := func(least int) string {
		b := make([]byte, least+random.IntN(longest-least+1))
		for i := range random.IntN(2) * len(b) {
			b[i] = byte(random.Uint32())
		}
		return string(b)
	}
	p := parts{manifest: Manifest{Args: []string{"job", "not UTF-8: \xff"}}, summary: data(0)}
	for fd := range 1 + random.IntN(2) {
		p.manifest.Files = append(p.manifest.Files, File{Kind: Unlinked, Openings: []Opening{{Descriptors: []int{fd}}}})
		p.contents = append(p.contents, data(0)+data(0))
	}
	for range 1 + random.IntN(3) {
		p.state = append(p.state, data(1))
	}
	return p
}

func (p parts) encode(t testing.TB) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := NewWriter(&out, &p.manifest)
	if err != nil {
		t.Fatal(err)
	}
	for _, content := range p.contents {
		err = errors.Join(err, w.WriteContent(bytes.NewReader([]byte(content))))
	}
	var packer Packer
	for _, block := range p.state {
		err = errors.Join(err, w.WriteState(packer.Pack([]byte(block))), w.WriteState(packer.Pack(nil)))
	}
	if err = errors.Join(err, w.Finish([]byte(p.summary))); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

var slot = make([]byte, BlockSize)

// decode returns what it had been given before any error.
func decode(image []byte) (p parts, err error) {
	r, err := NewReader(bytes.NewReader(image))
	if err != nil {
		return p, err
	}
	p.manifest = r.Manifest
	for range r.Manifest.contents() {
		var content bytes.Buffer
		if err := r.CopyContent(&content); err != nil {
			return p, err
		}
		p.contents = append(p.contents, content.String())
	}
	for {
		n, err := r.ReadState(slot)
		if err == io.EOF { //nolint:errorlint // it must be bare
			break
		} else if err != nil {
			return p, err
		}
		p.state = append(p.state, string(slot[:n]))
	}
	summary, err := r.Finish()
	p.summary = string(summary)
	return p, err
}

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(20) {
		want := randomParts(seed, []int{3, 5000, BlockSize}[seed%3])
		if got, err := decode(want.encode(t)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("seed %d: read back something else; error %v", seed, err)
		}
	}
}

func TestEveryTruncationIsNoticed(t *testing.T) {
	image := randomParts(1, 100).encode(t)
	for n := 1; n < len(image); n++ {
		if _, err := decode(image[:n]); !errors.Is(err, ErrTruncated) {
			t.Fatalf("first %d bytes: %v", n, err)
		}
	}
	if _, err := decode(append(image, 0)); !errors.Is(err, ErrCorrupt) {
		t.Errorf("with a byte added: %v", err)
	}
}

func TestNoDamagedByteIsReturned(t *testing.T) {
	want := randomParts(1, 100)
	image := want.encode(t)
	for i := range image {
		damaged := slices.Clone(image)
		damaged[i] ^= 1 << (i % 8)
		got, err := decode(damaged)
		if !isFormatError(err) || !slices.Equal(got.state, want.state[:len(got.state)]) {
			t.Fatalf("byte %d: state %q, error %v", i, got.state, err)
		}
	}
}

func TestOnlyWhatShrinksIsCompressed(t *testing.T) {
	var packer Packer
	data := make([]byte, BlockSize)
	if block := packer.Pack(data); len(block.payload) > BlockSize/100 {
		t.Errorf("zeros take %d bytes", len(block.payload))
	}
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	if block := packer.Pack(data); &block.payload[0] != &data[0] {
		t.Error("noise was copied")
	}
}

func isFormatError(err error) bool {
	return slices.ContainsFunc([]error{ErrForeign, ErrVersion, ErrTruncated, ErrCorrupt},
		func(kind error) bool { return errors.Is(err, kind) })
}

// reseal corrects the checksums, so that a fuzzer gets past them.
func reseal(image []byte) []byte {
	image = slices.Clone(image)
	var sum uint32
	for rest := image[min(headerSize, len(image)):]; len(rest) >= blockHeaderSize; {
		stored := int(min(binary.LittleEndian.Uint32(rest[4:]), uint32(len(rest)-blockHeaderSize)))
		sum = extend(sum, rest[:8], rest[blockHeaderSize:][:stored])
		binary.LittleEndian.PutUint32(rest[8:], sum)
		rest = rest[blockHeaderSize+stored:]
	}
	return image
}

func FuzzReader(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(randomParts(seed, 60).encode(f))
	}
	f.Fuzz(func(t *testing.T, image []byte) {
		if _, err := decode(reseal(image)); err != nil && !isFormatError(err) {
			t.Errorf("unclassified error: %v", err)
		}
	})
}
