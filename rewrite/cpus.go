package rewrite

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acc/acc/rtlib/goruntime/patch"
)

// parseCPUs reads the value of -cpus.
func parseCPUs(verb, list string) ([]string, error) {
	if verb != "build" {
		return nil, fmt.Errorf("-cpus is for building; to %s for another CPU, set GOARCH", verb)
	}
	cpus := strings.Split(list, ",")
	for _, cpu := range cpus {
		if !patch.SupportsPlatform("linux", cpu) {
			return nil, fmt.Errorf("-cpus=%s: %q is not a CPU that acc supports; give amd64,arm64", list, cpu)
		}
	}
	slices.Sort(cpus)
	return slices.Compact(cpus), nil
}

// buildForCPUs builds once for each CPU. Each program gets the name that it
// would have had, and then a hyphen and the CPU. None is written unless all build.
func (v *Invocation) buildForCPUs() error {
	flags := flagSet(v.flags)
	output := flags.value("o")
	if output == os.DevNull {
		return errors.New("-cpus needs a file or folder for -o")
	}
	folder, name := filepath.Split(output)
	if info, err := os.Stat(absolute(flags.value("C"), output)); output != "" && err == nil && info.IsDir() {
		folder, name = output, ""
	}
	folder = absolute(flags.value("C"), folder)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	drafts, err := os.MkdirTemp(folder, ".accbuild")
	if err != nil {
		return err
	}
	defer os.RemoveAll(drafts) //nolint:errcheck // a leftover is harmless
	for _, cpu := range v.CPUs {
		if err := v.buildFor(cpu, filepath.Join(drafts, cpu)+string(filepath.Separator)+name); err != nil {
			return err
		}
	}
	for _, cpu := range v.CPUs {
		built, err := os.ReadDir(filepath.Join(drafts, cpu))
		for _, program := range built {
			err = errors.Join(err, os.Rename(filepath.Join(drafts, cpu, program.Name()), filepath.Join(folder, program.Name()+"-"+cpu)))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// buildFor runs accbuild again, since the go command and all that it starts take the CPU from the environment.
func (v *Invocation) buildFor(cpu, output string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	flags := flagSet(v.flags).words(func(f goFlag) bool { return f.name != "o" })
	command := exec.Command(self, slices.Concat([]string{"build", "-acc=" + v.Features.String()}, flags, []string{"-o", output}, v.Packages)...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), "GOARCH="+cpu), os.Stdout, os.Stderr
	if err := command.Start(); err != nil {
		return err
	}
	defer relaySignals(command.Process)()
	return command.Wait()
}
