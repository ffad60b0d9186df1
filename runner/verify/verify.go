// Package verify tells whether a program survives being moved, by moving it
// many times and comparing it with an unbroken run.
package verify

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/program"
	"github.com/acc/acc/runner/quantity"
)

// Options say how to verify.
type Options struct {
	// Moves is about how many times the program is moved.
	Moves uint64
	Exec  []string
	// Files are given to each run, except for the standard streams. Standard
	// input is given if it is a regular file, since nothing else can be read twice.
	Files map[int]*os.File
	// Note is told of each stage.
	Note func(line string)
}

// A Verdict is the answer, with lines that explain it.
type Verdict struct {
	Survives bool
	Lines    []string
}

// Program runs the command at least twice, in the current directory.
func Program(ctx context.Context, command runner.Command, options Options) (Verdict, error) {
	if err := command.Binary.Require(program.Need{Used: true, Flag: "verify", AnyOf: []string{"move"}}); err != nil {
		return Verdict{}, err
	}
	scratch, err := os.MkdirTemp("", "accrun-verify-")
	if err != nil {
		return Verdict{}, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	v := &verifier{Options: options, command: command, scratch: scratch}

	options.Note("running it unbroken")
	unbroken, err := v.run(ctx, "unbroken", 0)
	if err != nil {
		return Verdict{}, err
	}
	step := max(1, unbroken.report.Units/(options.Moves+1))
	options.Note(fmt.Sprintf("running it again, moving it every %v units", quantity.Count(step)))
	moved, err := v.run(ctx, "moved", step)
	if err != nil {
		return Verdict{}, err
	}
	return v.judge(ctx, unbroken, moved)
}

type verifier struct {
	Options
	command runner.Command
	scratch string
}

// A trial is the program's whole life, in one process or many.
type trial struct {
	stdout, stderr string // paths
	report         runner.Report
	moves          uint64
	refusals       []string
}

// Note and Error make a trial the log of its runs.
func (*trial) Note(string) {}

func (t *trial) Error(err error) {
	if !slices.Contains(t.refusals, err.Error()) {
		t.refusals = append(t.refusals, err.Error())
	}
}

// run moves the program every step units, or never if step is 0.
func (v *verifier) run(ctx context.Context, name string, step uint64) (*trial, error) {
	base := filepath.Join(v.scratch, name)
	t := &trial{stdout: base + ".out", stderr: base + ".err"}
	stdin, inErr := v.openStdin()
	stdout, outErr := os.Create(t.stdout)
	stderr, errErr := os.Create(t.stderr)
	defer func() { _ = errors.Join(stdin.Close(), stdout.Close(), stderr.Close()) }()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return nil, err
	}

	config := runner.Config{StopAfter: step, Exec: v.Exec, Files: maps.Clone(v.Files), Log: t}
	config.Files[0], config.Files[1], config.Files[2] = stdin, stdout, stderr
	if step != 0 {
		config.Image = base + ".image"
	}
	t.report = runner.Run(ctx, v.command, config)
	if t.report.Status == runner.StatusError {
		return nil, errors.New(t.report.Message)
	}
	for t.report.Status == runner.StatusStopped && ctx.Err() == nil {
		// A program that waits by spinning works harder for being moved, perhaps without end.
		if t.moves++; t.moves/2 >= v.Moves {
			config.StopAfter = 0
		}
		t.report = runner.Restore(ctx, config.Image, config)
	}
	return t, context.Cause(ctx)
}

func (v *verifier) openStdin() (*os.File, error) {
	if info, err := v.Files[0].Stat(); err != nil || !info.Mode().IsRegular() {
		return os.Open(os.DevNull)
	}
	offset, err := v.Files[0].Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(fmt.Sprint("/dev/fd/", v.Files[0].Fd()))
	if err == nil {
		_, err = file.Seek(offset, io.SeekStart)
	}
	return file, err
}

func (v *verifier) judge(ctx context.Context, unbroken, moved *trial) (Verdict, error) {
	after := fmt.Sprintf("after %d moves", moved.moves)
	if moved.report.Status == runner.StatusError {
		return failure(fmt.Sprintf("move %d failed", moved.moves), append([]string{moved.report.Message}, lastWords(moved)...)), nil
	}
	differences, err := compare(unbroken, moved)
	if err != nil {
		return Verdict{}, err
	}
	switch {
	case len(differences) > 0:
		v.Note("they differ: running it unbroken once more")
		again, err := v.run(ctx, "again", 0)
		if err != nil {
			return Verdict{}, err
		}
		if unsteady, err := compare(unbroken, again); err != nil || len(unsteady) > 0 {
			return failure("cannot tell: two unbroken runs differ from each other", slices.Concat(unsteady, moved.refusals)), err
		}
		return failure("it differs from an unbroken run "+after, slices.Concat(differences, moved.refusals)), nil
	case len(moved.refusals) > 0:
		return failure("a save was refused "+after, moved.refusals), nil
	case moved.moves == 0:
		return failure("cannot tell: it ended before it could be moved; give it more work", nil), nil
	}
	return Verdict{true, []string{fmt.Sprintf("ok: the same output and exit status (%d) %s", moved.report.ExitCode, after)}}, nil
}

func failure(headline string, details []string) Verdict {
	lines := []string{"FAIL: " + headline}
	for _, detail := range details {
		lines = append(lines, "  "+detail)
	}
	return Verdict{Lines: lines}
}
