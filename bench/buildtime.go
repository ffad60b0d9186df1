package bench

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/acc/acc/bench/results"
)

// buildPrograms stand for the workloads unless Options.Only names others. A cold
// build is slow, and mostly the standard library's, so more would tell little.
var buildPrograms = []string{"markdown", "signal"}

// measureBuilds compares accbuild with go build, by the clock on the wall.
func (h *harness) measureBuilds(ctx context.Context, suite *results.Suite) error {
	programs, err := h.modulePrograms("workloads")
	if err != nil {
		return err
	}
	usual := slices.DeleteFunc(slices.Clone(programs), func(p program) bool { return !slices.Contains(buildPrograms, p.name) })
	if len(h.Only) == 0 && len(usual) > 0 {
		programs = usual
	}
	return h.measureEach(programs, func(p program, _ string) error {
		// Listing downloads the modules, which must not count as building.
		if _, err := h.succeed(ctx, p.goCommand("go", "list", "-deps", p.pkg)); err != nil {
			return err
		}
		for round := range h.Runs {
			for _, v := range []results.Variant{results.Plain, DefaultDomain} {
				h.progress("building %s (%s) with empty caches, round %d of %d", p.name, v, round+1, h.Runs)
				if err := h.inFolder(func(dir string) error { return h.timeBuild(ctx, suite, p, v, dir) }); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (h *harness) timeBuild(ctx context.Context, suite *results.Suite, p program, v results.Variant, dir string) error {
	binary := filepath.Join(dir, p.name)
	build := h.buildCommand(p, v, binary)
	build.env = append(build.env, "GOCACHE="+filepath.Join(dir, "go"), "GOCACHEPROG=", "XDG_CACHE_HOME="+filepath.Join(dir, "cache"))
	cold, err := h.succeed(ctx, build)
	if err != nil {
		return err
	}
	built, err := os.Stat(binary)
	if err != nil {
		return err
	}

	// The edit adds code, or the go command could skip the link.
	source := filepath.Join(p.module, p.pkg, "main.go")
	original, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if err := os.WriteFile(source, slices.Concat(original, []byte("\nfunc init() { println() }\n")), 0o666); err != nil {
		return err
	}
	again, err := h.succeed(ctx, build)
	if err != nil {
		return err
	}
	suite.Add(p.key(v, results.ColdBuild), cold.wall().Seconds())
	suite.Add(p.key(v, results.Rebuild), again.wall().Seconds())
	suite.Add(p.key(v, results.BinaryBytes), float64(built.Size()))
	return os.WriteFile(source, original, 0o666)
}
