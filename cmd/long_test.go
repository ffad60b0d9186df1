package cmd_test

import (
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/acc/acc/rewrite/acctest"
)

// Each mode compiles the standard library anew.
func TestBuildModes(t *testing.T) {
	skipUnlessLong(t)
	t.Run("scripts", func(t *testing.T) { runScripts(t, "testdata/script/modes") })
	for name, flags := range map[string][]string{
		"pie":         {"-buildmode=pie"},
		"race":        {"-race"},
		"unoptimised": {"-gcflags=all=-N -l"},
	} {
		t.Run(name, func(t *testing.T) { moveSample(t, "", flags...) })
	}
	t.Run("arm64", func(t *testing.T) {
		if _, err := exec.LookPath("qemu-aarch64"); err != nil || runtime.GOARCH == "arm64" {
			t.Skip("it needs another CPU, and qemu-aarch64")
		}
		t.Setenv("GOARCH", "arm64")
		moveSample(t, "qemu-aarch64")
	})
}

// frameShapes are the programs that depend most on how frames and types are laid out.
var frameShapes = strings.Fields(`channels-select defer-results generics interface-identity iter-pull
	map-range-mutate odd-statements panic-goexit range-func reflect-calls stack-pointers`)

func moveSample(t *testing.T, emulator string, flags ...string) {
	for _, name := range frameShapes {
		t.Run(name, func(t *testing.T) {
			dir := acctest.Path("testdata/language", name)
			plain := acctest.Program{Binary: acctest.Build(t, "go", dir, flags...), Exec: emulator}.Run(t)
			program := acctest.Program{Binary: acctest.Build(t, "accbuild", dir, flags...), Exec: emulator}
			unbroken := program.Host(t)
			unbroken.MustMatch(t, plain)
			moveOften(t, program, unbroken, int(*moves/2))
		})
	}
}

func TestLibraries(t *testing.T) {
	skipUnlessLong(t)
	eachProgram(t, "testdata/libraries", func(t *testing.T, dir string) {
		program, _ := behavesAsPlain(t, dir)
		mustRun(t, "accrun", "verify", "--quiet", program.Binary)
	})
}
