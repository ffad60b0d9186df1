package remote

import (
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/delta"
)

// Smaller states cross the network sooner than they are compared.
const smallestRecalled = 1 << 20

// A Recall is the last state of a job that a host has seen, so that the next
// need bring only what has changed. It is only ever a saving: the index is made
// from the file as it is, and a state that cannot be kept is dropped. A nil Recall holds nothing.
type Recall struct {
	dir       string
	path      string // "" if the file has no name
	last      atomic.Pointer[recalled]
	recording atomic.Bool
}

type recalled struct {
	file  *os.File
	index func() *delta.Index
}

// NewRecall keeps states in a folder, in files that have no name. The caller must Close it.
func NewRecall(dir string) *Recall { return &Recall{dir: dir} }

// Close frees the state.
func (r *Recall) Close() {
	if r != nil {
		r.hold(nil)
	}
}

func (r *Recall) hold(file *os.File) {
	var next *recalled
	if file != nil {
		next = &recalled{file, sync.OnceValue(func() *delta.Index {
			index := delta.NewIndex()
			_, _ = io.CopyBuffer(index, io.NewSectionReader(file, 0, math.MaxInt64), make([]byte, 1<<20)) // a part will do
			return index
		})}
		go next.index()
	}
	if old := r.last.Swap(next); old != nil {
		_ = old.file.Close()
	}
}

func (r *Recall) state() *recalled {
	if r == nil {
		return nil
	}
	return r.last.Load()
}

// A recording becomes what is recalled if its transfer succeeds. A nil one records nothing.
type recording struct {
	recall  *Recall
	head    []byte // until there is enough to be worth a file
	file    *os.File
	dropped bool
}

// record returns nil if the same state is being recorded already, as when it passes through home.
func (r *Recall) record() *recording {
	if r == nil || r.recording.Swap(true) {
		return nil
	}
	return &recording{recall: r}
}

func (r *recording) add(block []byte) {
	switch {
	case r == nil || r.dropped:
	case r.file == nil && len(r.head)+len(block) < smallestRecalled:
		r.head = append(r.head, block...)
	default:
		r.dropped = !hasRoom(r.recall.dir) || r.write(block) != nil
	}
}

func (r *recording) write(block []byte) (err error) {
	if r.file == nil {
		if r.file, err = os.CreateTemp(r.recall.dir, recallPrefix); err != nil {
			return err
		}
		if r.recall.path == "" {
			_ = os.Remove(r.file.Name())
		}
		block = append(r.head, block...)
	}
	_, err = r.file.Write(block)
	return err
}

func (r *recording) end(succeeded bool) {
	if r == nil {
		return
	}
	defer r.recall.recording.Store(false)
	switch keep := succeeded && !r.dropped; {
	case r.file == nil:
	case keep && r.recall.path == "":
		r.recall.hold(r.file)
	default:
		if r.file.Close() != nil || !keep || os.Rename(r.file.Name(), r.recall.path) != nil {
			_ = os.Remove(r.file.Name())
		}
	}
}

func space(dir string) (free, total uint64) {
	var disk unix.Statfs_t
	_ = unix.Statfs(dir, &disk)
	return disk.Bavail * uint64(disk.Bsize), disk.Blocks * uint64(disk.Bsize)
}

// hasRoom leaves a tenth of the disk to what matters more.
func hasRoom(dir string) bool {
	free, total := space(dir)
	return free > total/10
}

const recallPrefix = ".state-"

// recall opens what a job left here on an earlier visit. Its next will find what it leaves on this one.
func (c Cache) recall(job Invitation) *Recall {
	c.pruneStates()
	name := fmt.Sprintf("%s%.16x", recallPrefix, sha256.Sum256(fmt.Appendf(nil, "%q %q %q", job.Digest, job.Args, job.Env)))
	r := &Recall{dir: string(c), path: filepath.Join(string(c), name)}
	if file, err := os.Open(r.path); err == nil {
		r.hold(file)
	}
	return r
}

// forget is for a job that has ended here.
func (r *Recall) forget() {
	if r != nil {
		_ = os.Remove(r.path)
	}
}

// pruneStates keeps the states of the last day, latest first, in a twentieth of the disk.
func (c Cache) pruneStates() {
	entries, _ := os.ReadDir(string(c))
	var states []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), recallPrefix) {
			states = append(states, info)
		}
	}
	slices.SortFunc(states, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	_, total := space(string(c))
	var used uint64
	for _, state := range states {
		if used += uint64(state.Size()); used > total/20 || time.Since(state.ModTime()) > 24*time.Hour {
			_ = os.Remove(filepath.Join(string(c), state.Name()))
		}
	}
}
