package randprog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/acc/acc/rewrite/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// Most of the time goes into building, and no debugger will look.
var noDebugInfo = []string{"-gcflags=-dwarf=false", "-ldflags=-s"}

// Bundles take turns at leaving the order of evaluation to the compiler.
func TestRewrittenProgramsSurviveMoves(t *testing.T) {
	const largestBundle = 20
	seeds, options := testSeeds(), Options{}
	for bundle := range slices.Chunk(seeds, min(largestBundle, (len(seeds)+1)/2)) {
		options.UnspecifiedOrder = !options.UnspecifiedOrder
		files := options.Bundle(bundle)
		t.Run(fmt.Sprintf("%d-%d,unspecified=%v", bundle[0], bundle[len(bundle)-1], options.UnspecifiedOrder), func(t *testing.T) {
			t.Parallel()
			dir := write(t, files)
			plain, rewritten := acctest.Build(t, "go", dir, noDebugInfo...), acctest.Build(t, "accbuild", dir, noDebugInfo...)
			for _, seed := range bundle {
				t.Run(fmt.Sprint(seed), func(t *testing.T) {
					reference := plain
					if slices.Contains(miscompiled, seed) {
						reference = acctest.Build(t, "go", dir, "-gcflags=-l")
					}
					compare(t, reference, rewritten, seed)
				})
			}
		})
	}
}

// miscompiled are the seeds for which Go's own compiler is wrong unless inlining is off.
// In "inlined(&(&T{}).field, &v).n, s = f()", Go 1.26.8 loses the store to v.
var miscompiled = []uint64{903}

func compare(t *testing.T, plain, rewritten string, seed uint64) {
	const moves = 6
	arguments := []string{fmt.Sprint(seed)}
	want := acctest.Program{Binary: plain, Args: arguments}.Run(t)
	program := acctest.Program{Binary: rewritten, Args: arguments}
	unbroken := program.Host(t)
	unbroken.MustMatch(t, want)

	random := rand.New(rand.NewPCG(seed, 0))
	moved := program.Move(t, func() uint64 { return random.Uint64N(2 * unbroken.Units / moves) })
	moved.MustMatch(t, want)
	if moved.Moves == 0 {
		t.Error("it was never moved")
	}
}
