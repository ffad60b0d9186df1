package cmd_test

import (
	"flag"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/acc/acc/rewrite/acctest"
)

var (
	moves  = flag.Uint64("moves", 20, "about how often to move each program")
	graphs = flag.Int("graphs", 5, "how many random heaps to move")
)

func TestLanguage(t *testing.T)  { eachProgram(t, "testdata/language", survivesMoves) }
func TestProjects(t *testing.T)  { eachProgram(t, "testdata/projects", survivesMoves) }
func TestWorkloads(t *testing.T) { eachProgram(t, "bench/workloads", survivesMoves) }

// Without save points the passes take other paths.
func TestAccountingAlone(t *testing.T) {
	eachProgram(t, "testdata/language", func(t *testing.T, dir string) { behavesAsPlain(t, dir, "-acc=cpu") })
}

func eachProgram(t *testing.T, set string, test func(t *testing.T, dir string)) {
	for _, dir := range acctest.Folders(t, acctest.Path(set)) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Parallel()
			test(t, dir)
		})
	}
}

// behavesAsPlain builds a program, and returns it with the outcome of a run under accrun.
func behavesAsPlain(t *testing.T, dir string, flags ...string) (acctest.Program, acctest.Outcome) {
	plain := acctest.Program{Binary: acctest.Build(t, "go", dir)}.Run(t)
	program := acctest.Program{Binary: acctest.Build(t, "accbuild", dir, flags...)}
	program.Run(t).MustMatch(t, plain)
	hosted := program.Host(t)
	hosted.MustMatch(t, plain)
	if hosted.Units < 100_000 {
		t.Errorf("only %d units were charged", hosted.Units)
	}
	return program, hosted
}

func moveOften(t *testing.T, program acctest.Program, unbroken acctest.Outcome, fewest int) acctest.Outcome {
	moved := program.Move(t, acctest.Every(unbroken.Units / *moves))
	moved.MustMatch(t, unbroken)
	if moved.Moves < fewest {
		t.Errorf("it was moved %d times, want at least %d", moved.Moves, fewest)
	}
	return moved
}

func survivesMoves(t *testing.T, dir string) {
	name, fewest := filepath.Base(dir), int(*moves/2)
	if name == "cgo-callback" {
		fewest = 1 // all its work is beneath one call of C
	}
	program, unbroken := behavesAsPlain(t, dir)
	moved := moveOften(t, program, unbroken, fewest)

	// What sync.Pool keeps is a matter of chance, and fmt uses one.
	const poolShare = 10_000
	if drift := max(moved.Units, unbroken.Units) - min(moved.Units, unbroken.Units); !slices.Contains(unsteady, name) && drift > unbroken.Units/poolShare {
		t.Errorf("%d units %s, and %d unbroken", moved.Units, moved.How, unbroken.Units)
	}
}

// unsteady programs do more or less work by the order of a map, or by how their goroutines take turns.
var unsteady = strings.Fields(`channels-select context-timers library-state many-goroutines map-range-mutate stack-growth sync-containers sync-locks`)

func TestHeapGraphs(t *testing.T) {
	dir := acctest.Path("testdata/language/heap-graphs")
	plain, rewritten := acctest.Build(t, "go", dir), acctest.Build(t, "accbuild", dir)
	for seed := range *graphs {
		arguments := []string{strconv.Itoa(seed + 1)}
		t.Run(arguments[0], func(t *testing.T) {
			t.Parallel()
			program := acctest.Program{Binary: rewritten, Args: arguments}
			unbroken := program.Host(t)
			unbroken.MustMatch(t, acctest.Program{Binary: plain, Args: arguments}.Run(t))
			moveOften(t, program, unbroken, int(*moves/2))
		})
	}
}

// The reference translation has no save points, and pays for every trip of a loop as it comes.
func TestOptimisationsChargeAsTheReferenceDoes(t *testing.T) {
	for _, name := range []string{"assign-order", "eval-order", "goto-labels", "loop-variables", "range-func", "slice-aliases", "stack-pointers"} {
		units := func(features string) uint64 {
			binary := acctest.Build(t, "accbuild", acctest.Path("testdata/language", name), "-acc="+features)
			return acctest.Program{Binary: binary}.Host(t).Units
		}
		// Each makes one or two of fmt's printers, which sync.Pool may or may not keep.
		if tuned, reference := units("cpu,mem,move"), units("cpu,reference"); max(tuned, reference)-min(tuned, reference) > reference/100_000 {
			t.Errorf("%s: %d units, and %d in the reference", name, tuned, reference)
		}
	}
}
