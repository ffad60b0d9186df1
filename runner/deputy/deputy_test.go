//go:build linux

package deputy_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner"
)

var seeds = flag.Int("seeds", 2, "how many random sequences of calls TestShuffle tries")

func TestScenes(t *testing.T) {
	for _, scene := range []string{"files", "streams", "sockets", "children", "identity"} {
		t.Run(scene, func(t *testing.T) {
			matchesPlain(t, play{args: []string{scene}}, "a", "ha", "aah")
		})
	}
}

func TestMovesAtAnyMoment(t *testing.T) {
	for _, args := range [][]string{{"sockets"}, {"children"}, {"shuffle", "restless"}} {
		t.Run(args[0], func(t *testing.T) { matchesPlain(t, play{args: args, restless: true}, "aah") })
	}
}

func TestSignals(t *testing.T) { matchesPlain(t, play{args: []string{"signals"}}, "a", "ah", "ha") }

func TestC(t *testing.T) {
	if _, err := exec.LookPath("gcc"); err != nil {
		t.Skip("needs a C compiler")
	}
	matchesPlain(t, play{program: "cgo"}, "aah")
}

// Neither read-ahead, batching nor direct access may change what any call returns.
func TestShuffle(t *testing.T) {
	for seed := range *seeds {
		for _, shared := range []bool{false, true} {
			t.Run(fmt.Sprintf("seed=%d,shared=%t", seed, shared), func(t *testing.T) {
				matchesPlain(t, play{args: []string{"shuffle", fmt.Sprint(seed)}, shared: shared}, "aaah")
			})
		}
	}
}

func TestReadAheadSeesAChange(t *testing.T) {
	overwrite := func(path string) { must(t, os.WriteFile(path, bytes.Repeat([]byte("n"), 1<<20), 0o666)) }
	matchesPlain(t, play{args: []string{"fresh"}, on: map[string]func(string){"overwrite": overwrite}}, "a")
}

func TestSharedFileIsOpenedDirectly(t *testing.T) {
	for _, shared := range []bool{false, true} {
		p, openHere := &play{TB: t, args: []string{"writer"}, route: "a", shared: shared}, false
		p.on = map[string]func(string){"look": func(path string) {
			links, _ := filepath.Glob("/proc/self/fd/*") // the relay is in this process
			openHere = slices.ContainsFunc(links, func(link string) bool { target, _ := os.Readlink(link); return target == path })
		}}
		if got := p.run(); got != (outcome{end: "exit 0"}) || openHere != shared {
			t.Errorf("shared: %t, open in the relay: %t, %+v", shared, openHere, got)
		}
	}
}

// The job's last act is a write that fails. Unless the credit has run out, it has been told that it succeeded.
func TestFailedWriteIsNeverSilent(t *testing.T) {
	p := &play{TB: t, args: []string{"writer"}, route: "a"}
	p.on = map[string]func(string){"look": func(string) {
		p.control(func(c runner.Control) error {
			return unix.Prlimit(c.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 4096, Max: 4096}, nil)
		})
	}}
	got := p.run()
	ended := got.end == "exit 125" && strings.Contains(got.stderr, "/output has failed after the program went on: file too large")
	if told := got.end == "exit 2" && strings.HasPrefix(got.stderr, "panic: write output: file too large"); !ended && !told {
		t.Errorf("%+v", got)
	}
}

func TestLastWordsReachHome(t *testing.T) {
	for _, shared := range []bool{false, true} {
		p := &play{TB: t, args: []string{"log"}, route: "a", shared: shared}
		got := p.run()
		if got.end != "exit 2" || !strings.HasPrefix(got.stderr, "panic: assignment to entry in nil map") || !strings.Contains(got.stderr, "main.main()") || p.refusals != nil {
			t.Errorf("%+v, refusals %q", got, p.refusals)
		}
		var want strings.Builder
		for i := range 20_000 {
			fmt.Fprintln(&want, i)
		}
		if log, _ := os.ReadFile(filepath.Join(p.dir, "log")); string(log) != want.String() {
			t.Errorf("shared=%t: the log has %d bytes, and differs from the %d that were written", shared, len(log), want.Len())
		}
	}
}

func TestServerUnderLoad(t *testing.T) {
	p := &play{TB: t, args: []string{"server"}, route: "aaha"}
	var answers sync.Map
	var count atomic.Int64
	p.on = map[string]func(string){"load": func(address string) {
		var enough atomic.Bool
		var clients sync.WaitGroup
		for i := range 8 {
			client := &http.Client{Transport: &http.Transport{DisableKeepAlives: i%2 == 0}}
			clients.Go(func() {
				defer client.CloseIdleConnections()
				for body := strings.Repeat("x", 1<<(2*i)); !enough.Load(); count.Add(1) {
					number, echo, err := post(client, address, body)
					if _, again := answers.LoadOrStore(number, true); err != nil || again || echo != body {
						t.Errorf("answer %s, seen before: %t, with %d bytes of %d: %v", number, again, len(echo), len(body), err)
						return
					}
				}
			})
		}
		for range 12 {
			for before := count.Load(); count.Load() < before+40 && !t.Failed(); {
				time.Sleep(time.Millisecond)
			}
			p.move()
		}
		enough.Store(true)
		clients.Wait()
	}}
	if got := p.run(); got != (outcome{fmt.Sprintln(count.Load()), "", "exit 0"}) || p.refusals != nil {
		t.Errorf("after %d requests: %+v, refusals %q", count.Load(), got, p.refusals)
	}
}

func post(client *http.Client, address, body string) (number, echo string, err error) {
	response, err := client.Post("http://"+address, "text/plain", strings.NewReader(body))
	if err != nil {
		return "", "", err
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	number, echo, _ = strings.Cut(string(text), " ")
	return number, echo, err
}

func TestRefusedCalls(t *testing.T) {
	got := (&play{TB: t, args: []string{"refused"}, route: "a"}).run()
	if want := "no such device\nno such device\nfunction not implemented\nfunction not implemented\n4096\n"; got.stdout != want {
		t.Errorf("stdout is %q, want %q", got.stdout, want)
	}
	notes := strings.Split(got.stderr, "accrun: ")
	if len(notes) != 4 || !strings.HasPrefix(notes[1], "a shared or very large mapping of a file does not work away from home") ||
		!strings.HasPrefix(notes[2], "exec does not") || !strings.HasPrefix(notes[3], "system call ") {
		t.Errorf("want one note for each kind of call, got:\n%s", got.stderr)
	}
}

// A child that was started away survives the way home, and then keeps the job there.
func TestChildWithParentDeathSignal(t *testing.T) {
	p := &play{TB: t, args: []string{"tied"}, route: "ah"}
	if got := p.run(); got.stdout != "<nil>\n" || len(p.refusals) != 1 || !strings.Contains(p.refusals[0], "Pdeathsig") {
		t.Errorf("%+v, refusals %q", got, p.refusals)
	}
}

func TestFailedWayHomeLeavesTheJobAway(t *testing.T) {
	p := &play{TB: t, args: []string{"unwelcome"}, route: "ahhh"}
	got := p.run()
	if want := (outcome{"first second\n\"0\\n1\\n2\\n3\\n\"\n", "", "exit 0"}); got != want || p.away {
		t.Errorf("got %q, want %q; still away: %t", got, want, p.away)
	}
	if len(p.refusals) != 2 || !strings.Contains(p.refusals[0], "a file mapped into memory") || !strings.Contains(p.refusals[1], "permission denied") {
		t.Errorf("refusals %q", p.refusals)
	}
}

func TestCheckNamesWhatCannotLeave(t *testing.T) {
	p := &play{TB: t, args: []string{"signalfd"}, route: "ha"}
	if got := p.run(); got.stdout != "<nil>\n" || len(p.refusals) != 1 || !strings.Contains(p.refusals[0], ": a signalfd, which works only") {
		t.Errorf("%+v, refusals %q", got, p.refusals)
	}
}

// It must not pass for a lost host, after which the job would go on from a checkpoint.
func TestJobKillsItself(t *testing.T) {
	if got := (&play{TB: t, args: []string{"killed"}, route: "a"}).run(); got != (outcome{end: "exit 137"}) {
		t.Errorf("%+v", got)
	}
}
