package rtlib_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/acc/acc/rewrite/acctest"
	"github.com/acc/acc/rtlib"
)

// TestMain has the tests built again by accbuild, since they need an instrumented program.
func TestMain(m *testing.M) {
	if role := roles[os.Getenv(roleVariable)]; role != nil {
		role()
		return
	}
	if rtlib.Instrumented() == nil {
		m.Run()
		return
	}
	if _, err := rtlib.Go(context.Background(), "plain", nil, func(context.Context) {}); !errors.Is(err, rtlib.ErrNotInstrumented) {
		log.Fatalf("in a plain build, Go returned %v", err)
	}
	os.Exit(acctest.WithTools(func() int {
		flags := slices.DeleteFunc(os.Args[1:], func(flag string) bool { return strings.HasPrefix(flag, "-test.testlogfile") })
		test := exec.Command("accbuild", append([]string{"test", "-count=1", "."}, flags...)...)
		test.Stdout, test.Stderr = os.Stdout, os.Stderr
		if err := test.Run(); err != nil {
			fmt.Println("accbuild test:", err)
			return 1
		}
		return 0
	}))
}

// A test that needs another process starts this program again, with a role to play.
const roleVariable = "RTLIB_TEST_ROLE"

// play runs a command in dir, and returns its output and status.
func play(t *testing.T, role, dir string, command ...string) (string, int) {
	t.Helper()
	process := exec.Command(command[0], command[1:]...)
	process.Dir, process.Env, process.Stderr = dir, append(os.Environ(), roleVariable+"="+role), t.Output()
	output, err := process.Output()
	if process.ProcessState == nil {
		t.Fatal(err)
	}
	return string(output), process.ProcessState.ExitCode()
}
