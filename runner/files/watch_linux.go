package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
)

// A Watcher hears of each file that a program is about to change. It keeps the
// journal by which the change can be undone, and keeps other runs of the job off the file.
type Watcher struct {
	listener *listener
	stdout   *os.File
	warn     func(error)

	mu       sync.Mutex
	job      string
	recorder recorder
	claims   claims
	sums     sums
	conflict error
}

// Watch opens a journal. Stdout is the program's, or nil. Warn is told, once, if
// the journal cannot be written. The caller must Close the watcher.
func Watch(journalPath string, stdout *os.File, warn func(error)) (*Watcher, error) {
	journal, err := openJournal(journalPath)
	if err != nil {
		return nil, err
	}
	var warned sync.Once
	w := &Watcher{stdout: stdout, recorder: recorder{journal: journal, covered: make(map[string]cover)}, sums: newSums()}
	w.warn = func(err error) {
		if err != nil {
			warned.Do(func() {
				warn(fmt.Errorf("cannot keep the journal: %w; after a crash, the job's files may not be taken back", err))
			})
		}
	}
	w.listener, err = listen(w.hear)
	return w, err
}

// Name returns what the program needs to reach the watcher, or 0 for a nil one.
func (w *Watcher) Name() uint64 {
	if w == nil {
		return 0
	}
	return w.listener.name
}

// Conflict says why the watcher has killed the program, if it has.
func (w *Watcher) Conflict() error {
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.conflict
}

// Close leaves the journal for the next run.
func (w *Watcher) Close() {
	w.listener.close()
	w.recorder.close()
	w.claims.release()
}

func (w *Watcher) hear(a announcement) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if a.Action == overwriting {
		if d, err := readDescriptor(a.pid, int(a.Folders[0])); err == nil && isOutput(d) {
			w.sums.overwritten[d.identity()] = true
			w.warn(w.recorder.beforeReplacing(d.target))
		}
		return
	}
	path := a.resolve(0, a.Action == opening && a.Flags&(unix.O_EXCL|unix.O_NOFOLLOW) == 0)
	if path == "" {
		return
	}
	switch a.Action {
	case opening:
		w.warn(w.beforeOpening(a, path))
	case making:
		w.warn(w.recorder.beforeMaking(path))
	case removing:
		delete(w.sums.known, path)
		if _, err := os.Lstat(path); err == nil {
			w.warn(w.recorder.beforeReplacing(path))
		}
	case renaming:
		if to := a.resolve(1, false); to != "" && w.mayOverwrite(a.pid, to) {
			w.warn(w.beforeRenaming(a, path, to))
		}
	}
}

func (w *Watcher) beforeOpening(a announcement, path string) error {
	info, err := os.Lstat(path)
	if err == nil && (!info.Mode().IsRegular() || a.Flags&unix.O_EXCL != 0) || err != nil && a.Flags&unix.O_CREAT == 0 {
		return nil
	}
	if a.Flags&(unix.O_APPEND|unix.O_TRUNC) == unix.O_APPEND {
		_ = w.claims.claim(w.job, path) // two runs that append lose nothing
		return w.recorder.beforeAppending(path)
	}
	if delete(w.sums.known, path); !w.mayOverwrite(a.pid, path) {
		return nil
	}
	return w.recorder.beforeReplacing(path)
}

func (w *Watcher) beforeRenaming(a announcement, from, to string) error {
	delete(w.sums.known, from)
	delete(w.sums.known, to)
	if a.Flags&unix.RENAME_EXCHANGE != 0 {
		return errors.Join(w.recorder.beforeReplacing(from), w.recorder.beforeReplacing(to))
	}
	return w.recorder.beforeMoving(from, to)
}

// mayOverwrite kills a program that may not. No error could be counted on to stop it.
func (w *Watcher) mayOverwrite(pid int, path string) bool {
	if err := w.claims.claim(w.job, path); err != nil {
		w.conflict = cmp.Or(w.conflict, err)
		_ = unix.Kill(pid, unix.SIGKILL)
	}
	return w.conflict == nil
}

func isOutput(d *descriptor) bool { return d.writes() && d.info.Mode().IsRegular() && d.named() }

// A Moment names a point in a job's life to which its files can be taken back.
type Moment struct{ Job, Name string }

// Checkpoint returns the moment of a checkpoint.
func Checkpoint(m *image.Manifest) Moment {
	return Moment{m.Job, fmt.Sprint("checkpoint ", m.Job, " ", m.Saved.UnixNano())}
}

// Find returns the moment of that name, if the journal has it.
func (w *Watcher) Find(name string) (Moment, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if n := w.recorder.find(name); n >= 0 {
		return Moment{w.recorder.entries[n].other, name}, true
	}
	return Moment{}, false
}

// Claim fails if another run of the job is writing to one of a checkpoint's outputs.
func (w *Watcher) Claim(m *image.Manifest) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, file := range m.Files {
		if file.Kind == image.Output {
			if err := w.claims.claim(m.Job, file.Path); err != nil {
				return err
			}
		}
	}
	return nil
}

// Undo takes back what has been changed since a moment, by the watcher's journal
// and by any others. If there is something to do, check must first succeed. It
// returns what it has done, even if it then fails.
func (w *Watcher) Undo(to Moment, check func() error, otherJournals ...string) (undone Undone, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	journals := []*journal{w.recorder.journal}
	for _, path := range otherJournals {
		if other, err := openJournal(path); err == nil { // it may be another user's
			defer other.close()
			journals = append(journals, other)
		}
	}
	for _, j := range journals {
		n := j.find(to.Name)
		if n < 0 || !slices.ContainsFunc(j.entries[n:], entry.isChange) {
			continue
		}
		if err := cmp.Or(w.claimAll(to.Job, j.entries[n:]), check()); err != nil {
			return undone, err
		}
		if err := j.undoAfter(n, &undone); err != nil {
			return undone, err
		}
	}
	if d := w.stdoutFile(); d != nil && slices.ContainsFunc(undone.SetAside, func(s SetAside) bool { return s.From == d.target }) {
		_, err = w.stdout.Seek(0, io.SeekEnd)
	}
	return undone, err
}

func (w *Watcher) claimAll(job string, entries []entry) error {
	for _, e := range entries {
		if !e.isChange() {
			continue
		}
		if err := w.claims.claim(job, e.path); err != nil {
			return err
		}
	}
	return nil
}

// Begin empties the journal, for a job that starts from its beginning. If it is
// to be found even though the job changes no file, say that it must last.
func (w *Watcher) Begin(start Moment, mustLast bool) {
	w.Clear()
	w.Mark(start, nil)
	if mustLast {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.warn(w.recorder.flush())
	}
}

// Mark notes a moment after which the program runs on, with these files open. It must be standing still.
func (w *Watcher) Mark(now Moment, open []image.File) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.job = now.Job
	w.recorder.mark(now.Name, now.Job)
	if d := w.stdoutFile(); d != nil {
		_ = w.claims.claim(w.job, d.target)
		w.warn(w.recorder.beforeAppending(d.target))
	}
	for _, file := range open {
		if file.Kind != image.Output {
			continue
		}
		_ = w.claims.claim(w.job, file.Path) // in case it was opened unannounced
		if info, err := os.Stat(file.Path); err == nil && (w.sums.overwritten[identify(info)] || writesWithin(&file)) {
			w.warn(w.recorder.beforeReplacing(file.Path))
		}
	}
}

// Sync puts the journal and standard output on disk.
func (w *Watcher) Sync() error {
	if err := syncPath(w.recorder.logPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if d := w.stdoutFile(); d != nil {
		if err := w.stdout.Sync(); err != nil && !errors.Is(err, unix.EINVAL) {
			return fmt.Errorf("writing %s: %w", d.target, err)
		}
	}
	return nil
}

// Forget drops what came before the first of the moments that the journal has, or all if it has none.
func (w *Watcher) Forget(before ...Moment) {
	w.mu.Lock()
	defer w.mu.Unlock()
	from := len(w.recorder.entries)
	for _, moment := range before {
		if n := w.recorder.find(moment.Name); n >= 0 {
			from = min(from, n)
		}
	}
	w.warn(w.recorder.keepFrom(from))
}

// Clear removes the journal.
func (w *Watcher) Clear() { w.Forget() }
