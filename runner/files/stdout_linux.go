package files

import (
	"bytes"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
)

// A shell empties the file after > each time that it runs the command. So that
// the same line can go on with a job, a checkpoint keeps a copy of up to this much.
const largestStdout = 16 << 20

// stdoutFile returns nil unless standard output is a regular file.
func (w *Watcher) stdoutFile() *descriptor {
	if w.stdout == nil {
		return nil
	}
	if info, err := w.stdout.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	d, err := readDescriptor(os.Getpid(), int(w.stdout.Fd()))
	if err != nil || !isOutput(d) {
		return nil
	}
	return d
}

// Stdout describes standard output, if it is a file that the next run may find emptied.
func (w *Watcher) Stdout() image.Stdout {
	d := w.stdoutFile()
	if d == nil || d.flags&unix.O_APPEND != 0 {
		return image.Stdout{}
	}
	return image.Stdout{Path: d.target, Size: d.info.Size()}
}

// CopyStdout returns what is to be kept of it.
func (w *Watcher) CopyStdout(described image.Stdout) io.Reader {
	if described.Size == 0 || described.Size > largestStdout {
		return bytes.NewReader(nil)
	}
	return bytes.NewReader(w.readStdout(described.Size))
}

func (w *Watcher) readStdout(size int64) []byte {
	file, err := open(ownLink(w.stdout), unix.O_RDONLY)
	if err != nil {
		return nil
	}
	defer closeAll(file)
	content := make([]byte, size)
	n, _ := file.ReadAt(content, 0)
	return content[:n]
}

// RefillStdout gives standard output back what it held at a checkpoint, if it is the same file and has been emptied.
func (w *Watcher) RefillStdout(from *image.Reader) error {
	saved, d := from.Manifest.Stdout, w.stdoutFile()
	if d == nil || d.target != saved.Path || d.info.Size() >= saved.Size {
		return nil
	}
	kept, err := from.Stdout()
	if err != nil {
		return err
	}
	rest, begins := bytes.CutPrefix(kept, w.readStdout(d.info.Size()))
	if !begins || int64(len(kept)) < saved.Size {
		return fmt.Errorf("%s has lost the %d bytes that the job had printed: redirect with >> to keep them", saved.Path, saved.Size)
	}
	if _, err := w.stdout.Seek(0, io.SeekEnd); err != nil {
		return err
	}
	_, err = w.stdout.Write(rest)
	return err
}
