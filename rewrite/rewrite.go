// Package rewrite builds Go programs with accounting and save points.
//
// It does so by running the go command with accbuild as its -toolexec. The go
// command finds the packages and keeps its cache as ever; each time that it
// calls the compiler, accbuild rewrites the package first:
//
//	session.go   checks the toolchain, and builds what is linked into every program
//	compile.go   type-checks one package, has it rewritten, and compiles the result
//	link.go      adds acc's packages and its build settings
//
// The rewriting itself is in the packages below: analysis decides, passes edits,
// and typenames spells types. Nothing is written to the module or to the Go installation.
package rewrite

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/tools/go/packages"
)

// Run runs the go command. An *exec.ExitError means that it has said what went wrong.
func (v *Invocation) Run() error {
	if v.CPUs != nil {
		return v.buildForCPUs()
	}
	// Listing the packages takes as long as asking about the toolchain.
	listed := make(chan map[string][]string, 1)
	go func() { listed <- v.byProfile() }()
	t, err := v.findToolchain()
	if err != nil {
		return err
	}
	groups := <-listed
	if profile := t.flags.value("pgo"); profile != "" && profile != "auto" {
		if groups = nil; profile != "off" {
			groups = map[string][]string{absolute(t.dir, profile): nil}
		}
	}
	if len(groups) <= 1 {
		return v.runGo(t, slices.Concat(slices.Collect(maps.Keys(groups)), []string{""})[0], v.Packages)
	}
	// Each profile needs a runtime of its own.
	if v.Verb == "build" && t.flags.value("o") == "" {
		v.flags = append(v.flags, splitFlag([]string{"-o", os.DevNull}))
	}
	for _, profile := range slices.Sorted(maps.Keys(groups)) {
		err = errors.Join(err, v.runGo(t, profile, groups[profile]))
	}
	return err
}

// byProfile groups the packages by the default.pgo that each is built with, or "".
// Errors are left for the go command to report.
func (v *Invocation) byProfile() map[string][]string {
	flags := flagSet(v.flags)
	listed, _ := packages.Load(&packages.Config{
		Mode: packages.NeedName | packages.NeedFiles, Dir: flags.value("C"), BuildFlags: flags.words(named(loadFlags...)),
	}, v.Packages...)
	groups := map[string][]string{}
	for _, p := range listed {
		profile := filepath.Join(p.Dir, "default.pgo")
		if _, err := os.Stat(profile); err != nil || p.Name != "main" {
			profile = ""
		}
		groups[profile] = append(groups[profile], p.PkgPath)
	}
	return groups
}

func (v *Invocation) runGo(t *toolchain, profile string, patterns []string) error {
	s, err := t.prepare(v.Features, profile)
	if err != nil {
		return err
	}
	flags := flagSet(v.flags)
	// -C must come first.
	arguments := slices.Concat([]string{v.Verb}, flags.words(named("C")), []string{s.toolexecFlag()},
		flags.words(func(f goFlag) bool { return f.name != "C" && f.name != "toolexec" }), patterns, v.rest)
	command := exec.Command("go", arguments...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := command.Start(); err != nil {
		return err
	}
	defer relaySignals(command.Process)()
	return command.Wait()
}

// relaySignals leaves it to the go command to act on signals. Those from a terminal reach it by themselves.
func relaySignals(to *os.Process) (stop func()) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGQUIT, syscall.SIGTERM)
	go func() {
		for s := range signals {
			if s == syscall.SIGTERM {
				_ = to.Signal(s) // it may have ended
			}
		}
	}()
	return func() {
		signal.Stop(signals)
		close(signals)
	}
}

func absolute(dir, path string) string {
	if !filepath.IsAbs(path) {
		path, _ = filepath.Abs(filepath.Join(dir, path))
	}
	return path
}
