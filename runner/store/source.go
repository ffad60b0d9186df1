package store

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/program"
)

// A Source is an image open for reading. It stays the same image even if a
// newer checkpoint takes its name.
type Source struct {
	*image.Reader
	Size int64
	file *os.File
}

// Read opens an image and reads its manifest.
func Read(name string) (*Source, error) {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, cause(err))
	}
	s := &Source{file: file}
	if err := s.Rewind(); err != nil {
		s.Close()
		return nil, fmt.Errorf("%s: %w", name, cause(err))
	}
	return s, nil
}

// Peek is like Read, for when only the header and the manifest matter.
func Peek(name string) (*image.Reader, error) {
	source, err := Read(name)
	if err != nil {
		return nil, err
	}
	source.Close()
	return source.Reader, nil
}

// Rewind starts reading from the beginning.
func (s *Source) Rewind() error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return image.ErrForeign
	}
	s.Size = info.Size()
	s.Reader, err = image.NewReader(io.NewSectionReader(s.file, 0, s.Size))
	return err
}

// Program opens the image's program. The original comes first if it has not
// changed, since a program may look for files beside itself.
func (s *Source) Program() (*program.Binary, error) {
	path, err := resolve(s.file.Name())
	if err != nil {
		return nil, err
	}
	want := s.Manifest.Program
	return program.Find(want, want.Path, filepath.Join(filepath.Dir(path), filepath.Base(want.Copy)), want.Copy)
}

func (s *Source) copyTo(w io.Writer) error {
	_, err := io.Copy(w, io.NewSectionReader(s.file, 0, s.Size))
	return err
}

// Close closes the file.
func (s *Source) Close() { _ = s.file.Close() }
