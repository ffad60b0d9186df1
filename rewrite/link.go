package rewrite

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/acc/acc/rewrite/analysis"
	"github.com/acc/acc/rewrite/gotool"
	"github.com/acc/acc/rtlib/control"
)

// link runs the linker with acc's packages, and records how the program was built.
func (s *session) link(command *gotool.Command) error {
	imports, err := gotool.ReadImportConfig(command.Value("importcfg"))
	if err != nil {
		return err
	}
	dir, err := workDir(command)
	if err != nil {
		return err
	}
	imports.Supply(s.Archives, slices.Collect(maps.Keys(s.Archives))...)
	if imports.Differs(s.Archives) {
		if err := s.recompileLinked(command, imports, dir); err != nil {
			return err
		}
	}
	imports.AddSetting(control.FeaturesSetting, s.Features.String())
	imports.AddSetting(control.VersionSetting, strconv.Itoa(control.Version))
	imports.AddSetting(control.CostModelSetting, strconv.Itoa(analysis.CostModel))
	imports.AddSetting(control.RuntimeSetting, strings.TrimPrefix(filepath.Base(s.LinkedDir), "linked-"))
	command.Set("importcfg", filepath.Join(dir, "importcfg"))
	if err := imports.Write(command.Value("importcfg")); err != nil {
		return err
	}
	return s.run(command.Tool, command.Arguments(), os.Stdout, os.Stderr)
}

// recompileLinked compiles acc's packages against the program's own build of
// the standard library. That differs from the usual one when a standard package
// is under test or coverage.
func (s *session) recompileLinked(link *gotool.Command, imports *gotool.ImportConfig, dir string) error {
	config := filepath.Join(dir, "linked.importcfg")
	for i, p := range s.Linked {
		if err := imports.WithoutBuildInfo().Write(config); err != nil {
			return err
		}
		archive := filepath.Join(dir, strconv.Itoa(i)+".a")
		arguments := []string{"-o", archive, "-p", p.Path, "-importcfg", config, "-pack"}
		if link.Value("buildmode") == "pie" {
			arguments = append(arguments, "-shared")
		}
		command, err := gotool.ParseCommand(filepath.Join(filepath.Dir(link.Tool), "compile"), append(arguments, p.Files...))
		if err == nil {
			err = s.compile(command)
		}
		if err != nil {
			return fmt.Errorf("compiling %s: %w", p.Path, err)
		}
		imports.Archives[p.Path] = archive
	}
	main := filepath.Join(dir, "main.a")
	err := gotool.Retarget(link.Files[0], main, s.Archives[agentPath], imports.Archives[agentPath])
	link.Files[0] = main
	return err
}
