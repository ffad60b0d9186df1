//go:build linux

package deputy_test

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/acc/acc/rewrite/acctest"
	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/files"
	"github.com/acc/acc/runner/program"
	"github.com/acc/acc/runner/remote"
	"github.com/acc/acc/runner/remote/remotetest"
)

// workshop holds the binaries that tests share.
var workshop string

func TestMain(m *testing.M) {
	acctest.WithTools(func() int {
		_, err := files.Withhold() // or a child's descriptors would depend on who ran the test
		if err != nil {
			panic(err)
		}
		if workshop, err = os.MkdirTemp("", "deputy"); err != nil {
			panic(err)
		}
		defer os.RemoveAll(workshop) //nolint:errcheck // the tests are over
		return m.Run()
	})
}

var hangLimit = flag.Duration("hang-limit", 5*time.Minute, "when to give up on one run of a program")

var building sync.Mutex

// build builds a program of testdata once, with "go" or "accbuild".
func build(t testing.TB, tool, name string) string {
	t.Helper()
	building.Lock()
	defer building.Unlock()
	binary := filepath.Join(workshop, tool+"-"+name)
	if _, err := os.Stat(binary); err != nil {
		must(t, os.Rename(acctest.Build(t, tool, filepath.Join("testdata", name)), binary))
	}
	return binary
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A play is one run of a program, which prints "? REQUEST" and waits when it wants something of the test.
// Its other hosts have another working directory, so a relative path works only at home.
type play struct {
	testing.TB
	program string // in testdata; "job" if empty
	args    []string
	// route is where each move takes the job, round and round: h is home, and a another host.
	// With no route the plain build runs.
	route string
	// restless moves the job all the time, and not just when it asks.
	restless bool
	// shared declares the working directory to be shared.
	shared bool
	// network joins the hosts, if loopback does not.
	network *network
	// on has the requests that only one test knows.
	on map[string]func(argument string)

	dir      string
	pid      int
	requests chan runner.Request
	over     chan struct{}
	moves    int
	away     bool
	refusals []string
}

type outcome struct{ stdout, stderr, end string }

type strictLog struct{ t testing.TB }

func (strictLog) Note(string)       {}
func (l strictLog) Error(err error) { l.t.Errorf("the runner says: %v", err) }

func (p *play) run() (o outcome) {
	p.Helper()
	if p.program == "" {
		p.program = "job"
	}
	p.dir, p.requests, p.over = p.TempDir(), make(chan runner.Request), make(chan struct{})
	stdin, answers, err := os.Pipe()
	must(p, err)
	printed, stdout, err := os.Pipe()
	must(p, err)
	stderr, err := os.Create(filepath.Join(p.TempDir(), "stderr"))
	must(p, err)
	defer func() { _, _, _, _ = stdin.Close(), answers.Close(), printed.Close(), stderr.Close() }()

	build(p, "accbuild", p.program)
	ctx, cancel := context.WithTimeout(p.Context(), *hangLimit)
	start := p.host
	if p.route == "" {
		start = p.direct
	}
	wait := start(ctx, map[int]*os.File{0: stdin, 1: stdout, 2: stderr})
	go func() {
		o.end = wait()
		_ = stdout.Close()
		close(p.over)
	}()
	defer func() { cancel(); <-p.over }()

	var mover sync.WaitGroup
	var roaming bool
	var output strings.Builder
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		if request, ok := strings.CutPrefix(lines.Text(), "? "); !ok {
			fmt.Fprintln(&output, lines.Text())
		} else {
			if !p.restless || p.route == "" {
				p.grant(request)
			} else if !roaming {
				roaming = true
				mover.Go(p.roam)
			}
			_, _ = answers.WriteString("\n") // the job may have ended
		}
	}
	<-p.over
	mover.Wait()
	text, err := os.ReadFile(stderr.Name())
	must(p, err)
	o.stdout, o.stderr = output.String(), string(text)
	return o
}

func (p *play) direct(ctx context.Context, files map[int]*os.File) (wait func() string) {
	command := exec.CommandContext(ctx, build(p, "go", p.program), p.args...)
	command.Dir, command.Stdin, command.Stdout, command.Stderr = p.dir, files[0], files[1], files[2]
	must(p, command.Start())
	p.pid = command.Process.Pid
	return func() string {
		_ = command.Wait() // the status says it
		status := command.ProcessState.Sys().(syscall.WaitStatus)
		if status.Signaled() {
			return fmt.Sprint("exit ", 128+int(status.Signal()))
		}
		return fmt.Sprint("exit ", status.ExitStatus())
	}
}

func (p *play) host(ctx context.Context, files map[int]*os.File) (wait func() string) {
	binary, err := program.Open(build(p, "accbuild", p.program))
	must(p, err)
	command := runner.Command{Binary: binary, Args: append([]string{"job"}, p.args...), Env: os.Environ(), Dir: p.dir}
	config := runner.Config{Files: files, Requests: p.requests, Log: strictLog{p}, Image: filepath.Join(p.TempDir(), "image")}
	return func() string {
		defer binary.Close()
		report := runner.Run(ctx, command, config)
		return fmt.Sprint("exit ", report.ExitCode)
	}
}

func (p *play) grant(request string) {
	verb, argument, _ := strings.Cut(request, " ")
	switch verb {
	case "move":
		p.move()
	case "save":
		p.control(func(c runner.Control) error { return c.Save() })
	case "signal":
		n, _ := strconv.Atoi(argument)
		p.control(func(c runner.Control) error { p.pid = c.Pid(); return nil })
		if p.pid <= 0 {
			p.Fatal("the job has ended before its signal")
		}
		must(p, syscall.Kill(p.pid, syscall.Signal(n)))
	default:
		p.on[verb](argument)
	}
}

func (p *play) roam() {
	for {
		p.move()
		select {
		case <-p.over:
			// The end of the job may have cut the last moves short.
			p.refusals = slices.DeleteFunc(p.refusals, func(why string) bool { return why == runner.ErrEnded.Error() })
			return
		case <-time.After(rand.N(60 * time.Millisecond)):
		}
	}
}

func (p *play) move() {
	if p.route == "" {
		return
	}
	var to *remote.Stay
	switch p.moves++; {
	case p.route[(p.moves-1)%len(p.route)] == 'h':
		if !p.away {
			return
		}
	case p.network != nil:
		to = p.network.admit()
	case p.shared:
		to = remotetest.Admit(p, remote.Cache(workshop), p.dir)
	default:
		to = remotetest.Admit(p, remote.Cache(workshop))
	}
	p.control(func(c runner.Control) (err error) {
		if p.network != nil {
			defer p.network.home.enter()()
		}
		if _, err = c.Move(to); err == nil {
			p.away = to != nil
		}
		return err
	})
}

func (p *play) control(act func(runner.Control) error) {
	if p.route == "" {
		return
	}
	result := make(chan error)
	select {
	case p.requests <- func(c runner.Control) { result <- act(c) }:
		if err := <-result; err != nil {
			p.refusals = append(p.refusals, err.Error())
		}
	case <-p.over:
	}
}

// matchesPlain runs a play on each route, and holds it against the plain build.
func matchesPlain(t *testing.T, p play, routes ...string) {
	t.Helper()
	plain := p
	plain.TB = t
	want := plain.run()
	if want.stdout == "" {
		t.Fatalf("the plain build printed nothing: %+v", want)
	}
	for _, route := range routes {
		t.Run(route, func(t *testing.T) {
			p := p
			p.TB, p.route = t, route
			if got := p.run(); got != want || len(p.refusals) > 0 {
				t.Errorf("refusals: %q\n%s\nstdout:\n%s\nstderr:\n%s\nwant %s\nstdout:\n%s\nstderr:\n%s",
					p.refusals, got.end, got.stdout, got.stderr, want.end, want.stdout, want.stderr)
			}
		})
	}
}
