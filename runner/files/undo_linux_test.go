package files

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

var first = Moment{"job", "first"}

// marked returns a watcher that has the first mark, in an empty working directory.
func marked(t *testing.T) *Watcher {
	t.Chdir(must(filepath.EvalSymlinks(t.TempDir())))
	w := watch(t, filepath.Join(t.TempDir(), "journal"))
	t.Cleanup(w.Close)
	w.Mark(first, nil)
	return w
}

func undo(w *Watcher) (Undone, error) { return w.Undo(first, func() error { return nil }) }

func write(w *Watcher, name, content string) {
	announce(w, opening, unix.O_WRONLY|unix.O_CREAT|unix.O_TRUNC, name)
	must(0, os.WriteFile(name, []byte(content), 0o644))
}

func TestWhatLeavesItsFolderBecomesPrivate(t *testing.T) {
	w := marked(t)
	must(0, os.WriteFile("public", []byte("public"), 0o644))
	mode := must(os.Stat("public")).Mode()
	announce(w, making, 0, "private")
	must(0, os.Mkdir("private", 0o700))
	write(w, "private/secret", "secret")
	announce(w, making, 0, "private/link")
	must(0, os.Link("public", "private/link"))
	undone := must(undo(w))
	expect(t, "files set aside", len(undone.SetAside), 2)
	for _, aside := range undone.SetAside {
		expect(t, aside.To, must(os.Stat(aside.To)).Mode(), 0o600)
	}
	expect(t, "the mode under the other name", must(os.Stat("public")).Mode(), mode)
}

func TestWhatAnotherHasMadeIsSetAside(t *testing.T) {
	for kind, place := range map[fs.FileMode]func() error{
		0:                func() error { return os.WriteFile("name", nil, 0o600) },
		fs.ModeSymlink:   func() error { return os.Symlink("elsewhere", "name") },
		fs.ModeNamedPipe: func() error { return unix.Mkfifo("name", 0o600) },
	} {
		w := marked(t)
		announce(w, making, 0, "name")
		must(0, place())
		must(undo(w))
		expect(t, "set aside", must(os.Lstat("set-aside.name.1")).Mode().Type(), kind)
	}
}

func TestALogThatAnotherHasOpenIsCutInPlace(t *testing.T) {
	w := marked(t)
	const flags = unix.O_WRONLY | unix.O_CREAT | unix.O_APPEND
	announce(w, opening, flags, "shared")
	announce(w, opening, flags, "own")
	closeAll(create("own", "row", flags))
	theirs := create("shared", "row", flags)
	defer closeAll(theirs)
	must(undo(w))
	must(theirs.WriteString("later"))
	expect(t, "the shared log", string(must(os.ReadFile("shared"))), "later")
	expect(t, "its rows", string(must(os.ReadFile("set-aside.shared.1"))), "row")
	expect(t, "the job's own log exists", exists("own"), false)
}

func TestADamagedCopyIsNotPutBack(t *testing.T) {
	w := marked(t)
	must(0, os.WriteFile("state", []byte("old"), 0o600))
	write(w, "state", "new")
	must(0, os.WriteFile(w.recorder.copyPath(w.recorder.entries[1]), make([]byte, 3), 0o600))
	_, err := undo(w)
	expectError(t, err, "its copy is damaged")
	expect(t, "the file", string(must(os.ReadFile("state"))), "new")
}

func TestClosedFilesAreSyncedUntilAfterTheNextMark(t *testing.T) {
	w := marked(t)
	must(0, os.Mkdir("draft", 0o700))
	write(w, "draft/rows", "row")
	announce(w, renaming, 0, "draft", "final")
	must(0, os.Rename("draft", "final"))
	isOwed := func(name string) bool {
		_, ok := w.unsynced.paths[must(filepath.Abs(name))]
		return ok
	}
	must(0, w.SyncFiles())
	expect(t, "owed under its new name", isOwed("final/rows") && isOwed("final") && isOwed("."), true)
	w.Mark(Moment{"job", "second"}, nil)
	write(w, "later", "row")
	must(0, w.SyncFiles())
	expect(t, "owed after a mark and a sync", isOwed("final/rows"), false)
	expect(t, "a later file is owed", isOwed("later"), true)
}

func TestTemporaryNamesAndFailedSavesLeaveLittle(t *testing.T) {
	w := marked(t)
	must(0, os.WriteFile("state", []byte("old"), 0o600))
	for n := range 2 * mostClaims {
		name := fmt.Sprint("temporary", n)
		write(w, name, "new")
		announce(w, renaming, 0, name, "state")
		must(0, os.Rename(name, "state"))
	}
	for n := range 5 {
		failed := Moment{"job", fmt.Sprint(n)}
		w.Mark(failed, nil)
		write(w, "state", "during")
		w.Unmark(failed)
		write(w, "state", "after")
	}
	if held := max(len(w.recorder.entries), len(w.recorder.covered), len(w.claims.held), len(w.unsynced.paths)); held > 2*leastSwept {
		t.Errorf("%d names are remembered", held)
	}
	expect(t, "the log and the copies", len(must(os.ReadDir(w.recorder.dir))), 2)
	must(undo(w))
	expect(t, "the file", string(must(os.ReadFile("state"))), "old")
}

func TestAFullJournalSaysSo(t *testing.T) {
	w := marked(t)
	w.recorder.noted = mostNoted - 1
	for _, name := range []string{"a", "b", "c"} {
		write(w, name, "row")
	}
	expect(t, "entries", len(w.recorder.entries), 3)
	expectError(t, must(undo(w)).Lost[0], "were not noted")
}

func TestClaimsHoldPastTheirLimits(t *testing.T) {
	for pattern, most := range map[string]int{"%s/%d": mostClaims, "%s/%d/file": mostClaimFolders} {
		var ours, theirs claims
		dir, path := t.TempDir(), ""
		for n := range most + 2 {
			path = fmt.Sprintf(pattern, dir, n)
			must(0, os.MkdirAll(filepath.Dir(path), 0o700))
			must(0, ours.claim(dir, path))
		}
		expectError(t, theirs.claim(dir, path), "another run of this job")
		must(0, theirs.claim("another job", path))
		ours.release()
		must(0, theirs.claim(dir, path))
		theirs.release()
	}
}

func TestARunMayNotTakeAwayAnothersFile(t *testing.T) {
	for _, what := range []action{removing, renaming} {
		ours := marked(t)
		write(ours, "result", "row")
		path := must(filepath.Abs("result"))
		theirs := marked(t)
		theirs.hear(announcement{heading{Action: what}, hold(t).Pid(), [2]string{path, path + ".old"}})
		expectError(t, theirs.Conflict(), "another run of this job")
	}
}
