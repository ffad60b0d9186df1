package files

import (
	"fmt"
	"hash/crc32"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func watch(t *testing.T, journal string) *Watcher {
	return must(Watch(journal, nil, func(err error) { t.Error(err) }))
}

// announce speaks for the test's own process.
func announce(w *Watcher, what action, flags int, paths ...string) {
	a := announcement{heading: heading{what, int32(flags), [2]int32{unix.AT_FDCWD, unix.AT_FDCWD}}, pid: os.Getpid()}
	copy(a.paths[:], paths)
	w.hear(a)
}

// change makes a random change, which may fail, or be announced and never made.
func change(w *Watcher, random *rand.Rand) {
	names := []string{"a", "b", "c", "a/x", "b/x", "b/y", "a/x/z"}
	path, other, made := names[random.IntN(len(names))], names[random.IntN(len(names))], random.IntN(10) > 0
	var call func() error
	switch op := random.IntN(7); op {
	case 0, 1, 2:
		flags := unix.O_WRONLY | unix.O_CREAT | []int{unix.O_APPEND, unix.O_TRUNC, 0}[op]
		announce(w, opening, flags, path)
		call = func() error {
			file, err := open(path, flags)
			if err == nil {
				_, err = fmt.Fprint(file, random.IntN(1000))
				closeAll(file)
			}
			return err
		}
	case 3:
		announce(w, making, 0, path)
		call = func() error { return os.Mkdir(path, 0o700) }
	case 4:
		announce(w, removing, 0, path)
		call = func() error { return os.Remove(path) }
	default:
		announce(w, renaming, 0, path, other)
		call = func() error { return unix.Rename(path, other) }
	}
	if made {
		_ = call()
	}
}

// tree describes the working directory. It first removes what has been set aside.
func tree() map[string]string {
	found := make(map[string]string)
	must(0, filepath.WalkDir(".", func(path string, entry os.DirEntry, err error) error {
		if strings.HasPrefix(entry.Name(), "set-aside.") {
			return os.Remove(path)
		}
		content, _ := os.ReadFile(path)
		found[path] = entry.Type().String() + string(content)
		return err
	}))
	return found
}

func TestRandomChangesAreUndone(t *testing.T) {
	for seed := range uint64(100) {
		t.Chdir(t.TempDir())
		journal, random := filepath.Join(t.TempDir(), "journal"), rand.New(rand.NewPCG(seed, 0))
		w := watch(t, journal)
		var trees []map[string]string
		for n := range 3 {
			trees = append(trees, tree())
			w.Mark(Moment{"job", fmt.Sprint(n)}, nil)
			for i := range 30 {
				change(w, random)
				switch failed := (Moment{"job", "failed"}); i % 10 {
				case 2:
					w.Mark(failed, nil)
				case 6:
					w.Unmark(failed)
				}
				if random.IntN(10) == 0 {
					w.forgetGone()
				}
			}
		}
		w.Close()
		for _, n := range []int{2, 1} {
			w = watch(t, journal)
			undone, err := w.Undo(Moment{"job", fmt.Sprint(n)}, func() error { return nil })
			if w.Close(); err != nil || len(undone.Lost) > 0 || !maps.Equal(tree(), trees[n]) {
				t.Fatalf("seed %d, back to mark %d: got %q, want %q; errors %v, %v", seed, n, tree(), trees[n], err, undone.Lost)
			}
		}
	}
}

func TestAnOutputThatOnlyGrowsIsReadOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	w := watch(t, "journal")
	defer w.Close()
	content := strings.Repeat("row\n", alwaysSummed)
	h := hold(t, create("data", content, unix.O_WRONLY|unix.O_APPEND))
	isSummedAs := func(content string) bool {
		snapshot := must(Capture(h, streams, nil))
		defer snapshot.Close()
		must(0, w.Sum(snapshot))
		return snapshot.Files[0].Checksum == crc32.Checksum([]byte(content), crc32.MakeTable(crc32.Castagnoli))
	}
	w.ReadAhead(h.Pid())
	must(0, os.WriteFile("data", []byte("ROW\n"+content[4:]+"more"), 0o600))
	expect(t, "only the end was read", isSummedAs(content+"more"), true)

	w.hear(announcement{heading: heading{Action: overwriting, Folders: [2]int32{3}}, pid: h.Pid()})
	expect(t, "after an announcement, all was read", isSummedAs("ROW\n"+content[4:]+"more"), true)
}

func FuzzJournal(f *testing.F) {
	f.Add(entry{wasKept, "/a \"b\"\n\xff", "copy", 1, -2, 0o644, 0xabc}.line() + "mark \"cut")
	f.Fuzz(func(t *testing.T, text string) {
		entries, err := parseEntries(text)
		if rest, ok := strings.CutPrefix(text, string(lines(entries))); err == nil && (!ok || strings.Contains(rest, "\n")) {
			t.Errorf("read %v", entries)
		}
	})
}
