package cmd_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/acc/acc/rewrite/acctest"
)

// These tests use the Go installation's own, in place.

var testedPackages = strings.Fields(`sort slices strings bytes fmt regexp encoding/json math/big compress/flate
	text/template go/parser sync context log/slog net/http`)

// isolated runs a command where loopback is the only network, whatever a test may try to reach.
var isolated = []string{"unshare", "--map-root-user", "--net", "sh", "-c", `ip link set lo up && exec "$@"`, "sh"}

func TestStandardLibrary(t *testing.T) {
	skipUnlessLong(t)
	t.Run("builds", func(t *testing.T) { mustRun(t, "accbuild", "std", "cmd/link") })
	for _, pkg := range testedPackages {
		t.Run(pkg, func(t *testing.T) {
			t.Parallel()
			command := []string{"accbuild", "test", "-short", "-vet=off", pkg}
			if pkg == "net/http" {
				command = slices.Concat(isolated, command)
			}
			mustRun(t, command...)
		})
	}
}

func mustRun(t *testing.T, words ...string) {
	acctest.DependOnTree()
	command := exec.CommandContext(t.Context(), words[0], words[1:]...)
	output, err := command.CombinedOutput()
	if t.Logf("%s", output); err != nil {
		t.Errorf("%v: %v", command, err)
	}
}

// docs/limits.md gives the cause of each.
var excludedPrograms = []string{"finprofiled.go", "heapsampling.go", "noinit.go"}

// TestGoTree moves the programs of Go's test folder that need only to be run.
func TestGoTree(t *testing.T) {
	skipUnlessLong(t)
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	top := filepath.Join(strings.TrimSpace(string(root)), "test")
	for _, folder := range []string{".", "ken", "chan", "interface", "typeparam", "abi"} {
		files, _ := filepath.Glob(filepath.Join(top, folder, "*.go"))
		if len(files) == 0 {
			t.Fatalf("this Go installation has no programs in test/%s", folder)
		}
		for _, file := range files {
			name := filepath.Join(folder, filepath.Base(file))
			if text, _ := os.ReadFile(file); bytes.HasPrefix(text, []byte("// run\n")) && !slices.Contains(excludedPrograms, name) {
				t.Run(name, func(t *testing.T) { moveGoTreeProgram(t, file) })
			}
		}
	}
}

func moveGoTreeProgram(t *testing.T, file string) {
	t.Parallel()
	plain := acctest.Program{Binary: acctest.Build(t, "go", filepath.Dir(file), file)}.Run(t)
	if plain.ExitCode != 0 {
		t.Skip("it needs the Go tree's own test driver")
	}
	program := acctest.Program{Binary: acctest.Build(t, "accbuild", filepath.Dir(file), file)}
	unbroken := program.Host(t)
	unbroken.MustMatch(t, plain)
	program.Move(t, acctest.Every(unbroken.Units / *moves)).MustMatch(t, plain)
}
