package image

import (
	"bytes"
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

// A file is an image in memory.
type file struct{ bytes.Buffer }

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(f.Bytes()).ReadAt(p, offset)
}

func (p parts) encode(t testing.TB) []byte {
	t.Helper()
	return p.addTo(t, Header{}.Bytes(), nil)
}

// addTo adds a generation to an image, through a spool if there is one.
func (p parts) addTo(t testing.TB, image []byte, spool Spool) []byte {
	t.Helper()
	out := bytes.NewBuffer(slices.Clone(image))
	header, err := ReadHeader(bytes.NewReader(image))
	var basis *Basis
	if r, readErr := NewReader(bytes.NewReader(image), int64(len(image)), header.Newest); readErr == nil {
		basis, err = r.Basis(t.Context())
	}
	w := NewWriter(out, int64(len(image)), basis)
	defer w.Close()
	w.Defer(spool)
	for _, content := range p.contents {
		err = errors.Join(err, w.WriteContent(bytes.NewReader([]byte(content))))
	}
	for _, block := range p.state {
		err = errors.Join(err, w.WriteState([]byte(block)), w.WriteState(nil))
	}
	err = errors.Join(err, w.WriteSummary([]byte(p.summary)))
	root, finishErr := w.Finish(&p.manifest)
	if err = errors.Join(err, finishErr); err != nil {
		t.Fatal(err)
	}
	copy(out.Bytes(), Header{Newest: root, Previous: header.Newest}.Bytes())
	return out.Bytes()
}

var slot = make([]byte, BlockSize)

func decode(image []byte) (parts, error) {
	header, err := ReadHeader(bytes.NewReader(image))
	if err != nil {
		return parts{}, err
	}
	return decodeAt(image, header.Newest)
}

// decodeAt returns what it had been given before any error.
func decodeAt(image []byte, root Root) (p parts, err error) {
	r, err := NewReader(bytes.NewReader(image), int64(len(image)), root)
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
}

func TestNoDamagedByteIsReturned(t *testing.T) {
	want := randomParts(1, 100)
	image := want.encode(t)
	for i := range image {
		if i >= HeaderSize-2*rootSize && i < HeaderSize {
			continue // the roots of other generations
		}
		damaged := slices.Clone(image)
		damaged[i] ^= 1 << (i % 8)
		got, err := decode(damaged)
		if !isFormatError(err) || !slices.Equal(got.state, want.state[:len(got.state)]) {
			t.Fatalf("byte %d: state %q, error %v", i, got.state, err)
		}
	}
}

func TestWhatShrinksIsCompressed(t *testing.T) {
	p := parts{manifest: Manifest{Args: []string{"job"}}, state: []string{string(make([]byte, BlockSize))}}
	if size := len(p.encode(t)); size > BlockSize/100 {
		t.Errorf("zeros take %d bytes", size)
	}
}

func TestAGenerationAddsOnlyWhatChanged(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 1))
		now := randomParts(seed, BlockSize-100)
		image := now.encode(t)
		for generation := range 8 {
			before := now
			now.state = slices.Clone(now.state)
			block := &now.state[random.IntN(len(now.state))]
			at := random.IntN(len(*block))
			*block = (*block)[:at] + "a change" + (*block)[min(len(*block), at+random.IntN(16)):]

			size := len(image)
			image = now.addTo(t, image, []Spool{nil, new(file)}[generation%2])
			header, _ := ReadHeader(bytes.NewReader(image))
			newest, errNewest := decodeAt(image, header.Newest)
			previous, errPrevious := decodeAt(image, header.Previous)
			if err := errors.Join(errNewest, errPrevious); err != nil || !reflect.DeepEqual(newest, now) || !reflect.DeepEqual(previous, before) {
				t.Fatalf("seed %d, generation %d: read back something else; error %v", seed, generation, err)
			}
			if added := len(image) - size; added > 32<<10 {
				t.Errorf("seed %d, generation %d: it added %d bytes", seed, generation, added)
			}
		}
	}
}

func isFormatError(err error) bool {
	return slices.ContainsFunc([]error{ErrForeign, ErrVersion, ErrTruncated, ErrCorrupt},
		func(kind error) bool { return errors.Is(err, kind) })
}

// FuzzReader makes the checksums of the manifest and the table right, so as to get past them.
func FuzzReader(f *testing.F) {
	for seed := range uint64(4) {
		image := randomParts(seed, 60).encode(f)
		header, _ := ReadHeader(bytes.NewReader(image))
		rest := image[header.Newest.Offset:]
		f.Add(image[:header.Newest.Offset], rest[:header.Newest.ManifestSize], rest[header.Newest.ManifestSize:])
	}
	f.Fuzz(func(t *testing.T, packs, manifest, table []byte) {
		root := Root{uint64(len(packs)), uint32(len(manifest)), uint32(len(table)), checksum(manifest), checksum(table), 0}
		_, errAsIs := decode(packs)
		_, errSealed := decodeAt(slices.Concat(packs, manifest, table), root.sealed())
		for _, err := range []error{errAsIs, errSealed} {
			if err != nil && !isFormatError(err) {
				t.Errorf("unclassified error: %v", err)
			}
		}
	})
}
