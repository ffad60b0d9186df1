package cmd_test

import (
	"bufio"
	"context"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/acc/acc/rewrite/acctest"
	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/program"
	"github.com/acc/acc/runner/remote"
	"github.com/acc/acc/runner/remote/remotetest"
)

type failingLog struct{ testing.TB }

func (failingLog) Note(string)       {}
func (l failingLog) Error(err error) { l.Errorf("the runner says: %v", err) }

// hostHere returns what it takes to run a program of testdata in this process, where a test can move it.
func hostHere(t *testing.T, name, dir string, stdout *os.File, args ...string) (runner.Command, runner.Config) {
	binary, err := program.Open(acctest.Build(t, "accbuild", acctest.Path("testdata", name)))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(binary.Close)
	return runner.Command{Binary: binary, Args: append([]string{name}, args...), Dir: dir}, runner.Config{
		Image: filepath.Join(t.TempDir(), "image"), Files: map[int]*os.File{1: stdout, 2: os.Stderr}, Log: failingLog{t},
	}
}

func TestAMoveBackSendsOnlyWhatChanged(t *testing.T) {
	const size = 32 << 20
	a := &array{TB: t, dir: t.TempDir()}
	printed, stdout, err := os.Pipe()
	a.check(err)
	defer printed.Close() //nolint:errcheck // it is only read
	command, config := hostHere(t, "array", a.dir, stdout, "4194304")
	requests, ended := make(chan runner.Request), make(chan runner.Report, 1)
	a.lines, config.Requests = bufio.NewReader(printed), requests
	go func() {
		ended <- runner.Run(t.Context(), command, config)
		_ = stdout.Close()
	}()
	a.await("ready")

	hosts := map[rune]remote.Cache{'a': remote.Cache(t.TempDir()), 'b': remote.Cache(t.TempDir())}
	seen := map[rune]bool{'h': true}
	for step, host := range "abahb" {
		var to *remote.Stay
		if host != 'h' {
			to = remotetest.Admit(t, hosts[host])
		}
		var passage runner.Passage
		moved := make(chan error)
		requests <- func(c runner.Control) {
			passage, err = c.Move(to)
			moved <- err
		}
		if a.check(<-moved); seen[host] != (passage.Bytes < size/10) {
			t.Errorf("move %d, to %c, sent %d bytes of %d", step+1, host, passage.Bytes, size)
		}
		seen[host] = true
		a.order("pages")
	}
	a.order("exit")
	if report := <-ended; report.ExitCode != 0 {
		t.Errorf("the run ended thus: %+v", report)
	}
}

func TestFilesChangedFromAfarAreTakenBack(t *testing.T) {
	unbroken, dir := t.TempDir(), t.TempDir()
	runUntilKilled(t, exec.Command(acctest.Build(t, "go", acctest.Path("testdata/crash"))), unbroken, os.O_APPEND, time.Hour)
	stdout, err := os.Create(filepath.Join(dir, "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer stdout.Close() //nolint:errcheck // the job does the writing
	command, config := hostHere(t, "crash", dir, stdout)

	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	departing := config
	departing.Depart = func(c runner.Control) {
		if _, err := c.Move(remotetest.Admit(t, remote.Cache(t.TempDir()))); err != nil {
			t.Error(err)
		}
	}
	go func() {
		for _, err := os.Stat(filepath.Join(dir, "part-1")); err != nil && ctx.Err() == nil; _, err = os.Stat(filepath.Join(dir, "part-1")) {
			time.Sleep(time.Millisecond)
		}
		kill()
	}()
	runner.Run(ctx, command, departing)
	if report := runner.Continue(t.Context(), command, config); report.ExitCode != 0 || len(report.SetAside) == 0 {
		t.Errorf("the second run ended thus: %+v", report)
	}
	if !maps.Equal(filesIn(t, dir), filesIn(t, unbroken)) {
		t.Error("the files differ from the plain build's")
	}
}
