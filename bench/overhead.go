package bench

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/acc/acc/bench/results"
)

// generousLimits make accrun enforce limits that no benchmark reaches.
var generousLimits = []string{"--fuel", "1e18", "--mem", "1024G"}

// cachegrind only counts instructions, which is the least that it can do.
var cachegrind = []string{"valgrind", "--quiet", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null"}

// measureModule compares the CPU time of the programs in the suite's own module.
func (h *harness) measureModule(ctx context.Context, suite *results.Suite) error {
	programs, err := h.modulePrograms(suite.Name)
	if err != nil {
		return err
	}
	return h.measureOverhead(ctx, suite, programs)
}

// measurePackages compares the CPU time of the user's programs.
func (h *harness) measurePackages(ctx context.Context, suite *results.Suite) error {
	programs, err := h.userPrograms(ctx)
	if err != nil {
		return err
	}
	return h.measureOverhead(ctx, suite, programs)
}

func (h *harness) measureOverhead(ctx context.Context, suite *results.Suite, programs []program) error {
	suite.Args = programs[0].args
	return h.measureEach(programs, func(p program, dir string) error {
		c := comparison{harness: h, suite: suite, program: p}
		return c.measure(ctx, dir)
	})
}

// variants returns the columns of a comparison, starting with the plain build.
func (h *harness) variants() []results.Variant {
	variants := []results.Variant{results.Plain}
	for _, domain := range h.Domains {
		if v := results.Variant(domain); !slices.Contains(variants, v) {
			variants = append(variants, v)
		}
	}
	if h.Hosted {
		variants = append(variants, results.Hosted)
	}
	if h.Cover {
		variants = append(variants, results.Cover)
	}
	if h.Cachegrind {
		variants = append(variants, results.Cachegrind)
	}
	if h.Wazero {
		variants = append(variants, results.Wazero)
	}
	return variants
}

// A comparison times the variants of one program.
type comparison struct {
	*harness
	suite    *results.Suite
	program  program
	binaries map[results.Variant][]string // by layout
	want     outcome
}

func (c *comparison) measure(ctx context.Context, dir string) (err error) {
	if err := c.buildAll(ctx, dir); err != nil {
		return err
	}
	if c.want, err = c.reference(ctx, c.program, c.binaries[results.Plain][0]); err != nil {
		return err
	}
	variants := c.variants()
	for round := range c.Runs {
		c.progress("running %s, round %d of %d", c.program.name, round+1, c.Runs)
		// Each round starts one variant later, so that none always runs first.
		for i := range variants {
			v := variants[(round+i)%len(variants)]
			if err := c.inFolder(func(dir string) error { return c.time(ctx, v, round%c.Layouts, dir) }); err != nil {
				return err
			}
		}
	}
	for _, v := range variants {
		if err := c.inFolder(func(dir string) error { return c.count(ctx, v, dir) }); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) buildAll(ctx context.Context, dir string) error {
	c.binaries = map[results.Variant][]string{}
	for _, v := range c.variants() {
		for layout := range c.Layouts {
			var flags []string
			if c.Layouts > 1 {
				flags = []string{fmt.Sprintf("-ldflags=-randlayout=%d", layout+1)}
			}
			binary, err := c.build(ctx, c.program, v, dir, flags...)
			if err != nil {
				return err
			}
			c.binaries[v] = append(c.binaries[v], binary)
		}
	}
	return nil
}

func (c *comparison) time(ctx context.Context, v results.Variant, layout int, dir string) error {
	run := c.program.runCommand(c.binaries[v][layout], dir)
	if v == results.Hosted {
		run = c.underAccrun(run, dir, generousLimits...)
	}
	if v == results.Cachegrind {
		run.args = slices.Concat(cachegrind, run.args)
	}
	if v == results.Wazero {
		var err error
		if run, err = c.underWazero(ctx, run); err != nil {
			return err
		}
	}
	got, err := c.execute(ctx, run, nil)
	if err != nil {
		return err
	}
	if !c.program.agrees(c.suite, v, c.want, got) && v == results.Plain {
		return fmt.Errorf("two runs of the plain build differ: %s: make it repeatable, or use --ignore-output", c.program.difference(c.want, got))
	}
	c.suite.Add(c.program.key(v, results.CPUTime), got.cpu.Seconds())
	return nil
}

// count records what accrun charges a variant, in a run that is not timed.
func (c *comparison) count(ctx context.Context, v results.Variant, dir string) error {
	accounts := strings.Split(string(v), ",")
	cpu, mem := slices.Contains(accounts, "cpu"), slices.Contains(accounts, "mem")
	if !cpu && !mem {
		return nil
	}
	got, err := c.execute(ctx, c.underAccrun(c.program.runCommand(c.binaries[v][0], dir), dir, "--profile", profilePath(dir)), nil)
	if err != nil || !c.program.agrees(c.suite, v, c.want, got) {
		return err
	}
	charged, err := readReport(dir)
	if err != nil {
		return err
	}
	units, bytes, err := readProfile(dir)
	if err != nil {
		return err
	}
	if cpu {
		c.suite.AddCount(c.program.key(v, results.Units), charged.Units, units)
	}
	if mem {
		c.suite.AddCount(c.program.key(v, results.AllocBytes), charged.AllocBytes, bytes)
	}
	return nil
}
