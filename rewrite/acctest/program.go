package acctest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A Program is a binary with its arguments. Each run has an empty working directory of its own.
type Program struct {
	Binary string
	Args   []string
	// Env is added to the test's environment.
	Env []string
	// Exec is the emulator, if it needs one.
	Exec string
}

// An Outcome is what a program did in its whole life, in one process or many.
type Outcome struct {
	How            string
	Stdout, Stderr string
	ExitCode       int
	Units          uint64
	Moves          int
}

// Run starts the program directly.
func (p Program) Run(t testing.TB) Outcome {
	t.Helper()
	o := Outcome{How: "run directly"}
	p.execute(t, t.TempDir(), &o, slices.Concat(strings.Fields(p.Exec), []string{p.Binary}, p.Args))
	return o
}

// Host runs the program under accrun, with the given flags.
func (p Program) Host(t testing.TB, flags ...string) Outcome {
	t.Helper()
	o := Outcome{How: "under accrun"}
	p.accrun(t, t.TempDir(), &o, slices.Concat([]string{"run"}, flags), p.command())
	return o
}

// Every returns steps of one length, for Move.
func Every(units uint64) func() uint64 { return func() uint64 { return units } }

// Move runs the program, and moves it to a new process after each step of so many units.
func (p Program) Move(t testing.TB, step func() uint64) Outcome {
	t.Helper()
	const mostMoves = 10_000
	var o Outcome
	dir, image := t.TempDir(), filepath.Join(t.TempDir(), "image")
	verb, operands := "run", p.command()
	for p.accrun(t, dir, &o, []string{verb, "--image", image, "--stop-after", strconv.FormatUint(max(step(), 1), 10)}, operands) {
		if o.Moves++; o.Moves > mostMoves {
			t.Fatalf("still not finished after %d moves", mostMoves)
		}
		verb, operands = "restore", []string{image}
	}
	o.How = fmt.Sprintf("after %d moves", o.Moves)
	return o
}

func (p Program) command() []string { return append([]string{"--", p.Binary}, p.Args...) }

// accrun reports whether the program was saved and stopped.
func (p Program) accrun(t testing.TB, dir string, o *Outcome, verbAndFlags, operands []string) (stopped bool) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.json")
	p.execute(t, dir, o, slices.Concat([]string{"accrun"}, verbAndFlags, []string{"--quiet", "--report", path, "--exec", p.Exec}, operands))
	var report struct {
		Status string
		Units  uint64
	}
	text, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(text, &report)
	}
	if err != nil {
		t.Fatalf("accrun's report: %v\n%s", err, o.Stderr)
	}
	o.Units = report.Units
	return report.Status == "stopped"
}

// hangLimit only keeps one process that hangs from taking the other tests' results with it.
const hangLimit = 5 * time.Minute

func (p Program) execute(t testing.TB, dir string, o *Outcome, words []string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	defer cancel()
	var stdout, stderr strings.Builder
	command := exec.CommandContext(ctx, words[0], words[1:]...)
	command.Dir, command.Stdout, command.Stderr = dir, &stdout, &stderr
	command.Env = append(command.Environ(), p.Env...)
	if err := command.Run(); command.ProcessState == nil || ctx.Err() != nil {
		t.Fatalf("%v: %v\n%s", command, err, &stderr)
	}
	o.Stdout += stdout.String()
	o.Stderr += stderr.String()
	o.ExitCode = command.ProcessState.ExitCode()
}

// MustMatch ends the test unless o has the wanted output and exit status, and accrun had no complaint.
func (o Outcome) MustMatch(t testing.TB, want Outcome) {
	t.Helper()
	if o.ExitCode != want.ExitCode || strings.Contains(o.Stderr, "accrun: ") {
		t.Fatalf("%s: exit status %d, want %d and no word from accrun; stderr:\n%.3000s", o.How, o.ExitCode, want.ExitCode, o.Stderr)
	}
	got, wanted := strings.Split(o.Stdout+"\n(the end)", "\n"), strings.Split(want.Stdout+"\n(the end)", "\n")
	for i := range min(len(got), len(wanted)) {
		if got[i] != wanted[i] {
			t.Fatalf("%s: line %d of stdout is\n\t%s\nwant\n\t%s", o.How, i+1, got[i], wanted[i])
		}
	}
}
