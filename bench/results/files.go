package results

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Files say where each format goes. An empty path leaves that format out.
type Files struct{ JSON, HTML, Benchstat string }

// CheckWritable finds a mistyped path before a long run does. It changes no file.
func (f Files) CheckWritable() error {
	for _, path := range []string{f.JSON, f.HTML, f.Benchstat} {
		if path == "" {
			continue
		}
		info, err := os.Stat(path)
		switch {
		case err != nil:
			err = unix.Access(filepath.Dir(path), unix.W_OK)
		case info.IsDir():
			err = unix.EISDIR
		default:
			err = unix.Access(path, unix.W_OK)
		}
		if err != nil {
			return fmt.Errorf("cannot write %s: %w", path, err)
		}
	}
	return nil
}

// Write writes each format, even if another fails.
func (f Files) Write(r *Results) error {
	return errors.Join(writeFile(f.JSON, r.WriteJSON), writeFile(f.HTML, r.WriteHTML), writeFile(f.Benchstat, r.WriteBenchstat))
}

func writeFile(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var data bytes.Buffer
	if err := write(&data); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return os.WriteFile(path, data.Bytes(), 0o666)
}
