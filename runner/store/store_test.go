package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/program"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// build returns a program whose file is already gone.
func build(t *testing.T, content string) *program.Binary {
	path := filepath.Join(t.TempDir(), "job")
	must(0, os.WriteFile(path, []byte(content), 0o700))
	info := image.Program{Path: path, SHA256: must(program.Digest(strings.NewReader(content))), Protocol: control.Version}
	binary := must(program.Find(info, path))
	t.Cleanup(binary.Close)
	must(0, os.Remove(path))
	return binary
}

func save(name string, binary *program.Binary) {
	s := must(Open(name))
	defer s.Close()
	manifest := image.Manifest{Args: []string{"job"}, Program: must(binary.Describe())}
	manifest.Program.Copy = s.CopyPath(manifest.Program)
	checkpoint := must(s.Begin())
	defer checkpoint.Close()
	must(0, errors.Join(s.Keep(binary), checkpoint.Commit(&manifest)))
}

func TestProgramsAreKeptWhileNeeded(t *testing.T) {
	t.Chdir(t.TempDir())
	expectCopies := func(when string, want int) {
		t.Helper()
		if got := must(filepath.Glob("*.accbin")); len(got) != want {
			t.Fatalf("%s: copies are %v, want %d", when, got, want)
		}
	}
	first, second := build(t, "first"), build(t, "second")
	save("a", first)
	save("b", first)
	expectCopies("two images of one program", 1)

	must(0, os.Rename("b", "renamed"))
	save("a", second)
	expectCopies("a renamed image needs the old program", 2)
	source := must(Read("renamed"))
	defer source.Close()
	must(source.Program()).Close()

	saving := must(Open("c"))
	must(0, errors.Join(saving.Keep(first), os.Remove("renamed")))
	save("a", second)
	expectCopies("another job is about to need it", 2)
	saving.Close()
	expectCopies("nothing needs it", 1)
}

func TestOneUserAtATimeByAnyName(t *testing.T) {
	t.Chdir(t.TempDir())
	must(0, os.Symlink("image", "link"))
	s := must(Open("image"))
	_, err := Open("link")
	for _, err := range []error{err, CheckIdle("link")} {
		if err == nil || !strings.Contains(err.Error(), "in use") {
			t.Errorf("got %v, want it to be in use", err)
		}
	}
	s.Close()
	save("link", build(t, "program"))
	if mode := must(os.Lstat("image")).Mode(); mode != 0o600 {
		t.Errorf("the image has mode %v", mode)
	}
}

func TestOtherFilesAreNotReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	must(0, os.WriteFile("results.csv", []byte("1,2\n"), 0o600))
	for _, name := range []string{"results.csv", ".", os.DevNull} {
		if _, err := Open(name); !errors.Is(err, image.ErrForeign) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestImportIsWholeOrNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	must(0, errors.Join(os.Mkdir("here", 0o700), os.Mkdir("there", 0o700)))
	save("here/image", build(t, "the program"))
	var stream bytes.Buffer
	must(0, Export("here/image", &stream))
	must(0, os.RemoveAll("here"))

	whole := stream.Bytes()
	for how, damaged := range map[string][]byte{
		"empty":       nil,
		"cut short":   whole[:bytes.Index(whole, []byte("the program"))+3],
		"bad image":   bytes.Replace(whole, []byte("Checkpoints"), []byte("Chickpoints"), 1),
		"bad program": bytes.Replace(whole, []byte("the program"), []byte("the pogrram"), 1),
	} {
		if err := Import(bytes.NewReader(damaged), "there/image"); err == nil || len(must(os.ReadDir("there"))) > 0 {
			t.Errorf("%s: error %v, and left %v", how, err, must(os.ReadDir("there")))
		}
	}
	must(0, Import(&stream, "there/image"))
	source := must(Read("there/image"))
	defer source.Close()
	must(source.Program()).Close()
}
