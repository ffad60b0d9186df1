package store

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/program"
)

// An exported image is a tar archive of these two files, in this order.
const (
	imageEntry   = "image"
	programEntry = "program"
)

// Export writes an image and its program as one stream. The image may be in use.
func Export(name string, w io.Writer) error {
	source, err := Read(name)
	if err != nil {
		return err
	}
	defer source.Close()
	binary, err := source.Program()
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	defer binary.Close()
	size, err := io.Copy(io.Discard, io.NewSectionReader(binary, 0, maxProgram))
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	if err := addEntry(archive, imageEntry, source.Size, source.copyTo); err != nil {
		return err
	}
	if err := addEntry(archive, programEntry, size, binary.CopyTo); err != nil {
		return err
	}
	return archive.Close()
}

const maxProgram = 1 << 40

func addEntry(archive *tar.Writer, name string, size int64, write func(io.Writer) error) error {
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600}); err != nil {
		return err
	}
	return write(archive)
}

// Import stores what Export wrote. The image takes the name only once it and
// its program have been checked and are on disk.
func Import(r io.Reader, name string) error {
	s, err := Open(name)
	if err != nil {
		return err
	}
	defer s.Close()
	draft, err := s.Draft()
	if err != nil {
		return err
	}
	defer draft.Close()
	if err := s.receive(tar.NewReader(r), draft); err != nil {
		return fmt.Errorf("receiving %s: %w", name, err)
	}
	return s.replace(draft)
}

func (s *Store) receive(archive *tar.Reader, draft *Draft) error {
	if err := nextEntry(archive, imageEntry); err != nil {
		return err
	}
	if _, err := io.Copy(draft, archive); err != nil {
		return err
	}
	source, err := Read(draft.file.Name())
	if err != nil {
		return err
	}
	defer source.Close()
	if _, err := source.Finish(); err != nil {
		return err
	}
	if err := nextEntry(archive, programEntry); err != nil {
		return err
	}
	if err := s.receiveProgram(archive, source.Manifest.Program); err != nil {
		return err
	}
	// The sender may be waiting for its last bytes to be taken.
	if _, err := archive.Next(); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("the stream does not end after the program"), err)
	}
	return nil
}

func nextEntry(archive *tar.Reader, name string) error {
	header, err := archive.Next()
	switch {
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	case err == nil && header.Name != name:
		return fmt.Errorf("the stream has %q in place of the %s", header.Name, name)
	}
	return err
}

func (s *Store) receiveProgram(content io.Reader, info image.Program) error {
	if !strings.HasSuffix(info.Copy, copyExtension) {
		return fmt.Errorf("%w: its program is named %q", image.ErrCorrupt, info.Copy)
	}
	path := filepath.Join(filepath.Dir(s.path), filepath.Base(info.Copy))
	if s.holdCopy(path, info.SHA256) {
		return nil
	}
	err := s.writeCopy(path, func(w io.Writer) error {
		digest, err := program.Digest(io.TeeReader(content, w))
		if err == nil && digest != info.SHA256 {
			return errors.New("its program was damaged on the way")
		}
		return err
	})
	if err == nil && !s.holdCopy(path, info.SHA256) {
		return fmt.Errorf("%s was removed as it arrived: try again", path)
	}
	return err
}
