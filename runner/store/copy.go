package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Copy copies an image, and its program, to another name. The image may be in use.
func Copy(from, to string) error {
	source, err := Read(from)
	if err != nil {
		return err
	}
	defer source.Close()
	binary, err := source.Program()
	if err != nil {
		return fmt.Errorf("%s: %w", from, err)
	}
	defer binary.Close()
	s, err := Open(to)
	if err != nil {
		return err
	}
	defer s.Close()
	// The manifest, which stays as it is, has the name under which a restore will look.
	if err := s.keepAt(filepath.Join(filepath.Dir(s.path), filepath.Base(source.Manifest.Program.Copy)), binary); err != nil {
		return err
	}
	draft, err := s.Draft()
	if err != nil {
		return err
	}
	defer draft.Close()
	if err := source.copyTo(draft); err != nil {
		return err
	}
	return s.replace(draft)
}

// Remove removes an image, if it exists, with what is kept for it alone.
func Remove(name string) error {
	err := os.Remove(name)
	if errors.Is(err, fs.ErrNotExist) {
		return removeCompanions(name)
	} else if err != nil {
		return err
	}
	defer sweep(filepath.Dir(name), "")
	return removeCompanions(name)
}

func removeCompanions(path string) error {
	return errors.Join(os.RemoveAll(previousPath(path)), os.RemoveAll(hidden(path, journalSuffix)))
}
