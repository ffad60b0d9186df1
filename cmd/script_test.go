package cmd_test

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/acc/acc/rewrite/acctest"
)

func TestScripts(t *testing.T) { runScripts(t, "testdata/script") }

func runScripts(t *testing.T, dir string) {
	acctest.DependOnTree()
	// A script has no home folder, but shares the user's caches and way to modules.
	shared := []string{"GOCACHE", "GOMODCACHE", "GOPROXY", "GOSUMDB"}
	values, err := exec.Command("go", append([]string{"env"}, shared...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir:                 acctest.Path(dir),
		RequireExplicitExec: true,
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"status": status, "await": await, "moved": moved},
		Setup: func(env *testscript.Env) error {
			for i, value := range strings.Split(string(values), "\n")[:len(shared)] {
				env.Setenv(shared[i], value)
			}
			env.Setenv("GOFLAGS", "-buildvcs=false")
			env.Setenv("TESTDATA", acctest.Path("testdata"))
			return nil
		},
	})
}

// status is exec for a program that must end with one exit status: status N PROGRAM ARGS...
func status(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARGS...")
	}
	if got := exitCode(ts, args[1], args[2:]...); strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

func exitCode(ts *testscript.TestScript, program string, args ...string) int {
	err := ts.Exec(program, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

// await waits until a file exists, and matches if a pattern is given: await FILE [REGEXP]
func await(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 1 || len(args) > 2 {
		ts.Fatalf("usage: await FILE [REGEXP]")
	}
	pattern, err := regexp.Compile("(?m)" + strings.Join(args[1:], ""))
	ts.Check(err)
	const patience = 2 * time.Minute // only so that a failure ends
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		text, err := os.ReadFile(ts.MkAbs(args[0]))
		if err == nil && pattern.Match(text) {
			return
		}
		if time.Since(start) > patience {
			ts.Fatalf("%s holds %q (error: %v)", args[0], text, err)
		}
	}
}

// moved runs a program to its end, and moves it every so many units, which must happen at least
// once. It leaves the output of all the processes in stdout and stderr: moved UNITS STATUS [FLAGS] PROGRAM ARGS...
func moved(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 3 {
		ts.Fatalf("usage: moved UNITS STATUS [FLAGS] PROGRAM ARGS...")
	}
	const stopped = 75
	ts.Check(os.RemoveAll(ts.MkAbs("moved.image")))
	command := append([]string{"run", "--quiet", "--continue", "--image", "moved.image", "--stop-after", args[0]}, args[2:]...)
	var stdout, stderr string
	code, moves := stopped, -1
	for ; code == stopped; moves++ {
		code = exitCode(ts, "accrun", command...)
		stdout, stderr = stdout+ts.ReadFile("stdout"), stderr+ts.ReadFile("stderr")
	}
	if moves == 0 || strconv.Itoa(code) != args[1] || strings.Contains(stderr, "accrun: ") {
		ts.Fatalf("exit status %d after %d moves; want %s, some moves and no word from accrun", code, moves, args[1])
	}
	_, err := ts.Stdout().Write([]byte(stdout))
	ts.Check(err)
	_, err = ts.Stderr().Write([]byte(stderr))
	ts.Check(err)
}
