package cmd_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/acc/acc/rewrite/acctest"
	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/queue"
)

// A lab is a queue of a test's own, as one user sees it.
type lab struct {
	testing.TB
	queue  api.Dir
	home   string // where commands run
	accrun string
	user   *syscall.Credential
	// wrapper goes before each command.
	wrapper []string
	daemon  *exec.Cmd
}

func newLab(t testing.TB) *lab {
	acctest.DependOnTree()
	top, err := os.MkdirTemp("", "lab") //nolint:usetesting // other users must be able to enter it
	l := &lab{TB: t, queue: api.Dir(filepath.Join(top, "queue")), home: top, accrun: "accrun"}
	l.check(err)
	l.check(os.Chmod(top, 0o755))
	t.Cleanup(func() { l.check(os.RemoveAll(top)) })
	t.Cleanup(l.close)
	return l
}

// close leaves no process behind, however the test went.
func (l *lab) close() {
	l.try("shutdown")
	l.reboot()
}

func (l *lab) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) command(args ...string) *exec.Cmd { return l.program(l.accrun, args...) }

func (l *lab) program(name string, args ...string) *exec.Cmd {
	words := slices.Concat(l.wrapper, []string{name}, args)
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.SysProcAttr = l.home, &syscall.SysProcAttr{Credential: l.user}
	cmd.Env = append(cmd.Environ(), "ACCRUN_DIR="+string(l.queue))
	return cmd
}

func (l *lab) try(args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	cmd := l.command(args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); cmd.ProcessState == nil {
		return "", err.Error(), -1
	}
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// do runs an accrun command that must succeed, and returns its output.
func (l *lab) do(args ...string) string {
	l.Helper()
	stdout, stderr, status := l.try(args...)
	if status != 0 {
		l.Fatalf("accrun %q: exit status %d\n%s", args, status, stderr)
	}
	return stdout
}

// fails runs one that must end with this status, and say why.
func (l *lab) fails(status int, complaint string, args ...string) {
	l.Helper()
	if _, stderr, got := l.try(args...); got != status || !regexp.MustCompile(complaint).MatchString(stderr) {
		l.Fatalf("accrun %.200q: exit status %d and %q; want %d and %q", args, got, stderr, status, complaint)
	}
}

func (l *lab) submit(args ...string) (id string) {
	l.Helper()
	return strings.TrimSpace(l.do(append([]string{"submit"}, args...)...))
}

// block submits a job that runs until the file exists.
func (l *lab) block(file string) (id string) {
	l.Helper()
	return l.submit("sh", "-c", `echo waiting; until [ -e "$0" ]; do sleep 0.01; done; echo released`, file)
}

func (l *lab) jobs(ids ...string) (jobs []queue.View) {
	l.Helper()
	l.check(json.Unmarshal([]byte(l.do(append([]string{"ls", "--json"}, ids...)...)), &jobs))
	return jobs
}

// await polls until look returns something that matches.
func (l *lab) await(pattern string, look func() string) {
	l.Helper()
	const patience = time.Minute // only so that a failure ends
	wanted := regexp.MustCompile(pattern)
	for start := time.Now(); !wanted.MatchString(look()); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			l.Fatalf("still %.2000q, and not %q", look(), pattern)
		}
	}
}

// awaitJob waits for a job's "STATE: REASON" to match.
func (l *lab) awaitJob(id, pattern string) {
	l.Helper()
	l.await("^"+pattern, func() string {
		j := l.jobs(id)[0]
		return fmt.Sprint(j.State, ": ", j.Reason)
	})
}

func (l *lab) awaitLog(id, pattern string) {
	l.Helper()
	l.await(pattern, func() string { return l.do("logs", id) })
}

func (l *lab) path(name string) string { return filepath.Join(l.home, name) }

func (l *lab) write(name, content string) {
	l.Helper()
	syscall.ForkLock.RLock() // a child that held the file open would make it busy
	defer syscall.ForkLock.RUnlock()
	l.check(os.WriteFile(l.path(name), []byte(content), 0o755))
}

func (l *lab) read(name string) string {
	content, _ := os.ReadFile(l.path(name)) // one that is missing is empty
	return string(content)
}

func (l *lab) equal(what, got, want string) {
	l.Helper()
	if got != want {
		l.Fatalf("%s: got %.2000q, want %.2000q", what, got, want)
	}
}

// install copies a file into the home folder.
func (l *lab) install(from, name string) {
	l.Helper()
	content, err := os.ReadFile(from)
	l.check(err)
	l.write(name, string(content))
}

// installTool copies one of the tools into the home folder.
func (l *lab) installTool(name string) {
	l.Helper()
	path, err := exec.LookPath(name)
	l.check(err)
	l.install(path, name)
}

// start starts the daemon, and serve also waits for it.
func (l *lab) start(flags ...string) {
	l.Helper()
	l.daemon = l.command(append([]string{"serve"}, flags...)...)
	if testing.Verbose() {
		l.daemon.Stderr = os.Stderr
	}
	l.check(l.daemon.Start())
}

func (l *lab) serve(flags ...string) *lab {
	l.Helper()
	l.start(flags...)
	l.await("true", func() string { return fmt.Sprint(l.queue.IsServed()) })
	return l
}

func (l *lab) killDaemon() {
	if l.daemon != nil {
		_, _, l.daemon = l.daemon.Process.Kill(), l.daemon.Wait(), nil
	}
}

// keepers returns the ids of this queue's living keepers.
func (l *lab) keepers() (pids []int) {
	entries, _ := os.ReadDir(l.queue.Join("keepers"))
	for _, entry := range entries {
		var uid, pid int
		_, _ = fmt.Sscanf(entry.Name(), "%d-%d-", &uid, &pid)
		if args, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(args), string(l.queue)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// reboot kills the daemon and the keepers, and so their jobs, as a power cut would.
func (l *lab) reboot() {
	l.killDaemon()
	for _, pid := range l.keepers() {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	l.awaitNoKeepers()
}

func (l *lab) awaitNoKeepers() {
	l.Helper()
	l.await(`^\[\]$`, func() string { return fmt.Sprint(l.keepers()) })
}

// traced is a script that notes its argument in the file "trace" as it starts and as it ends.
const traced = `echo "+ $0" >>trace; sleep "${1:-0}"; echo "$0"; echo "- $0" >>trace`

// readTrace returns the starts in order, and the most jobs that ran at once.
func (l *lab) readTrace() (starts []string, most int) {
	running := 0
	for line := range strings.Lines(l.read("trace")) {
		if name, started := strings.CutPrefix(strings.TrimSpace(line), "+ "); started {
			starts, running = append(starts, name), running+1
		} else {
			running--
		}
		most = max(most, running)
	}
	return starts, most
}
