package image

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
)

// A Writer writes an image. Call WriteContent for each file that has content,
// in the manifest's order, then WriteState for each block, then Finish.
type Writer struct {
	out    io.Writer
	sum    uint32
	packer Packer
	buffer []byte
}

// NewWriter begins an image. It refuses a manifest that a Reader would refuse.
func NewWriter(out io.Writer, manifest *Manifest) (*Writer, error) {
	if err := manifest.validate(); err != nil {
		return nil, err
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(manifest); err != nil {
		return nil, err
	}
	if encoded.Len() > MaxManifest {
		return nil, fmt.Errorf("the arguments, environment and open files take more than %d bytes to list", MaxManifest)
	}
	header := binary.LittleEndian.AppendUint32([]byte(magic), Version)
	if _, err := out.Write(append(header, unfinished...)); err != nil {
		return nil, err
	}
	w := &Writer{out: out, buffer: make([]byte, BlockSize)}
	return w, w.writeSection(&encoded)
}

// WriteContent stores the bytes of the next file that has content.
func (w *Writer) WriteContent(content io.Reader) error { return w.writeSection(content) }

// WriteState stores the next block of the program's state.
func (w *Writer) WriteState(block Block) error { return w.writeData(block) }

// Finish ends the state, and the image.
func (w *Writer) Finish(summary []byte) error {
	if len(summary) > MaxSummary {
		return fmt.Errorf("the summary is longer than %d bytes", MaxSummary)
	}
	if err := w.writeBlock(Block{}); err != nil {
		return err
	}
	return w.writeSection(bytes.NewReader(summary))
}

func (w *Writer) writeSection(r io.Reader) error {
	for {
		n, readErr := r.Read(w.buffer)
		if err := w.writeData(w.packer.Pack(w.buffer[:n])); err != nil {
			return err
		}
		if errors.Is(readErr, io.EOF) {
			return w.writeBlock(Block{})
		}
		if readErr != nil {
			return readErr
		}
	}
}

func (w *Writer) writeData(block Block) error {
	switch {
	case block.size == 0:
		return nil // it would end the section
	case block.size > BlockSize:
		return fmt.Errorf("a block of %d bytes is too long", block.size)
	}
	return w.writeBlock(block)
}

func (w *Writer) writeBlock(block Block) error {
	header := make([]byte, 0, blockHeaderSize)
	header = binary.LittleEndian.AppendUint32(header, uint32(block.size))
	header = binary.LittleEndian.AppendUint32(header, uint32(len(block.payload)))
	w.sum = extend(w.sum, header, block.payload)
	if _, err := w.out.Write(binary.LittleEndian.AppendUint32(header, w.sum)); err != nil || block.size == 0 {
		return err
	}
	_, err := w.out.Write(block.payload)
	return err
}
