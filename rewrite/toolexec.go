package rewrite

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acc/acc/rewrite/gotool"
)

// ToolexecVerb is the first argument with which the go command calls accbuild back.
const ToolexecVerb = "toolexec"

// Toolexec stands in for a tool of the go command. Its arguments are the
// session's file, the tool, and the tool's arguments. An *exec.ExitError means
// that the tool has said what went wrong.
func Toolexec(arguments []string) error {
	if len(arguments) < 2 {
		return errors.New("toolexec is for the go command to call; see accbuild -help")
	}
	s, err := loadSession(arguments[0])
	if err != nil {
		return err
	}
	tool, arguments := arguments[1], arguments[2:]
	name := filepath.Base(tool)
	switch {
	case name != "compile" && name != "link":
		return s.run(tool, arguments, os.Stdout, os.Stderr)
	case slices.Equal(arguments, []string{"-V=full"}):
		var version strings.Builder
		if err := s.run(tool, arguments, &version, os.Stderr); err != nil {
			return err
		}
		_, err := fmt.Printf("%s acc:%s\n", strings.TrimSpace(version.String()), s.ID)
		return err
	}
	command, err := gotool.ParseCommand(tool, arguments)
	if err != nil {
		return err
	}
	if name == "link" {
		return s.link(command)
	}
	return s.compile(command)
}

func (s *session) run(tool string, arguments []string, stdout, stderr io.Writer) error {
	words := slices.Concat(s.Wrapper, []string{tool}, arguments)
	command := exec.Command(words[0], words[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, stdout, stderr
	return command.Run()
}

// workDir returns a new folder beside a tool's output, which the go command removes.
func workDir(command *gotool.Command) (string, error) {
	return os.MkdirTemp(filepath.Dir(command.Value("importcfg")), "acc")
}
