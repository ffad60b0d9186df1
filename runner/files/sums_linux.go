package files

import (
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
)

// alwaysSummed is the size up to which an output is read whole at each save.
const alwaysSummed = 1 << 20

// sums spares an output that only grows from being read again at each save. It
// counts on announcements. A change without one makes a restore refuse the file.
type sums struct {
	known       map[string]*partialSum
	overwritten map[identity]bool
}

// A partialSum is that of the first bytes of a file.
type partialSum struct {
	file identity
	size int64
	sum  uint32
}

func newSums() sums { return sums{make(map[string]*partialSum), make(map[identity]bool)} }

// of returns what is known of a file, which the caller extends.
func (s sums) of(path string, info fs.FileInfo, within bool) *partialSum {
	id := identify(info)
	if within || s.overwritten[id] || info.Size() <= alwaysSummed {
		delete(s.known, path)
		return nil
	}
	if known := s.known[path]; known == nil || known.file != id || known.size > info.Size() {
		s.known[path] = &partialSum{file: id}
	}
	return s.known[path]
}

func (p *partialSum) extend(file *os.File, size int64) error {
	sum, err := extendSum(p.sum, file, p.size, size)
	if err == nil {
		p.sum, p.size = sum, size
	}
	return err
}

// ReadAhead sums what a running program has written so far, which leaves Sum little to do.
func (w *Watcher) ReadAhead(pid int) {
	fds, _ := listDescriptors(pid)
	for _, fd := range fds {
		d, err := readDescriptor(pid, fd)
		if err != nil || fd <= 2 || !isOutput(d) {
			continue
		}
		w.mu.Lock()
		known := w.sums.of(d.target, d.info, d.flags&unix.O_APPEND == 0 && d.offset < d.info.Size())
		w.mu.Unlock()
		if known == nil {
			continue
		}
		if ours, err := open(d.link(), unix.O_RDONLY|unix.O_NONBLOCK); err == nil {
			if info, err := ours.Stat(); err == nil && identify(info) == known.file {
				_ = known.extend(ours, d.info.Size())
			}
			closeAll(ours)
		}
	}
}

// Sum completes a snapshot with the checksums of its outputs, reading only what
// has been added to them. The program must still be stopped.
func (w *Watcher) Sum(s *Snapshot) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return s.sum(w.sums)
}

// Sum is like the watcher's, but reads the outputs whole.
func (s *Snapshot) Sum() error { return s.sum(newSums()) }

func (s *Snapshot) sum(sums sums) error {
	isOpen := make(map[identity]bool)
	for _, output := range s.outputs {
		file := &s.Files[output.index]
		info, err := output.file.Stat()
		if err != nil {
			return err
		}
		isOpen[identify(info)] = true
		known := sums.of(file.Path, info, writesWithin(file))
		if known == nil {
			known = new(partialSum)
		}
		if err := known.extend(output.file, file.Size); err != nil {
			return err
		}
		file.Checksum, file.Summed = known.sum, true
	}
	maps.DeleteFunc(sums.known, func(_ string, known *partialSum) bool { return !isOpen[known.file] })
	maps.DeleteFunc(sums.overwritten, func(id identity, _ bool) bool { return !isOpen[id] })
	return nil
}

// writesWithin reports whether the next write to a file may land on what it holds.
func writesWithin(file *image.File) bool {
	return slices.ContainsFunc(file.Openings, func(o image.Opening) bool { return overwrites(o) && o.Offset < file.Size })
}

func identify(info fs.FileInfo) identity {
	stat := info.Sys().(*syscall.Stat_t)
	return identity{stat.Dev, stat.Ino}
}
