package cmd_test

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func (l *lab) matches(what, got, pattern string) {
	l.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		l.Fatalf("%s: got %.2000q, want %q", what, got, pattern)
	}
}

// background starts a command that ends with the test, if not before.
func (l *lab) background(cmd *exec.Cmd) {
	l.Helper()
	l.check(cmd.Start())
	l.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
}

// listen starts a command that serves HTTP outside any namespace, and returns the address that it prints.
func (l *lab) listen(args ...string) (url string) {
	l.Helper()
	outside := *l
	outside.wrapper = nil
	cmd := outside.command(args...)
	stdout, err := cmd.StdoutPipe()
	l.check(err)
	cmd.Stderr = os.Stderr
	l.background(cmd)
	url, err = bufio.NewReader(stdout).ReadString('\n')
	l.check(err)
	return strings.TrimSpace(url)
}

// fetch returns a response's status and body. With a body of its own, the request is a POST.
func (l *lab) fetch(url, body string) string {
	l.Helper()
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	l.check(err)
	response, err := http.DefaultClient.Do(request)
	l.check(err)
	defer func() { _ = response.Body.Close() }()
	answer, err := io.ReadAll(response.Body)
	l.check(err)
	return fmt.Sprint(response.StatusCode, " ", string(answer))
}

// interpret gives accrun shell a script, and returns all that it prints and then its exit status.
func (l *lab) interpret(script string) string {
	cmd := l.command("shell")
	cmd.Stdin = strings.NewReader(script)
	output, _ := cmd.CombinedOutput() // the status shows any failure
	return fmt.Sprint(string(output), cmd.ProcessState)
}

// atTerminal starts a command on a terminal, which it returns. What the command prints goes to the file "screen".
func (l *lab) atTerminal(args ...string) (keyboard func(string), cmd *exec.Cmd) {
	l.Helper()
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		l.Skip("it needs a terminal: ", err)
	}
	l.Cleanup(func() { _ = master.Close() })
	l.check(unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(master.Fd()), unix.TIOCGPTN)
	l.check(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	l.check(err)
	defer func() { _ = terminal.Close() }()
	screen, err := os.Create(l.path("screen"))
	l.check(err)
	cmd = l.command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = terminal, terminal, terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	l.background(cmd)
	go func() { _, _ = io.Copy(screen, master); _ = screen.Close() }()
	return func(keys string) { _, err := master.WriteString(keys); l.check(err) }, cmd
}

func (l *lab) awaitScreen(pattern string) {
	l.Helper()
	l.await(pattern, func() string { return l.read("screen") })
}

func TestShellScript(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--name", "west", "--slots", "4")
	l.install(counter(t), "counter")
	l.equal("start", l.interpret("sta ./counter@west a\nstart sleep 1000"), "1\n2\nexit status 0")
	l.awaitLog("1", "2\n")
	l.matches("the verbs", l.interpret("n 1 'my job'\nsu 1\nw 1 a.image\nl 1\nstop 1\nrea a.image\nprop host.west.slots\nru gc"),
		`(?s)suspended.* my job .*\n3\nhost.west.slots=4\nmemory given back: .*exit status 0$`)
	l.matches("mistakes", l.interpret("s 1\nstart ./counter@east\nstopall\nl 2"),
		`(?s)line 1: "s" is ambiguous.*line 2: .*no host "east".*cancelled.*exit status 125$`)
	l.awaitJob("3", "cancelled")
	l.equal("halt", l.interpret("halt\nlist"), "exit status 0")
	l.check(l.daemon.Wait())
}

func TestShellAtATerminal(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve()
	id := l.block("never")
	press, shell := l.atTerminal("shell")
	l.awaitScreen("accrun> ")
	press("logs -f " + id + "\r")
	l.awaitScreen("waiting")
	press("\x03")
	l.awaitScreen("(?s)waiting.*accrun> ")
	press("li\t\r")
	l.awaitScreen("(?s)list.*running.*accrun> ")
	press("q\r")
	l.check(shell.Wait())
}

func TestTop(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--name", "west", "--slots", "1")
	id := l.block("go")
	l.submit("true", "\x1b[2J")
	l.awaitJob(id, "running")
	l.await(`(?s)^jobs: 1 running, 1 queued\n.*\nwest +up +1/1 +[\d.]+/\d.* running +west +\d+% .*"true \\x1b\[2J"\n$`, func() string { return l.do("top") })

	press, top := l.atTerminal("top", "--every", "100ms")
	l.awaitScreen("1 running, 1 queued")
	l.write("go", "")
	l.awaitScreen("jobs: 2 done")
	press("q")
	l.check(top.Wait())
	l.awaitScreen(`\x1b\[\?1049l$`)
}

func TestCompletion(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.equal("without a daemon", l.do("__complete", "cancel", ""), ":36\n")
	l.equal("a daemon was started", fmt.Sprint(l.queue.IsServed()), "false")
	l.serve("--name", "west").do("wait", l.submit("--name", "first", "true"), l.submit("true"))
	for line, pattern := range map[string]string{
		"logs 1": `^1\tdone: first\n:`, "cancel 1 ": `^2\t[^\n]*\n:`, "move --rehome 1 w": `^west\t`, "move 1 west ": `^:4\n`, "save 1 ": `^:0\n`,
		"submit --host ": `^west\t`, "submit --after 1": `^1\t`, "drain ": `^west\t`, "hosts remove ": `^west\t`,
	} {
		l.matches(line, l.do(append([]string{"__complete"}, strings.Split(line, " ")...)...), pattern)
	}
	l.matches("bash", l.do("completion", "bash"), "__start_accrun")
}

func TestMetricsAreServed(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--name", "west")
	l.do("wait", l.submit("true"))
	url := l.listen("metrics", "--listen", "127.0.0.1:0")
	l.await(`(?s)^200 .*accrun_jobs{state="done"} 1\n.*accrun_host_score{host="west"} 50\n`, func() string { return l.fetch(url, "") })
	l.do("shutdown")
	l.matches("without a daemon", l.fetch(url, ""), "^503 no daemon")
}

func TestPageActsAsItsUser(t *testing.T) {
	t.Parallel()
	root := newLab(t)
	ada, bob := root.twoUsers()
	root.serve("--slots", "2")
	secret := bob.submit("--name", "secret", "sleep", "1000")
	page := ada.listen("ui")
	ada.matches("its address", page, `^http://127\.0\.0\.1:\d+/[A-Z2-7]{26}/$`)
	ada.matches("start", ada.fetch(page+"call/Start", `{"command": "id -u; pwd; seq 100000"}`), `^200 {"first":2`)
	ada.matches("its job", ada.do("logs", "-f", "2"), fmt.Sprintf("^%d\n%s\n", ada.user.Uid, regexp.QuoteMeta(ada.home)))
	ada.matches("the tail", ada.fetch(page+"call/Logs", `{"id": 2, "tail": 3}`), `^200 {"data":\["MDAK",`)
	for procedure, request := range map[string]string{"Cancel": `{"ids": [1]}`, "Logs": `{"id": 1}`, "Pin": `{"ids": [1]}`} {
		ada.matches(procedure, ada.fetch(page+"call/"+procedure, request), "^409 .*another user's")
	}
	if overview := ada.fetch(page+"call/Survey", `{"most": 9}`); strings.Contains(overview, "secret") || !strings.Contains(overview, `"id":2`) {
		t.Errorf("ada sees %s", overview)
	}
	ada.fails(125, "another user's", "moves", secret)
	ada.fails(125, "not a loopback address", "ui", "--listen", ":0")
	root.equal("root's stopall", root.interpret("stopall"), "exit status 0")
	bob.awaitJob(secret, "running")
}
