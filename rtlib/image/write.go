package image

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"io"

	"github.com/acc/acc/rtlib/delta"
)

// A Writer writes a generation. Call WriteContent for each file that has
// content, in the manifest's order, then WriteState for each block, then
// WriteSummary, perhaps WriteStdout, and Finish. The caller must Close it.
type Writer struct {
	out     io.Writer
	basis   *table
	matcher *delta.Matcher
	changes changes
	table   table
}

// NewWriter begins a generation at an offset in a file, where out writes. Basis
// is nil, or an earlier generation of that file.
func NewWriter(out io.Writer, offset int64, basis *Basis) *Writer {
	if basis == nil {
		basis = &Basis{index: new(delta.Index)}
	}
	w := &Writer{out: out, basis: basis.table, changes: changes{packer: newPacker(out, offset)}}
	w.matcher = delta.NewMatcher(basis.index, &w.changes)
	return w
}

// A Spool holds bytes for a while.
type Spool interface {
	io.Writer
	io.ReaderAt
}

// Defer makes the writing as quick as it can be, by leaving to Finish all but
// the comparison with the basis. What has changed waits in the spool.
func (w *Writer) Defer(spool Spool) { w.changes.spool = spool }

// WriteContent stores the bytes of the next file that has content.
func (w *Writer) WriteContent(content io.Reader) error {
	size, err := w.copy(content)
	w.table.Contents = append(w.table.Contents, size)
	return err
}

// WriteState stores the next block of the program's state.
func (w *Writer) WriteState(block []byte) error {
	if len(block) == 0 {
		return nil
	} else if len(block) > BlockSize {
		return fmt.Errorf("a block of %d bytes is too long", len(block))
	}
	w.table.Blocks = append(w.table.Blocks, int64(len(block)))
	_, err := w.matcher.Write(block)
	return err
}

// WriteSummary ends the state.
func (w *Writer) WriteSummary(summary []byte) (err error) {
	if len(summary) > MaxSummary {
		return fmt.Errorf("the summary is longer than %d bytes", MaxSummary)
	}
	w.table.Summary, err = w.copy(bytes.NewReader(summary))
	return err
}

// WriteStdout keeps a copy of standard output.
func (w *Writer) WriteStdout(content io.Reader) (err error) {
	w.table.Stdout, err = w.copy(content)
	return err
}

func (w *Writer) copy(r io.Reader) (int64, error) {
	return io.CopyBuffer(w.matcher, struct{ io.Reader }{r}, make([]byte, packSize))
}

// Finish writes the rest, and returns the root for the header. It refuses a
// manifest that a Reader would refuse.
func (w *Writer) Finish(manifest *Manifest) (Root, error) {
	if err := manifest.validate(); err != nil {
		return Root{}, err
	}
	err := w.matcher.Flush()
	if err == nil {
		w.table.Extents, err = w.changes.store(w.basis)
	}
	if err != nil {
		return Root{}, err
	}
	var first, second bytes.Buffer
	switch err := errors.Join(gob.NewEncoder(&first).Encode(manifest), gob.NewEncoder(&second).Encode(&w.table)); {
	case err != nil:
		return Root{}, err
	case first.Len() > MaxManifest:
		return Root{}, fmt.Errorf("the arguments, environment and open files take more than %d bytes to list", MaxManifest)
	case second.Len() > maxTable:
		return Root{}, fmt.Errorf("the parts of the state take more than %d bytes to list", maxTable)
	}
	root := Root{
		Offset:       uint64(w.changes.packer.offset),
		ManifestSize: uint32(first.Len()), ManifestSum: checksum(first.Bytes()),
		TableSize: uint32(second.Len()), TableSum: checksum(second.Bytes()),
	}
	_, err = w.out.Write(append(first.Bytes(), second.Bytes()...))
	return root.sealed(), err
}

// Close returns once nothing more will be written.
func (w *Writer) Close() { _ = w.changes.packer.close() }
