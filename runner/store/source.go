package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"syscall"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/program"
)

// ErrOnlyEnding is the error for an image that only says how its job ended.
var ErrOnlyEnding = errors.New("the job finished before its first checkpoint")

var errNoSuchRoot = errors.New("the image has no such generation")

// A Source is a checkpoint open for reading. It stays the same even if a newer one is saved.
type Source struct {
	*image.Reader
	// Size is that of the file.
	Size   int64
	file   *os.File
	header image.Header
	root   image.Root
}

// Read opens an image's newest checkpoint and reads its manifest.
func Read(name string) (*Source, error) {
	return read(name, func(h image.Header) (image.Root, error) {
		if !h.Newest.Exists() && h.Ending.Exists() {
			return h.Newest, ErrOnlyEnding
		}
		return h.Newest, nil
	})
}

// ReadEnding opens the record of how an image's job ended. It fails if the job has not.
func ReadEnding(name string) (*Source, error) {
	return read(name, func(h image.Header) (image.Root, error) { return ifExists(h.Ending) })
}

func readPrevious(name string) (*Source, error) {
	return read(name, func(h image.Header) (image.Root, error) { return ifExists(h.Previous) })
}

func ifExists(root image.Root) (image.Root, error) {
	if !root.Exists() {
		return root, errNoSuchRoot
	}
	return root, nil
}

// Peek is like Read, for when only the manifest matters.
func Peek(name string) (*image.Reader, error) { return closed(Read(name)) }

// PeekEnding is the same for ReadEnding.
func PeekEnding(name string) (*image.Reader, error) { return closed(ReadEnding(name)) }

func closed(source *Source, err error) (*image.Reader, error) {
	if err != nil {
		return nil, err
	}
	source.Close()
	return source.Reader, nil
}

// Earlier yields the checkpoint before an image's newest, from each place that may
// have it, if its manifest can be read. Older ones may be there too, but the journal
// does not reach them. The caller must Close each.
func Earlier(name string) iter.Seq[*Source] {
	return func(yield func(*Source) bool) {
		if source, err := readPrevious(name); err == nil && !yield(source) {
			return
		}
		path, err := resolve(name)
		if err != nil {
			return
		}
		source, err := Read(previousPath(path))
		if err != nil {
			return
		}
		if newest, err := Peek(name); err == nil && newest.Manifest.Job != source.Manifest.Job {
			source.Close() // another image has been put in the place of its own
			return
		}
		yield(source)
	}
}

// Promote makes a checkpoint from Earlier the only one of its image. The newest may
// read well another time, and must not be restored once the job's files have gone back past it.
func (s *Source) Promote(name string) error {
	if err := s.promote(name); err != nil {
		return fmt.Errorf("dropping the damaged checkpoint: %w", err)
	}
	return nil
}

func (s *Source) promote(name string) error {
	path, err := resolve(name)
	if err != nil {
		return err
	}
	from := path
	if isAt(s.file, path) {
		_ = os.Remove(previousPath(path))
	} else {
		from = previousPath(path)
	}
	file, err := os.OpenFile(from, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(writeHeader(file, image.Header{Newest: s.root}), file.Close()); err != nil || from == path {
		return err
	}
	if err := spareForeign(path); err != nil {
		return err
	}
	if err := os.Rename(from, path); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(path))
}

func read(name string, pick func(image.Header) (image.Root, error)) (*Source, error) {
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, cause(err))
	}
	s := &Source{file: file}
	if err := s.readManifest(pick); err != nil {
		s.Close()
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return s, nil
}

func (s *Source) readManifest(pick func(image.Header) (image.Root, error)) (err error) {
	if info, err := s.file.Stat(); err != nil || !info.Mode().IsRegular() {
		return cmp.Or(cause(err), image.ErrForeign)
	}
	if s.header, err = image.ReadHeader(s.file); err != nil {
		return cause(err)
	}
	// Taken after the header, the size covers all that the header points at, even during a save.
	if s.Size, err = s.file.Seek(0, io.SeekEnd); err != nil {
		return cause(err)
	}
	if s.root, err = pick(s.header); err == nil {
		s.Reader, err = image.NewReader(s.file, s.Size, s.root)
	}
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
	if _, err := w.Write(s.header.Bytes()); err != nil {
		return err
	}
	_, err := io.Copy(w, io.NewSectionReader(s.file, int64(image.HeaderSize), s.Size-int64(image.HeaderSize)))
	return err
}

// Close closes the file.
func (s *Source) Close() { _ = s.file.Close() }
