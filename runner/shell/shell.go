// Package shell is MOBA's command interpreter. Most of its verbs are other names
// for accrun's commands, and run those.
package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"golang.org/x/term"

	"github.com/acc/acc/runner/api"
)

// A Shell reads lines and acts on them.
type Shell struct {
	Client api.Client
	// Accrun runs the command with these arguments, which prints for itself.
	Accrun func(ctx context.Context, args ...string) error
	// Commands are those of accrun's that may also be typed, by their whole names.
	Commands []string
	Out      io.Writer
	// Complain is told of each line that fails.
	Complain func(error)
}

// errQuit ends a shell.
var errQuit = errors.New("quit")

// maxLine is the most bytes in a line.
const maxLine = 1 << 20

// Script runs every line, and reports whether all succeeded.
func (s *Shell) Script(ctx context.Context, in io.Reader) (succeeded bool) {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLine)
	number := 1
	for succeeded = true; lines.Scan(); number++ {
		if err := s.do(ctx, lines.Text()); errors.Is(err, errQuit) {
			return succeeded
		} else if err != nil {
			s.Complain(fmt.Errorf("line %d: %w", number, err))
			succeeded = false
		}
	}
	if err := lines.Err(); err != nil {
		s.Complain(fmt.Errorf("line %d: %w", number, err))
		return false
	}
	return succeeded
}

// Converse prompts at a terminal, with line editing and history. Ctrl-C ends only the command that runs.
func (s *Shell) Converse(ctx context.Context, in *os.File) error {
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, s.Out}, "accrun> ")
	terminal.AutoCompleteCallback = completeVerb
	_, _ = fmt.Fprintln(s.Out, `Type "help" for the commands. Any unambiguous prefix will do.`) // ReadLine reports any error
	for {
		line, err := readLine(terminal, int(in.Fd()))
		if errors.Is(err, io.EOF) {
			_, err = fmt.Fprintln(s.Out)
			return err
		} else if err != nil {
			return err
		}
		running, stop := signal.NotifyContext(ctx, os.Interrupt)
		if err = s.do(running, line); errors.Is(err, errQuit) {
			stop()
			return nil
		} else if err != nil {
			s.Complain(err)
		}
		stop()
	}
}

func readLine(terminal *term.Terminal, fd int) (string, error) {
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(fd, before) }()
	if columns, rows, err := term.GetSize(fd); err == nil && columns > 0 {
		_ = terminal.SetSize(columns, rows) // ReadLine reports any error
	}
	return terminal.ReadLine()
}

func completeVerb(line string, position int, key rune) (string, int, bool) {
	if key != '\t' || position != len(line) {
		return "", 0, false
	}
	v, err := lookUp(line)
	return v.name + " ", len(v.name) + 1, err == nil
}

func (s *Shell) do(ctx context.Context, line string) error {
	if strings.HasPrefix(strings.TrimSpace(line), "#") {
		return nil
	}
	words, err := shellquote.Split(line)
	if err != nil || len(words) == 0 {
		return err
	}
	if s.isCommand(words[0]) {
		return s.Accrun(ctx, words...)
	}
	v, err := lookUp(words[0])
	if err != nil {
		return err
	}
	if args := words[1:]; len(args) >= v.least && (len(args) <= v.most || v.most == many) {
		return v.run(ctx, s, args)
	}
	return fmt.Errorf("usage: %s %s", v.name, v.arguments)
}

// isCommand reports whether a word names a command of accrun's, and no verb.
func (s *Shell) isCommand(word string) bool {
	return slices.Contains(s.Commands, word) && !slices.ContainsFunc(verbs(), func(v verb) bool { return v.name == word })
}

// lookUp finds the verb with this name, or else the only one that starts so.
func lookUp(word string) (found verb, err error) {
	var names []string
	for _, v := range verbs() {
		if v.name == word {
			return v, nil
		} else if strings.HasPrefix(v.name, word) {
			found, names = v, append(names, v.name)
		}
	}
	switch len(names) {
	case 0:
		return verb{}, fmt.Errorf("%.40q is no command: type help", word)
	case 1:
		return found, nil
	}
	return verb{}, fmt.Errorf("%q is ambiguous: it could be %s", word, strings.Join(names, " or "))
}
