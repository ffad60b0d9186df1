// Package bench measures what accbuild and accrun cost, against plain Go.
//
// It drives the tools from outside, as a user does. Every suite runs in rounds
// that take each variant of a program in turn, so that a change in the
// machine's speed falls on all of them alike. Package results does the statistics.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/acc/acc/bench/results"
)

// DefaultDomain is the domain type that accbuild builds unless told otherwise.
const DefaultDomain = "cpu,mem,move"

// Domains are J-SEAL2's four domain types, its column for the program alone, and the default.
var Domains = []string{"none", "cpu,nostd", "cpu", "mem", "cpu,mem", DefaultDomain}

// Options say what to measure. With no suite and no package, that is the workloads.
type Options struct {
	Suites  []string
	Size    Size
	Sources string // a folder that replaces the suites' built-in sources

	Packages     []string // the user's own, as patterns for the go command
	Args         []string // for each of them
	IgnoreOutput bool     // compare only their exit statuses

	Only    []string // names of programs; empty means all
	Runs    int
	Timeout time.Duration // for each process

	// These apply where CPU time is compared.
	Domains    []string // lists for accbuild's -acc flag
	Cover      bool     // add go build -cover
	Wazero     bool     // add a build for wasip1, run by wazero
	Cachegrind bool     // add the plain build, run by cachegrind
	Hosted     bool     // add the default domain type under accrun, with limits
	Layouts    int      // how many code layouts the rounds rotate through

	Progress io.Writer // receives a line for each step
}

// A suite is a named set of programs and a way to measure them.
type suite struct {
	name    string
	measure func(*harness, context.Context, *results.Suite) error
	timed   bool // it compares CPU time
}

var (
	builtinSuites = []suite{
		{"workloads", (*harness).measureModule, true},
		{"kernels", (*harness).measureModule, true},
		{"stop", (*harness).measureStops, false},
		{"checkpoint", (*harness).measureCheckpoints, false},
		{"build", (*harness).measureBuilds, false},
	}
	packagesSuite = suite{"packages", (*harness).measurePackages, true}
)

// SuiteNames lists the values of Options.Suites.
func SuiteNames() []string {
	var names []string
	for _, s := range builtinSuites {
		names = append(names, s.name)
	}
	return names
}

func (o Options) suites() ([]suite, error) {
	var chosen []suite
	for _, name := range o.Suites {
		if !slices.Contains(SuiteNames(), name) {
			return nil, fmt.Errorf("no suite %q: choose from %s", name, strings.Join(SuiteNames(), ", "))
		}
	}
	for _, s := range builtinSuites {
		if slices.Contains(o.Suites, s.name) {
			chosen = append(chosen, s)
		}
	}
	if len(o.Packages) > 0 {
		chosen = append(chosen, packagesSuite)
	}
	if len(chosen) == 0 {
		return builtinSuites[:1], nil
	}
	return chosen, nil
}

// ComparesCPUTime reports whether the results will hold an overhead to check.
func (o Options) ComparesCPUTime() bool {
	suites, err := o.suites()
	return err != nil || slices.ContainsFunc(suites, func(s suite) bool { return s.timed })
}

func (o Options) validate() error {
	switch {
	case o.Runs < 1 || o.Layouts < 1:
		return errors.New("--runs and --layouts must be at least 1")
	case o.Runs%o.Layouts != 0:
		return fmt.Errorf("%d runs would weigh %d layouts unequally: make --runs a multiple of --layouts", o.Runs, o.Layouts)
	case o.Timeout <= 0:
		return errors.New("--timeout must be positive")
	case len(o.Args) > 0 && len(o.Packages) == 0:
		return errors.New("the arguments after -- are for your own packages: name one, or use --size for a suite")
	}
	return nil
}

// A harness is the state of one call to Run.
type harness struct {
	Options
	tools
	scratch string // a private folder, removed at the end
	wazero  string // the command, once it is built
}

// Run takes the measurements. A variant that prints the wrong output is not an
// error: the results record it. After an error, the results are nil or hold the
// suites that had finished.
func Run(ctx context.Context, o Options) (_ *results.Results, err error) {
	suites, err := o.suites()
	if err = errors.Join(err, o.validate()); err != nil {
		return nil, err
	}
	h := &harness{Options: o}
	if h.tools, err = findTools(); err != nil {
		return nil, err
	}
	if h.scratch, err = os.MkdirTemp("", "accbench-"); err != nil {
		return nil, err
	}
	defer removeAll(h.scratch, &err)

	r := &results.Results{Format: results.Format}
	if r.Machine, err = h.machine(ctx); err != nil {
		return nil, err
	}
	for _, s := range suites {
		measured := &results.Suite{Name: s.name}
		if err := s.measure(h, ctx, measured); err != nil {
			return r, fmt.Errorf("%s: %w", s.name, err)
		}
		r.Suites = append(r.Suites, measured)
	}
	return r, nil
}

func (h *harness) progress(format string, args ...any) {
	if h.Progress != nil {
		_, _ = fmt.Fprintf(h.Progress, format+"\n", args...) // losing a line is no reason to stop
	}
}

// inFolder calls use with an empty folder, which it then removes.
func (h *harness) inFolder(use func(dir string) error) (err error) {
	dir, err := os.MkdirTemp(h.scratch, "")
	if err != nil {
		return err
	}
	defer removeAll(dir, &err)
	return use(dir)
}

func removeAll(dir string, err *error) {
	*err = errors.Join(*err, os.RemoveAll(dir))
}

// selected applies Options.Only.
func (h *harness) selected(names []string) ([]string, error) {
	if len(h.Only) == 0 {
		return names, nil
	}
	kept := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(h.Only, name) })
	if len(kept) == 0 {
		return nil, fmt.Errorf("--only matches no program: choose from %s", strings.Join(names, ", "))
	}
	return kept, nil
}
