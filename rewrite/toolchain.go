package rewrite

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/acc/acc/rtlib/goruntime/patch"
)

// A toolchain is the Go installation and the settings that a build will use.
type toolchain struct {
	dir   string
	env   map[string]string
	flags flagSet
}

// compileEnv are the variables on which compiled code depends.
var compileEnv = []string{"GOROOT", "GOVERSION", "GOCACHE", "GOCACHEPROG", "GOOS", "GOARCH", "GOAMD64", "GOARM64", "GOEXPERIMENT", "GOFIPS140", "CGO_ENABLED"}

func (v *Invocation) findToolchain() (*toolchain, error) {
	t := &toolchain{dir: flagSet(v.flags).value("C")}
	command := exec.Command("go", slices.Concat([]string{"env", "-json", "GOFLAGS"}, compileEnv)...)
	command.Dir, command.Stderr = t.dir, os.Stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	if err := json.Unmarshal(output, &t.env); err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	t.flags = v.flagsWith(t.env["GOFLAGS"])
	if !patch.Supports(t.env["GOVERSION"]) {
		return nil, fmt.Errorf("this build would use %s, and acc supports %s; install that, or select it with GOTOOLCHAIN", t.env["GOVERSION"], patch.Releases)
	}
	if !patch.SupportsPlatform(t.env["GOOS"], t.env["GOARCH"]) {
		return nil, fmt.Errorf("cannot build for %s/%s; acc supports %s", t.env["GOOS"], t.env["GOARCH"], patch.Platforms)
	}
	return t, t.flags.checkSupported()
}

// ownModuleEnv makes the go command use this toolchain outside the user's module, and ignore that module's settings.
func (t *toolchain) ownModuleEnv() []string {
	release, _, _ := strings.Cut(strings.ReplaceAll(t.env["GOVERSION"], "-", " "), " ")
	// An empty GOFLAGS would not override the one in go's own settings file.
	return append(os.Environ(), "GOFLAGS=-mod=mod", "GOWORK=off", "GO111MODULE=on", "GOTOOLCHAIN="+release)
}
