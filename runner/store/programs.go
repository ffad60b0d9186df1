package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/program"
)

const copyExtension = ".accbin"

// copySuffix has the user's id in it because copies are private, and folders
// may be shared.
func copySuffix() string {
	return fmt.Sprintf(".%d%s", fileOwner(), copyExtension)
}

// CopyPath returns where Keep puts a program.
func (s *Store) CopyPath(info image.Program) string {
	name := fmt.Sprintf("%.48s.%.16s%s", filepath.Base(info.Path), info.SHA256, copySuffix())
	return filepath.Join(filepath.Dir(s.path), name)
}

// Keep makes sure that a copy of the program lies beside the image, and that
// no other accrun sweeps it away while this store is open.
func (s *Store) Keep(binary *program.Binary) error {
	info, err := binary.Describe()
	if err != nil {
		return err
	}
	return s.keepAt(s.CopyPath(info), binary)
}

func (s *Store) keepAt(path string, binary *program.Binary) error {
	info, err := binary.Describe()
	if err != nil {
		return err
	}
	// Each try but the first means that another accrun swept at the wrong moment.
	for range 5 {
		if s.holdCopy(path, info.SHA256) {
			return nil
		}
		if err := s.writeCopy(path, binary.CopyTo); err != nil {
			return err
		}
	}
	return fmt.Errorf("%s does not keep what is written to it", path)
}

// holdCopy locks the copy, if there is a good one.
func (s *Store) holdCopy(path, digest string) bool {
	if s.kept != nil {
		if isAt(s.kept, path) {
			return true
		}
		_ = s.kept.Close()
		s.kept = nil
	}
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	if flock(file, unix.LOCK_SH) == nil && isAt(file, path) {
		if got, err := program.Digest(file); err == nil && got == digest {
			s.kept = file
			return true
		}
	}
	_ = file.Close()
	return false
}

func (s *Store) writeCopy(path string, write func(io.Writer) error) error {
	draftPath := hidden(s.path, ".program")
	_ = os.Remove(draftPath)
	draft, err := NewDraft(draftPath, path, 0o700)
	if err != nil {
		return err
	}
	defer draft.Close()
	if err := write(draft); err != nil {
		return err
	}
	return draft.Commit()
}

func (s *Store) sweep() {
	if s.kept != nil {
		_ = flock(s.kept, unix.LOCK_UN)
	}
	ours, _ := neededBy(s.path)
	sweep(filepath.Dir(s.path), ours)
}

// Sweep removes from a folder what was kept for images that are gone, and the copies
// of programs that no image needs. When in doubt it removes nothing.
func Sweep(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name, isCompanion := strings.CutSuffix(entry.Name(), previousSuffix)
		if !isCompanion {
			name, isCompanion = strings.CutSuffix(strings.TrimPrefix(name, "."), journalSuffix)
		}
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); isCompanion && errors.Is(err, fs.ErrNotExist) && CheckIdle(path) == nil {
			_ = removeCompanions(path)
		}
	}
	sweep(dir, "")
}

// sweep saves reading every image in the usual case, that of a single copy which is known to be needed.
func sweep(dir, ours string) {
	spare := make(map[string]*os.File)
	defer func() {
		for _, file := range spare {
			_ = file.Close()
		}
	}()
	for _, name := range regularFiles(dir) {
		if strings.HasSuffix(name, copySuffix()) && name != ours {
			if file := claimCopy(filepath.Join(dir, name)); file != nil {
				spare[name] = file
			}
		}
	}
	if len(spare) == 0 {
		return
	}
	// No new image can come to need a copy that we have claimed, so a listing
	// made now is complete.
	needed := make(map[string]bool)
	for _, name := range regularFiles(dir) {
		need, certain := neededBy(filepath.Join(dir, name))
		if !certain {
			return
		}
		needed[need] = true
	}
	for name, file := range spare {
		if !needed[name] && isAt(file, file.Name()) {
			_ = os.Remove(file.Name())
		}
	}
}

// claimCopy locks a copy that no accrun is using, or returns nil.
func claimCopy(path string) *os.File {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	if flock(file, unix.LOCK_EX|unix.LOCK_NB) != nil {
		_ = file.Close()
		return nil
	}
	return file
}

// neededBy returns the name of the copy that a file needs, if it is an image.
func neededBy(path string) (name string, certain bool) {
	reader, err := Peek(path)
	if err != nil {
		return "", errors.Is(err, image.ErrForeign) || errors.Is(err, ErrOnlyEnding) ||
			errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
	}
	return filepath.Base(reader.Manifest.Program.Copy), true
}

func regularFiles(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() {
			names = append(names, entry.Name())
		}
	}
	return names
}
