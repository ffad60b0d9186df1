package main

import (
	"errors"
	"os/exec"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/gotooltest"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/acc/acc/bench/results"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"accbench": main, "accbuild": fakeAccbuild, "accrun": fakeAccrun})
}

func TestScripts(t *testing.T) {
	params := testscript.Params{
		Dir:  "testdata",
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits},
	}
	if err := gotooltest.Setup(&params); err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, params)
}

// exits is exec for a command that must fail with one status: exits STATUS COMMAND...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

func TestTooSlowOutranksTooNoisy(t *testing.T) {
	if got := exitStatus(errors.Join(results.ErrTooNoisy, results.ErrTooSlow)); got != exitOverLimit {
		t.Errorf("exit status %d, want %d", got, exitOverLimit)
	}
}
