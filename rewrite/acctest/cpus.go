package acctest

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// Emulator runs programs for the CPU that this machine does not have.
var Emulator = map[string]string{"amd64": "qemu-aarch64", "arm64": "qemu-x86_64"}[runtime.GOARCH]

// OtherCPU is the GOARCH that Emulator runs.
var OtherCPU = map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]

// NeedEmulator skips a test unless Emulator is installed.
func NeedEmulator(t testing.TB) {
	if _, err := exec.LookPath(Emulator); err != nil {
		t.Skipf("it needs %s", Emulator)
	}
}

// BuildBoth builds the main package in dir for this machine's CPU and for the other.
func BuildBoth(t testing.TB, dir string) (here, there Program) {
	t.Helper()
	stem := Build(t, "accbuild", dir, "-cpus=amd64,arm64")
	return Program{Binary: stem + "-" + runtime.GOARCH}, Program{Binary: stem + "-" + OtherCPU, Exec: Emulator}
}

// Travel starts the first program, and after each step of so many units goes on in the next, round and round.
// One that was stopped while it read its own stack is refused there, and takes another step where it is.
func Travel(t testing.TB, step func() uint64, builds ...Program) Outcome {
	t.Helper()
	var o Outcome
	dir, image := t.TempDir(), filepath.Join(t.TempDir(), "image")
	leg := func(p Program, o *Outcome, verb []string, operands ...string) (stopped bool) {
		return p.accrun(t, dir, o, append(verb, "--image", image, "--stop-after", strconv.FormatUint(max(step(), 1), 10)), operands)
	}
	for stopped := leg(builds[0], &o, []string{"run"}, builds[0].command()...); stopped; {
		next, moved := builds[(o.Moves+1)%len(builds)], o
		moved.Moves++
		if stopped = leg(next, &moved, []string{"restore", "--binary", next.Binary}, image); strings.Contains(moved.Stderr, "a runtime.Frames is in use") {
			stopped = leg(builds[o.Moves%len(builds)], &o, []string{"restore"}, image)
		} else {
			o = moved
		}
	}
	o.How = fmt.Sprintf("after %d moves between CPUs", o.Moves)
	return o
}
