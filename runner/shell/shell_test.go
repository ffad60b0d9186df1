package shell

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/acc/acc/runner/api"
)

// transcript runs a script, and returns the commands that it led to and its complaints.
func transcript(t *testing.T, script string) string {
	var events []string
	s := Shell{
		Client: api.Client{Dir: api.Dir(t.TempDir())}, Commands: []string{"logs", "move"}, Out: io.Discard,
		Accrun: func(_ context.Context, args ...string) error {
			events = append(events, fmt.Sprintf("%q", args))
			return nil
		},
		Complain: func(err error) { events = append(events, err.Error()) },
	}
	s.Script(t.Context(), strings.NewReader(script))
	return strings.Join(events, "; ")
}

func TestLines(t *testing.T) {
	for script, want := range map[string]string{
		"l":                            `["ls"]`,
		"sta ./sim@west -n 'a b'":      `["submit" "--host=west" "--" "./sim" "-n" "a b"]`,
		"start ./v@2/sim":              `["submit" "--host=" "--" "./v@2/sim"]`,
		"stop 1 2":                     `["cancel" "1" "2"]`,
		"su 1\r\nres 1\r\n":            `["suspend" "1"]; ["resume" "1"]`,
		"m 1 west\nf 1 east":           `["move" "1" "west"]; ["fork" "1" "east"]`,
		"n 1 --help":                   `["rename" "--" "1" "--help"]`,
		"w 1 a\nrea a b":               `["save" "--" "1" "a"]; ["submit" "--from=a"]; ["submit" "--from=b"]`,
		"logs -f 1":                    `["logs" "-f" "1"]`,
		"\n  # it's a comment\nq\nl":   ``,
		"ha\nl":                        `["shutdown"]`,
		"sto 1":                        `line 1: "sto" is ambiguous: it could be stop or stopall`,
		"h\nl":                         `line 1: "h" is ambiguous: it could be halt or help; ["ls"]`,
		"log 1":                        `line 1: "log" is no command: type help`,
		"stopall 1":                    `line 1: usage: stopall `,
		"run ./sim":                    `line 1: usage: run gc; to run a program, use start`,
		"name 1 'a":                    `line 1: Unterminated single-quoted string`,
		strings.Repeat("l", maxLine+1): `line 1: bufio.Scanner: token too long`,
	} {
		if got := transcript(t, script); got != want {
			t.Errorf("%.40q: got %s, want %s", script, got, want)
		}
	}
}
