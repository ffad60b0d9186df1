package joblist

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/queue"
)

// maxFile is the most bytes in a file of commands.
const maxFile = 16 << 20

// Commands reads a file that has a command on each line, but for blank lines
// and comments. The name is for errors.
func Commands(name string, r io.Reader) (commands []api.Command, err error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxFile+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	} else if len(data) > maxFile {
		return nil, fmt.Errorf("%s is longer than %d MiB: split it", name, maxFile>>20)
	}
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))) {
		number++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		place := fmt.Sprintf("%s:%d", name, number)
		args, err := split(line)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", place, err)
		} else if len(commands) == queue.MaxBatch {
			return nil, fmt.Errorf("%s: there are more than %d commands: split the file", place, queue.MaxBatch)
		}
		commands = append(commands, api.Command{Args: queue.Convert[queue.Text](args), Place: place})
	}
	if len(commands) == 0 {
		return nil, fmt.Errorf("%s holds no command", name)
	}
	return commands, nil
}

var builtins = strings.Fields(`. : alias cd command eval exec exit export read set source trap type ulimit umask unset wait`)

// split leaves the shell out where it can, so that the program is checked and
// copied at submission, and can be saved.
func split(line string) ([]string, error) {
	if strings.Contains(line, "\x00") {
		return nil, errors.New("this is not text: save the file as UTF-8")
	}
	words, err := shellquote.Split(line)
	switch {
	case errors.Is(err, shellquote.UnterminatedEscapeError):
		return nil, errors.New("the line ends in a backslash: put each command on one line")
	case strings.ContainsAny(line, "|&;<>()$`*?[]{}~#!"):
	case err != nil:
		return nil, errors.New("a quote is not closed: put each command on one line")
	case len(words) > 0 && !strings.Contains(words[0], "=") && !slices.Contains(builtins, words[0]):
		return words, nil
	}
	return []string{"/bin/sh", "-c", line}, nil
}
