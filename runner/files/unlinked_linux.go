package files

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
)

// refillUnlinked makes a nameless file that holds the image's next content.
func refillUnlinked(file *image.File, from *image.Reader) (*os.File, error) {
	made, err := createUnlinked(file.Path)
	if err != nil {
		return nil, err
	}
	if err = made.Truncate(file.Size); err == nil {
		err = from.CopyContent(sparseWriter{made})
	}
	if err != nil {
		closeAll(made)
		return nil, err
	}
	return made, nil
}

// createUnlinked prefers the place of the original, which had room for it.
func createUnlinked(original string) (*os.File, error) {
	if name, ok := strings.CutPrefix(original, "/memfd:"); ok {
		fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
		return os.NewFile(uintptr(fd), original), err
	}
	const pattern = ".accrun-*"
	made, err := os.CreateTemp(filepath.Dir(original), pattern)
	if err != nil {
		made, err = os.CreateTemp("", pattern)
	}
	if err != nil {
		return nil, err
	}
	if err := os.Remove(made.Name()); err != nil {
		closeAll(made)
		return nil, err
	}
	return made, nil
}

// A sparseWriter fills a file that is all hole, and skips blocks of zeros.
type sparseWriter struct{ file *os.File }

func (w sparseWriter) Write(p []byte) (int, error) {
	if bytes.Count(p, []byte{0}) < len(p) {
		return w.file.Write(p)
	}
	_, err := w.file.Seek(int64(len(p)), io.SeekCurrent)
	return len(p), err
}
