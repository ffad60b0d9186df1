package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/acc/acc/bench/results"
)

// tools are the paths of the commands under test.
type tools struct{ accbuild, accrun string }

func findTools() (t tools, err error) {
	if t.accbuild, err = findTool("accbuild"); err != nil {
		return t, err
	}
	t.accrun, err = findTool("accrun")
	return t, err
}

// findTool prefers the copy beside accbench, which was built together with it.
func findTool(name string) (string, error) {
	if self, err := os.Executable(); err == nil {
		if path, err := exec.LookPath(filepath.Join(filepath.Dir(self), name)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("%s is neither beside accbench nor on PATH: install the three commands together", name)
	}
	return path, nil
}

var cpuModel = regexp.MustCompile(`(?m)^model name\s*: (.+)$`)

func (h *harness) machine(ctx context.Context) (results.Machine, error) {
	version, err := h.succeed(ctx, command{args: []string{"go", "env", "GOVERSION"}})
	m := results.Machine{
		Go: strings.TrimSpace(string(version.stdout)), OS: runtime.GOOS, Arch: runtime.GOARCH,
		CPU: "unknown CPU", Cores: runtime.NumCPU(),
	}
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if model := cpuModel.FindSubmatch(info); model != nil {
		m.CPU = string(model[1])
	}
	return m, err
}
