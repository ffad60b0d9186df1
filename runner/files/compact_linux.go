package files

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
)

// leastSwept is how many names a program must have given up before they are looked at.
const leastSwept = 256

// sweep forgets the names that the program has removed, or renamed away. It waits
// for enough of them to pay for rewriting the journal.
func (w *Watcher) sweep() {
	if len(w.leaving) >= leastSwept+len(w.recorder.entries)/4 {
		w.forgetGone()
	}
}

func (w *Watcher) forgetGone() {
	gone := w.leaving
	w.leaving = make(map[string]bool)
	for path := range gone {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			delete(w.unsynced.paths, path)
		} else {
			delete(gone, path)
		}
	}
	w.claims.drop(gone)
	w.warn(w.recorder.dropTemporary(gone))
}

// dropTemporary drops the entries of names that were made since the last mark, and are gone again.
func (r *recorder) dropTemporary(gone map[string]bool) error {
	needless := make(map[int]bool)
	for n, e := range slices.Backward(r.entries) {
		if e.kind == mark || len(gone) == 0 {
			break
		}
		if e.kind == wasMoved {
			maps.DeleteFunc(gone, func(path string, _ bool) bool { return isWithin(path, e.path) || isWithin(path, e.other) })
		} else if gone[e.path] && (e.kind == wasAbsent || e.kind == wasNoLog) {
			needless[n] = true
			delete(r.covered, e.path)
		}
		delete(gone, e.path)
	}
	if err := r.drop(func(n int, _ entry) bool { return needless[n] }); err != nil {
		return err
	}
	if !r.isFull() {
		r.noted -= len(needless)
	}
	return nil
}

func isWithin(path, top string) bool {
	rest, ok := strings.CutPrefix(path, top)
	return ok && (rest == "" || rest[0] == '/')
}

// unmark takes back the last mark, and the entries that only it made necessary.
func (r *recorder) unmark(name string) error {
	at, merged := r.find(name), r.earlier
	if at < 0 || merged.covered == nil {
		return nil
	}
	r.earlier = period{}
	needless, moved, wasFull := map[int]bool{at: true}, false, merged.isFull()
	for n, e := range r.entries[at+1:] {
		moved = moved || e.kind == wasMoved
		if had := merged.covered[e.path]; wasFull || !moved && (had == anything || had == appends && e.kind == wasShorter) {
			needless[at+1+n] = true
			continue
		}
		if merged.noted = min(merged.noted+1, mostNoted); e.kind == wasKept {
			merged.copied += e.size
		}
	}
	if r.isFull() {
		merged.noted = r.noted
	}
	if moved {
		clear(merged.covered)
	}
	for path, has := range r.covered {
		merged.covered[path] = max(merged.covered[path], has)
	}
	if err := r.drop(func(n int, _ entry) bool { return needless[n] }); err != nil {
		return err
	}
	r.period = merged
	return nil
}
