// Package acctest is for tests that use accbuild and accrun as a user does:
// it builds the real tools, and runs programs with them from outside.
//
//	func TestMain(m *testing.M) { acctest.Main(m) }
//
//	func TestSomething(t *testing.T) {
//		program := acctest.Program{Binary: acctest.Build(t, "accbuild", "testdata/job")}
//		unbroken := program.Host(t)
//		program.Move(t, acctest.Every(unbroken.Units/20)).MustMatch(t, unbroken)
//	}
package acctest

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Main runs a package's tests with this tree's accbuild and accrun first on PATH.
func Main(m *testing.M) { WithTools(m.Run) }

// WithTools returns what run does while those tools are on PATH.
func WithTools(run func() int) int {
	dir, err := os.MkdirTemp("", "acctest")
	if err == nil {
		defer os.RemoveAll(dir) //nolint:errcheck // the tests are over
		err = install(dir)
	}
	if err != nil {
		panic(fmt.Errorf("building the tools: %w", err))
	}
	return run()
}

func install(dir string) error {
	build := exec.Command("go", "build", "-buildvcs=false", "-o", dir, "./cmd/accbuild", "./cmd/accrun", "./cmd/accrund")
	build.Dir, build.Stderr = Path(), os.Stderr
	if err := build.Run(); err != nil {
		return err
	}
	return os.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
}

// Path returns a path from the top of this module.
func Path(elements ...string) string {
	return filepath.Join(root(), filepath.Join(elements...))
}

var root = sync.OnceValue(func() string {
	file, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(fmt.Errorf("go env GOMOD: %w", err))
	}
	return filepath.Dir(strings.TrimSpace(string(file)))
})

// DependOnTree keeps go test from reusing a result once any source has changed.
// It sees only the files that a test opens, and not those that the tools are built from.
var DependOnTree = sync.OnceFunc(func() {
	_ = filepath.WalkDir(Path(), func(path string, entry fs.DirEntry, _ error) error { // the visitor never fails
		if entry.IsDir() && (path == Path("bin") || path == Path(".git")) {
			return fs.SkipDir
		}
		return nil
	})
})

// Build builds the main package in dir with a tool, "go" or "accbuild", and returns the binary.
// The flags in dir's file "flags", one a line, go before the given arguments.
func Build(t testing.TB, tool, dir string, more ...string) string {
	t.Helper()
	DependOnTree()
	binary := filepath.Join(t.TempDir(), "program")
	arguments := []string{"build", "-buildvcs=false", "-o", binary}
	own, _ := os.ReadFile(filepath.Join(dir, "flags")) // most have none
	for line := range strings.Lines(string(own)) {
		arguments = append(arguments, strings.TrimSpace(line))
	}
	build := exec.CommandContext(t.Context(), tool, append(arguments, more...)...)
	build.Dir = dir
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", build, err, output)
	}
	return binary
}

// Folders returns the folders in dir, of which there must be some.
func Folders(t testing.TB, dir string) (folders []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			folders = append(folders, filepath.Join(dir, entry.Name()))
		}
	}
	if len(folders) == 0 {
		t.Fatalf("no folders in %s (error: %v)", dir, err)
	}
	return folders
}
