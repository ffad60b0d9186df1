package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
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
	unsynced *unsynced
	leaving  map[string]bool // names that the program was about to give up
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
	w := &Watcher{stdout: stdout, sums: newSums(), unsynced: newUnsynced(), leaving: make(map[string]bool)}
	w.recorder = recorder{journal: journal, period: period{covered: make(map[string]cover)}, unsynced: w.unsynced}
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
	w.unsynced.settle(math.MaxInt)
}

func (w *Watcher) hear(a announcement) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if a.Action == overwriting {
		if d, err := readDescriptor(a.pid, int(a.Folders[0])); err == nil && isOutput(d) {
			w.sums.overwritten[d.identity()] = true
			w.unsynced.add(d.target)
			w.warn(w.recorder.beforeReplacing(d.target))
		}
		return
	}
	path := a.resolve(0, a.Action == opening && a.Flags&(unix.O_EXCL|unix.O_NOFOLLOW) == 0)
	if path == "" {
		return
	}
	w.sweep()
	switch a.Action {
	case opening:
		w.warn(w.beforeOpening(a, path))
	case making:
		w.beforeUsing(path)
		w.warn(w.recorder.beforeMaking(path))
	case removing:
		delete(w.sums.known, path)
		if exists(path) && w.mayOverwrite(a.pid, path) {
			w.unsynced.add(path)
			w.leaving[path] = true
			w.warn(w.recorder.beforeReplacing(path))
		}
	case renaming:
		if to := a.resolve(1, false); to != "" && exists(path) && w.mayOverwrite(a.pid, path) && w.mayOverwrite(a.pid, to) {
			w.warn(w.beforeRenaming(a, path, to))
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (w *Watcher) beforeUsing(path string) {
	delete(w.leaving, path)
	w.unsynced.add(path)
}

func (w *Watcher) beforeOpening(a announcement, path string) error {
	info, err := os.Lstat(path)
	if err == nil && (!info.Mode().IsRegular() || a.Flags&unix.O_EXCL != 0) || err != nil && a.Flags&unix.O_CREAT == 0 {
		return nil
	}
	w.beforeUsing(path)
	if a.Flags&(unix.O_APPEND|unix.O_TRUNC) == unix.O_APPEND {
		_ = w.claims.claim(w.job, path) // two runs that append lose nothing
		if a.Flags&unix.O_EXCL != 0 {
			return w.recorder.beforeReplacing(path)
		}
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
	w.leaving[from] = true
	delete(w.leaving, to)
	w.unsynced.move(from, to)
	if a.Flags&unix.RENAME_EXCHANGE != 0 {
		w.unsynced.move(to, from)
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

// Knows reports whether the journal has any moment of a job.
func (w *Watcher) Knows(job string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.ContainsFunc(w.recorder.entries, func(e entry) bool { return e.kind == mark && e.other == job })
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
		for _, e := range j.entries[n:] {
			if e.isChange() {
				w.unsynced.add(e.path)
			}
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

// Begin marks the start of a job. If that is to be found even though the job
// changes no file, say that it must last. The journal must not have the moment yet.
func (w *Watcher) Begin(start Moment, mustLast bool) {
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
	w.unsynced.period++
	w.recorder.mark(now.Name, now.Job)
	if d := w.stdoutFile(); d != nil {
		_ = w.claims.claim(w.job, d.target)
		w.warn(w.recorder.beforeAppending(d.target))
	}
	for _, file := range open {
		if file.Kind != image.Output {
			continue
		}
		w.unsynced.add(file.Path)
		_ = w.claims.claim(w.job, file.Path) // in case it was opened unannounced
		if info, err := os.Stat(file.Path); err == nil && (w.sums.overwritten[identify(info)] || writesWithin(&file)) {
			w.warn(w.recorder.beforeReplacing(file.Path))
		}
	}
}

// Unmark takes back the last mark, which no checkpoint has come of.
func (w *Watcher) Unmark(last Moment) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.warn(w.recorder.unmark(last.Name))
}

// Keep drops all but what it takes to go back to these moments.
func (w *Watcher) Keep(moments ...Moment) {
	w.mu.Lock()
	defer w.mu.Unlock()
	from := len(w.recorder.entries)
	jobs := make(map[string]bool)
	for _, moment := range moments {
		if n := w.recorder.find(moment.Name); n >= 0 {
			from, jobs[moment.Job] = min(from, n), true
		}
	}
	w.recorder.earlier = period{}
	w.warn(w.recorder.trim(func(n int, e entry) bool { return n < from || e.kind == mark && !jobs[e.other] }))
}

// Clear removes the journal.
func (w *Watcher) Clear() { w.Keep() }
