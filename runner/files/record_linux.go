package files

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner/quantity"
)

// The most that is copied: of one file, and between two marks.
const (
	largestCopy = 64 << 20
	mostCopied  = 1 << 30
)

// A recorder puts in a journal what it takes to undo each change. It need do
// so only once for a path between two marks.
type recorder struct {
	*journal
	covered map[string]cover
	copied  int64
}

// A cover says which changes to a path the journal can already undo.
type cover int

const (
	appends cover = 1 + iota
	anything
)

func (r *recorder) mark(name, job string) {
	r.covered, r.copied = make(map[string]cover), 0
	if r.find(name) < 0 {
		r.entries = append(r.entries, entry{kind: mark, path: name, other: job})
	}
}

func (r *recorder) beforeMaking(path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return r.beforeReplacing(path)
}

func (r *recorder) beforeAppending(path string) error {
	if r.covered[path] >= appends {
		return nil
	}
	info, err := os.Lstat(path)
	if err != nil {
		return r.beforeReplacing(path)
	}
	r.covered[path] = appends
	return r.add(entry{kind: wasShorter, path: path, size: info.Size(), sum: sumOfEnd(path, info.Size())})
}

// sumOfEnd is enough to tell a file from another that has taken its name.
func sumOfEnd(path string, size int64) uint32 {
	file, err := open(path, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return 0
	}
	defer closeAll(file)
	sum, _ := extendSum(0, file, max(0, size-4096), size)
	return sum
}

func (r *recorder) beforeReplacing(path string) error {
	if r.covered[path] == anything {
		return nil
	}
	e := entry{path: path}
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		e.kind = wasAbsent
	case err != nil:
		return nil // the call will fail too
	case info.IsDir():
		e.kind, e.mode = wasFolder, uint32(info.Mode())
		return r.add(e) // it covers nothing, since what is in the folder can change
	case info.Mode()&fs.ModeSymlink != 0:
		e.kind = wasLink
		e.other, _ = os.Readlink(path)
	case info.Mode().IsRegular():
		e.kind, e.other, e.size, e.modified, e.mode = wasKept, rand.Text(), info.Size(), info.ModTime().UnixNano(), uint32(info.Mode())
		if err := r.keep(e); err != nil {
			e.kind, e.other = wasLost, err.Error()
		}
	default:
		return nil
	}
	r.covered[path] = anything
	return r.add(e)
}

func (r *recorder) keep(e entry) error {
	if e.size > largestCopy {
		return fmt.Errorf("it was larger than %v", quantity.Size(largestCopy))
	} else if r.copied+e.size > mostCopied {
		return fmt.Errorf("the job had replaced or removed more than %v", quantity.Size(mostCopied))
	}
	if err := r.open(); err != nil {
		return err
	}
	r.copied += e.size
	err := copyFile(r.copyPath(e), os.O_CREATE|os.O_EXCL, e.path)
	if err != nil {
		_ = os.Remove(r.copyPath(e))
	}
	return err
}

func (r *recorder) beforeMoving(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil || from == to {
		return nil
	}
	if err := r.beforeReplacing(to); err != nil {
		return err
	}
	if info.IsDir() {
		clear(r.covered) // any path may now lead to another file
	} else if r.covered[from] == anything {
		return nil
	}
	// To move it back, it must be as it is now.
	delete(r.covered, from)
	delete(r.covered, to)
	return r.add(entry{kind: wasMoved, path: from, other: to})
}

func copyFile(to string, flags int, from string) error {
	source, err := open(from, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return err
	}
	defer closeAll(source)
	target, err := open(to, unix.O_WRONLY|flags)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
