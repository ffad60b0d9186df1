package randprog

import (
	"bytes"
	"flag"
	"fmt"
	"go/ast"
	"go/format"
	"go/importer"
	"go/parser"
	"go/token"
	gotypes "go/types"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/acc/acc/rewrite/acctest"
)

var (
	firstSeed = flag.Uint64("first", 0, "the first seed to test")
	seedCount = flag.Uint64("seeds", 24, "how many seeds to test")
)

func testSeeds() []uint64 {
	var seeds []uint64
	for i := range *seedCount {
		seeds = append(seeds, *firstSeed+i)
	}
	return seeds
}

func TestProgramsAreWellTyped(t *testing.T) {
	config := gotypes.Config{Importer: importer.Default()}
	for _, options := range []Options{{}, {UnspecifiedOrder: true}} {
		for _, seed := range testSeeds() {
			source, fset := options.Generate(seed), token.NewFileSet()
			file, err := parser.ParseFile(fset, "main.go", source, 0)
			if err == nil {
				_, err = config.Check("main", fset, []*ast.File{file}, nil)
			}
			if err != nil {
				t.Errorf("seed %d with %+v: %v", seed, options, err)
			}
		}
	}
}

func TestSeedDecidesTheProgram(t *testing.T) {
	source := Generate(1)
	if !bytes.Equal(source, Generate(1)) {
		t.Error("one seed gave two programs")
	}
	if bytes.Equal(source, bytes.ReplaceAll(Generate(2), []byte("seed2"), []byte("seed1"))) {
		t.Error("two seeds gave one program")
	}
	if again, err := format.Source(source); err != nil || !bytes.Equal(source, again) {
		t.Errorf("gofmt changes the program (error: %v)", err)
	}
}

func TestDefinedOrderSurvivesOptimisation(t *testing.T) {
	files := Options{}.Bundle(testSeeds())
	optimised, unoptimised := build(t, files), build(t, files, "-gcflags=-N -l")
	for _, seed := range testSeeds() {
		want := runTwice(t, optimised, seed)
		if got := run(t, unoptimised, seed); got != want {
			t.Errorf("seed %d prints something else without optimisation", seed)
		}
	}

	seed := *firstSeed
	alone := build(t, map[string][]byte{"go.mod": files["go.mod"], "main.go": Generate(seed)})
	if run(t, alone, seed) != run(t, optimised, seed) {
		t.Errorf("seed %d prints something else in a bundle", seed)
	}
}

func TestUnspecifiedOrderIsRepeatable(t *testing.T) {
	binary := build(t, Options{UnspecifiedOrder: true}.Bundle(testSeeds()))
	for _, seed := range testSeeds() {
		runTwice(t, binary, seed)
	}
}

func build(t *testing.T, files map[string][]byte, flags ...string) string {
	t.Helper()
	return acctest.Build(t, "go", write(t, files), flags...)
}

// write returns a new folder with the files in it.
func write(t *testing.T, files map[string][]byte) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func run(t *testing.T, binary string, seed uint64) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), binary, fmt.Sprint(seed)).CombinedOutput()
	if err != nil {
		t.Fatalf("seed %d: %v\n%s", seed, err, out)
	}
	return string(out)
}

var lastLine = regexp.MustCompile(`checksum \w+ after (\d+) operations\n$`)

// runTwice checks that a program repeats its output and does a fair amount of work.
func runTwice(t *testing.T, binary string, seed uint64) string {
	t.Helper()
	out := run(t, binary, seed)
	if run(t, binary, seed) != out {
		t.Errorf("seed %d prints something else the second time", seed)
	}
	match := lastLine.FindStringSubmatch(out)
	if match == nil {
		t.Fatalf("seed %d ends without a checksum:\n%s", seed, out)
	}
	if n, _ := strconv.Atoi(match[1]); n < 50_000 || n > 5_000_000 {
		t.Errorf("seed %d does %d operations, want 50,000 to 5,000,000", seed, n)
	}
	return out
}
