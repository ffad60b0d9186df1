package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acc/acc/bench/results"
)

// A program is a main package, and how to run it.
type program struct {
	name   string
	pkg    string // as the go command takes it
	module string // the folder of a suite's module, or "" for the user's package
	args   []string

	outputVaries bool // so only the exit status is compared
}

// modulePrograms returns the programs of a suite's module: each folder with a main.go.
func (h *harness) modulePrograms(name string) ([]program, error) {
	module, err := h.unpack(name)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(module)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if _, err := os.Stat(filepath.Join(module, entry.Name(), "main.go")); err == nil {
			names = append(names, entry.Name())
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("%s has no folder with a main.go: check --sources", name)
	}
	names, err = h.selected(names)
	var programs []program
	for _, name := range names {
		programs = append(programs, program{name: name, pkg: "./" + name, module: module, args: []string{h.Size.String()}})
	}
	return programs, err
}

// userPrograms returns the main packages that Options.Packages match.
func (h *harness) userPrograms(ctx context.Context) ([]program, error) {
	list := []string{"go", "list", "-f", `{{if eq .Name "main"}}{{.ImportPath}}{{end}}`}
	listed, err := h.succeed(ctx, command{args: slices.Concat(list, h.Packages)})
	if err != nil {
		return nil, err
	}
	paths := strings.Fields(string(listed.stdout))
	if len(paths) == 0 {
		return nil, fmt.Errorf("no main package in %s: name a program", strings.Join(h.Packages, " "))
	}
	if slices.Contains(paths, "command-line-arguments") {
		return nil, fmt.Errorf("%s names files: name their folder instead", strings.Join(h.Packages, " "))
	}
	paths, err = h.selected(paths)
	var programs []program
	for _, path := range paths {
		programs = append(programs, program{name: path, pkg: path, args: h.Args, outputVaries: h.IgnoreOutput})
	}
	return programs, err
}

// goCommand returns a command that runs the Go toolchain on the program's sources.
func (p program) goCommand(args ...string) command {
	c := command{args: args, dir: p.module}
	if p.module != "" {
		c.env = []string{"GOWORK=off"} // a user's workspace does not list a suite's module
	}
	return c
}

// buildCommand returns the command that builds a variant of p as binary.
func (h *harness) buildCommand(p program, v results.Variant, binary string, flags ...string) command {
	tool := []string{h.accbuild, "-acc=" + string(v)}
	switch v {
	case results.Plain, results.Wazero, results.Cachegrind:
		tool = []string{"go", "build"}
	case results.Cover:
		tool = []string{"go", "build", "-cover", "-covermode=count"}
	case results.Hosted:
		tool = []string{h.accbuild, "-acc=" + DefaultDomain}
	}
	build := p.goCommand(slices.Concat(tool, flags, []string{"-o", binary, p.pkg})...)
	if v == results.Wazero {
		build.env = append(build.env, "GOOS=wasip1", "GOARCH=wasm")
	}
	return build
}

// build builds a variant of p beneath dir. Every variant gets the same file
// name, since a program may print it.
func (h *harness) build(ctx context.Context, p program, v results.Variant, dir string, flags ...string) (string, error) {
	h.progress("building %s (%s)", p.name, v)
	own, err := os.MkdirTemp(dir, "")
	if err != nil {
		return "", err
	}
	binary := filepath.Join(own, filepath.Base(p.name))
	_, err = h.succeed(ctx, h.buildCommand(p, v, binary, flags...))
	return binary, err
}

// runCommand returns the command that runs a build of p. A suite's program works
// in the empty folder dir. The user's stays where its arguments make sense.
func (p program) runCommand(binary, dir string) command {
	c := command{args: append([]string{binary}, p.args...), env: []string{"GOCOVERDIR=" + dir}}
	if p.module != "" {
		c.dir = dir
	}
	return c
}

func (p program) key(v results.Variant, m results.Metric) results.Key {
	return results.Key{Program: p.name, Variant: v, Metric: m}
}

// measureEach gives each program a folder for its binaries, and names it in errors.
func (h *harness) measureEach(programs []program, measure func(p program, dir string) error) error {
	for _, p := range programs {
		if err := h.inFolder(func(dir string) error { return measure(p, dir) }); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}

// buildBoth builds p plain and with the default domain type.
func (h *harness) buildBoth(ctx context.Context, p program, dir string) (plain, movable string, err error) {
	if plain, err = h.build(ctx, p, results.Plain, dir); err != nil {
		return "", "", err
	}
	movable, err = h.build(ctx, p, DefaultDomain, dir)
	return plain, movable, err
}
