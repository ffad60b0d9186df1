package files

import (
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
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

// mostNoted is the most entries between two marks.
const mostNoted = 500_000

// A recorder puts in a journal what it takes to undo each change. It need do
// so only once for a path between two marks.
type recorder struct {
	*journal
	period
	earlier  period // the one that the last mark ended
	unsynced *unsynced
}

// A period is the time since a mark.
type period struct {
	covered map[string]cover
	copied  int64
	noted   int
}

func (p period) isFull() bool { return p.noted > mostNoted }

// A cover says which changes to a path the journal can already undo.
type cover int

const (
	appends cover = 1 + iota
	anything
)

func (r *recorder) mark(name, job string) {
	r.earlier, r.period = r.period, period{covered: make(map[string]cover)}
	if r.find(name) < 0 {
		r.entries = append(r.entries, entry{kind: mark, path: name, other: job})
	}
}

// note adds an entry. In the place of one too many, it adds word of that.
func (r *recorder) note(e entry) error {
	if r.isFull() {
		return nil
	}
	if r.noted++; r.isFull() {
		r.dropCopies([]entry{e})
		why := fmt.Sprintf("the job had changed more than %d files, and this and all later changes were not noted", mostNoted)
		e = entry{kind: wasLost, path: e.path, other: why, size: -1}
	}
	return r.add(e)
}

// needs reports whether an entry must be made for such a change to a path.
func (r *recorder) needs(path string, change cover) bool {
	return r.covered[path] < change && !r.isFull()
}

func (r *recorder) beforeMaking(path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return r.beforeReplacing(path)
}

func (r *recorder) beforeAppending(path string) error {
	if !r.needs(path, appends) {
		return nil
	}
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		r.covered[path] = anything
		return r.note(entry{kind: wasNoLog, path: path})
	} else if err != nil {
		return nil // the call will fail too
	}
	r.covered[path] = appends
	return r.note(entry{kind: wasShorter, path: path, size: info.Size(), sum: sumOfEnd(path, info.Size())})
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
	if !r.needs(path, anything) {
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
		return r.note(e) // it covers nothing, since what is in the folder can change
	case info.Mode()&fs.ModeSymlink != 0:
		e.kind = wasLink
		e.other, _ = os.Readlink(path)
	case info.Mode().IsRegular():
		e.kind, e.other, e.size, e.modified, e.mode = wasKept, rand.Text(), info.Size(), info.ModTime().UnixNano(), uint32(info.Mode())
		if err := r.keep(&e); err != nil {
			e.kind, e.other = wasLost, err.Error()
		}
	default:
		return nil
	}
	r.covered[path] = anything
	return r.note(e)
}

func (r *recorder) keep(e *entry) error {
	if e.size > largestCopy {
		return fmt.Errorf("it was larger than %v", quantity.Size(largestCopy))
	} else if r.copied+e.size > mostCopied {
		return fmt.Errorf("the job had replaced or removed more than %v", quantity.Size(mostCopied))
	}
	if err := r.open(); err != nil {
		return err
	}
	r.copied += e.size
	path := r.copyPath(*e)
	var err error
	if e.size, e.sum, err = copyFile(path, os.O_CREATE|os.O_EXCL, e.path); err != nil {
		_ = os.Remove(path)
		return err
	}
	r.unsynced.add(path)
	return nil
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
	return r.note(entry{kind: wasMoved, path: from, other: to})
}

func copyFile(to string, flags int, from string) (size int64, sum uint32, err error) {
	source, err := open(from, unix.O_RDONLY|unix.O_NONBLOCK)
	if err != nil {
		return 0, 0, err
	}
	defer closeAll(source)
	target, err := open(to, unix.O_WRONLY|flags)
	if err != nil {
		return 0, 0, err
	}
	hash := crc32.New(castagnoli)
	size, err = io.Copy(io.MultiWriter(target, hash), source)
	return size, hash.Sum32(), errors.Join(err, target.Close())
}
