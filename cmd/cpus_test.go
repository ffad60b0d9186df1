package cmd_test

import (
	"flag"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/acc/acc/rewrite/acctest"
)

var (
	crossings = flag.Uint64("crossings", 4, "about how often to move each program to the other CPU or back")
	crossSeed = flag.Uint64("cross-seed", 1, "picks the moments of those moves")
)

// TestOtherCPUSample is the quick part. Like the rest, it compiles the standard library for the other CPU.
func TestOtherCPUSample(t *testing.T) {
	skipUnlessLong(t)
	acctest.NeedEmulator(t)
	t.Run("scripts", func(t *testing.T) {
		if runtime.GOARCH != "amd64" {
			t.Skip("they start on amd64")
		}
		runScripts(t, "testdata/script/cpus")
	})
	for _, dir := range []string{"cpus/libraries", "cpus/per-cpu-files", "language/forwarding", "language/generics", "language/reflect-calls", "language/static-literals"} {
		t.Run(dir, func(t *testing.T) {
			t.Parallel()
			crossesCPUs(t, acctest.Path("testdata", dir))
		})
	}
}

func TestOtherCPUCampaign(t *testing.T) {
	skipUnlessLong(t)
	acctest.NeedEmulator(t)
	for name, set := range map[string]string{"language": "testdata/language", "workloads": "bench/workloads", "libraries": "testdata/libraries"} {
		t.Run(name, func(t *testing.T) { eachProgram(t, set, func(t *testing.T, dir string) { crossesCPUs(t, dir) }) })
	}
	t.Run("pie", func(t *testing.T) {
		for _, dir := range []string{"language/forwarding", "language/static-literals"} {
			crossesCPUs(t, acctest.Path("testdata", dir), "-buildmode=pie")
		}
	})
}

// crossesCPUs moves a program to the other CPU and back, again and again. The flags are
// for this CPU's build alone: the other's PIE would need a loader that the emulator lacks.
func crossesCPUs(t *testing.T, dir string, flags ...string) {
	plain := acctest.Program{Binary: acctest.Build(t, "go", dir)}.Run(t)
	here, there := acctest.BuildBoth(t, dir)
	if len(flags) > 0 {
		here.Binary = acctest.Build(t, "accbuild", dir, flags...)
	}
	longest := here.Host(t).Units / *crossings
	random := rand.New(rand.NewPCG(*crossSeed, 0))
	moved := acctest.Travel(t, func() uint64 { return longest/2 + random.Uint64N(longest/2) }, here, there)
	moved.MustMatch(t, plain)
	if moved.Moves < 2 {
		t.Errorf("it was moved %d times, so not there and back", moved.Moves)
	}
}
