package runner_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/program"
	"github.com/acc/acc/runner/store"
)

const imageFile = "job.image"

// A rig runs the fake program in a folder of its own.
type rig struct {
	*testing.T
	command runner.Command
	errors  []string
}

func newRig(t *testing.T) *rig {
	self := must(os.Executable())
	binary := must(program.Find(image.Program{
		Path:     self,
		SHA256:   must(program.Digest(bytes.NewReader(must(os.ReadFile(self))))),
		Features: []string{"cpu", "move"},
		Protocol: control.Version,
	}, self))
	t.Cleanup(binary.Close)
	t.Chdir(t.TempDir())
	return &rig{T: t, command: runner.Command{Binary: binary, Args: []string{"fake"}}}
}

type log struct{ errors *[]string }

func (log) Note(string)       {}
func (l log) Error(err error) { *l.errors = append(*l.errors, err.Error()) }

func (r *rig) config(stopAfter uint64) runner.Config {
	return runner.Config{Image: imageFile, StopAfter: stopAfter, Files: map[int]*os.File{2: os.Stderr}, Log: log{&r.errors}}
}

func (r *rig) run(stopAfter uint64) runner.Report {
	return runner.Run(r.Context(), r.command, r.config(stopAfter))
}

func (r *rig) restore(stopAfter uint64) runner.Report {
	return runner.Restore(r.Context(), imageFile, r.config(stopAfter))
}

func (r *rig) write(name, content string) { must(0, os.WriteFile(name, []byte(content), 0o600)) }
func (r *rig) read(name string) string    { return string(must(os.ReadFile(name))) }

// expect checks a run's exit code, the rows so far, and the one error line, if any.
func (r *rig) expect(report runner.Report, exitCode int, rows, complaint string) {
	r.Helper()
	if report.Status == runner.StatusError || report.Status == runner.StatusLimit {
		r.errors = append(r.errors, report.Message)
	}
	said := strings.Join(r.errors, "\n")
	if report.ExitCode != exitCode || r.read(rowsFile) != rows ||
		len(r.errors) != min(1, len(complaint)) || !strings.Contains(said, complaint) {
		r.Fatalf("exit %d, rows %q, errors %q; want %d, %q, %q", report.ExitCode, r.read(rowsFile), said, exitCode, rows, complaint)
	}
	r.errors = nil
}

func TestRefusedSaveKeepsTheImageAndTheProgram(t *testing.T) {
	for cue, reason := range map[string]string{cueRefuseStop: "main.spin: in C", cueRefuseSave: "main.handle: memory owned by C"} {
		t.Run(cue, func(t *testing.T) {
			r := newRig(t)
			r.expect(r.run(2), runner.ExitStopped, "123", "")
			r.write(cue, "")
			r.expect(r.restore(2), 0, allRows, reason)

			report := r.restore(0)
			r.expect(report, 0, allRows, "")
			if len(report.SetAside) != 1 || r.read(report.SetAside[0].To) != "456789" {
				t.Errorf("set aside %v", report.SetAside)
			}
			if litter := must(filepath.Glob(".*")); len(litter) > 0 {
				t.Errorf("left %v", litter)
			}
		})
	}
}

func TestExitThatCrossesAStopIsNoError(t *testing.T) {
	r := newRig(t)
	r.write(cueExitAtStop, "")
	r.expect(r.run(2), 7, "123", "")
}

func TestRestoreTriesAnotherProcess(t *testing.T) {
	r := newRig(t)
	r.expect(r.run(2), runner.ExitStopped, "123", "")
	r.write(cueRetry, "")
	r.expect(r.restore(0), 0, allRows, "")
	if cued(cueRetry) {
		t.Error("the program never asked for another process")
	}
}

func TestImageDamagedAtItsVeryEndChangesNoFile(t *testing.T) {
	r := newRig(t)
	r.expect(r.run(2), runner.ExitStopped, "123", "")
	whole := r.read(imageFile)
	r.expect(r.restore(0), 0, allRows, "")
	r.write(imageFile, whole[:len(whole)-1])
	r.expect(r.restore(0), runner.ExitError, allRows, "cut short")
}

func TestFuelStaysWithTheJob(t *testing.T) {
	r := newRig(t)
	config := r.config(1)
	config.Limits.Fuel = 4
	r.expect(runner.Run(t.Context(), r.command, config), runner.ExitStopped, "12", "")
	r.expect(r.restore(0), runner.ExitLimit, "12345", "saved: go on with")
	r.expect(r.restore(0), runner.ExitLimit, "12345", "larger --fuel")
	config.StopAfter, config.Limits.Fuel = 0, 100
	r.expect(runner.Restore(t.Context(), imageFile, config), 0, allRows, "")
}

func TestContinueRestoresOnlyAnUnfinishedRunOfTheCommand(t *testing.T) {
	r := newRig(t)
	proceed := func(stopAfter uint64) runner.Report {
		return runner.Continue(t.Context(), r.command, r.config(stopAfter))
	}
	r.expect(proceed(2), runner.ExitStopped, "123", "")
	r.expect(proceed(0), 0, allRows, "")
	r.expect(proceed(2), 0, allRows, "")
	r.command.Args = []string{"fake", "other"}
	r.expect(proceed(1), runner.ExitStopped, allRows+"12", "")
}

func TestDamageFallsBackOnTheCheckpointBefore(t *testing.T) {
	for how, damage := range map[string]func(whole string) string{
		"emptied":   func(string) string { return "" },
		"cut short": func(whole string) string { return whole[:len(whole)/2] },
		"state":     func(whole string) string { return whole[:500] + "damage" + whole[506:] },
		"header":    func(whole string) string { return "damage" + whole[6:] },
	} {
		t.Run(how, func(t *testing.T) {
			r := newRig(t)
			r.expect(r.run(2), runner.ExitStopped, "123", "")
			r.expect(r.restore(2), runner.ExitStopped, "123456", "")
			r.write(imageFile, damage(r.read(imageFile)))
			r.expect(runner.Continue(t.Context(), r.command, r.config(1)), runner.ExitStopped, "12345", "going on from the checkpoint before, number 1")
			r.expect(r.restore(0), 0, allRows, "")
		})
	}
}

func TestAFallBackRetiresTheNewestCheckpoint(t *testing.T) {
	r := newRig(t)
	r.expect(r.run(2), runner.ExitStopped, "123", "")
	r.expect(r.restore(2), runner.ExitStopped, "123456", "")
	whole := r.read(imageFile)
	r.write(imageFile, "damage"+whole[6:])
	r.write(cueExitAtStop, "")
	r.expect(r.restore(1), 7, "12345", "going on from the checkpoint before")
	if number := must(store.Peek(imageFile)).Manifest.Checkpoints; number != 1 || r.read(imageFile + ".damaged")[6:] != whole[6:] {
		t.Errorf("the image has checkpoint %d, or the damaged file was not kept", number)
	}
}
