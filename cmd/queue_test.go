package cmd_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/socket"
)

func TestQueueNeedsNoSetUp(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.queue += "-with-a-name-too-long-for-a-socket" + api.Dir(strings.Repeat("-", 100))
	var rivals sync.WaitGroup
	for range 4 {
		rivals.Go(func() { l.try("submit", "sh", "-c", "echo out; echo err >&2; exit 3") })
	}
	rivals.Wait()
	l.fails(3, "job 4: exit status 3", "wait", "4")
	l.fails(1, "job 1: exit status 3", "wait", "1-4")
	stdout, stderr, _ := l.try("logs", "4")
	l.equal("logs", stdout+"|"+stderr, "out\n|err\n")
	l.fails(75, "running already", "serve")
	l.do("shutdown")
	l.equal("the next id", l.submit("true"), "5")
}

func TestQueueKeepsWhatWasSubmitted(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--slots", "1")
	l.block("go")
	l.write("job", "#!/bin/sh\nprintf '%s|' \"$(pwd)\" \"$(umask)\" \"$NOTE\" \"$ACCRUN_JOB\" \"$@\"")
	submit := l.command()
	submit.Path, submit.Args = "/bin/sh", []string{"sh", "-c", `umask 027; NOTE="$1" accrun submit ./job "$@"`, "sh", "not \xff UTF-8", "", "{} $HOME\n"}
	l.check(submit.Run())
	l.install("/bin/echo", "binary")
	binary := l.submit("./binary", "old")
	l.write("job", "#!/bin/sh\necho new")
	l.install("/bin/false", "binary")

	l.awaitJob("2", "queued: not enough slots free on the host")
	l.awaitJob(binary, "queued: behind job 2")
	l.write("go", "")
	l.equal("the script's output", l.do("logs", "-f", "2"), l.home+"|0027|not \xff UTF-8|2|not \xff UTF-8||{} $HOME\n|")
	l.equal("the binary's output", l.do("logs", "-f", binary), "old\n")
}

func TestQueueStartsInOrderAndWithinItsSlots(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--slots", "1")
	l.equal("ids", l.submit("--array", "1-3,10-30:10", "sh", "-c", traced, "{}"), "1\n2\n3\n4\n5\n6")
	l.do("wait")
	starts, most := l.readTrace()
	l.equal("order", fmt.Sprint(starts, most), "[1 2 3 10 20 30] 1")

	l.do("quota", "--slots", "3")
	var submitters sync.WaitGroup
	for range 8 {
		submitters.Go(func() { l.try("submit", "--array", "1-20", "sh", "-c", traced, "x", "0.01") })
	}
	submitters.Wait()
	l.do("wait")
	if starts, most = l.readTrace(); len(starts) != 166 || most > 3 {
		t.Errorf("%d jobs started, and %d at once; want 166, and at most 3", len(starts), most)
	}
}

func TestQueueTakesAFileOfCommands(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve()
	l.write("list", "\ufeff# today's runs\r\necho 'a  b'\r\n\r\n  echo $ACCRUN_JOB | cat\r\nexit 4")
	l.equal("ids", l.submit("--file", "list"), "1\n2\n3")
	l.fails(4, "exit status 4", "wait", "3")
	l.equal("logs", l.do("logs", "-f", "1")+l.do("logs", "-f", "2"), "a  b\n2\n")
	l.write("list", "true\n\n./absent 1\n")
	l.fails(125, "list:3: cannot run .*absent: no such file", "submit", "--file", "list")
	l.equal("jobs", fmt.Sprint(len(l.jobs())), "3")
}

func TestQueueFollowsRetriesAndCleans(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--slots", "4")
	gate := l.block("go")
	flaky := l.submit("--after", gate, "sh", "-c", "echo try; test -e fixed")
	last := l.submit("--after", gate+","+flaky, "echo", "last")
	l.awaitJob(flaky, "queued: after job 1")
	l.write("go", "")
	l.fails(125, "was to follow job 2, which has failed", "wait", last)
	l.fails(125, "retry that first", "retry", last)
	l.fails(125, "cannot retry job 1: it is done", "retry", gate)
	l.write("fixed", "")
	l.do("retry", flaky, last)
	l.do("wait", last)
	l.equal("the logs of both tries", l.do("logs", flaky), "try\ntry\n")

	l.do("rename", last, "two\nlines \x1b[2J")
	if table := l.do("ls", last); !strings.Contains(table, `"two\nlines \x1b[2J"`) {
		t.Errorf("the name is not quoted in\n%s", table)
	}
	held := l.submit("--after", l.block("never"), "true")
	l.do("clean", "--older-than", "1h")
	l.equal("jobs", fmt.Sprint(len(l.jobs())), "5")
	l.do("clean")
	l.equal("jobs", fmt.Sprint(len(l.jobs())), "2")
	l.do("cancel", "4", held)
	l.do("clean")
	left, _ := filepath.Glob(l.queue.Join("users", "*", "*", "*"))
	l.equal("files left", fmt.Sprint(left), "[]")
	l.do("shutdown")
	l.equal("jobs", l.do("ls", "--json"), "[]\n")
	l.equal("the next id", l.submit("true"), "6")
}

func TestQueueEndsWholeProcessTrees(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--slots", "3")
	l.write("detach", `#!/bin/sh
(setsid sh -c 'trap "" TERM; echo $$ >"$0"; exec sleep 1000' "$1" &)
until [ -s "$1" ]; do sleep 0.01; done
echo ready
exec sleep "$2"`)
	cancelled, ended := l.submit("./detach", "cancelled", "1000"), l.submit("./detach", "ended", "0")
	l.awaitLog(cancelled, "ready")
	l.do("cancel", cancelled)
	l.fails(143, "cancelled", "wait", cancelled)
	l.do("wait", ended)
	for _, name := range []string{"cancelled", "ended"} {
		if _, err := os.Stat("/proc/" + strings.TrimSpace(l.read(name))); err == nil {
			t.Errorf("the grandchild of the job that %s is still there", name)
		}
	}
	l.fails(124, "out of time: the limit is 50ms", "wait", l.submit("--time", "50ms", "sleep", "1000"))
}

func TestQueueRefusesBadInput(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--mem", "1G", "--cpu", "100%")
	l.write("crlf", "#!/bin/sh\r\necho\r\n")
	l.write("bare", "echo\n")
	l.write("orphan", "#!/absent/python\n")
	l.write("data", "")
	l.check(os.Chmod(l.path("data"), 0o644))
	l.install(counter(t), "counter")
	for complaint, command := range map[string]string{
		"there is no job 9":                         "wait 9",
		"there is no job 8":                         "logs 8",
		"--after: there is no job 7":                "submit --after 7 true",
		`"x" is neither a number`:                   "cancel x",
		"no such program on PATH":                   "submit absent",
		"write ./bare for the one here":             "submit bare",
		"absent: no such file":                      "submit ./absent",
		"data: permission denied":                   "submit ./data",
		`crlf: .*CRLF.*dos2unix`:                    "submit ./crlf",
		"start it with a line such as #!":           "submit ./bare",
		"line 1: cannot run /absent/python":         "submit ./orphan",
		"--mem 2.0 GiB is above the host's 1.0 GiB": "submit --mem 2G ./counter",
		"--cpu 150% is above the host's 100%":       "submit --cpu 150% ./counter",
		"not built by accbuild, which --fuel needs": "submit --fuel 5 true",
		"too many: the most is 250000":              "submit --array 1-99999999999 true",
		`there is no host "mars"`:                   "submit --host mars true",
		"bare: .*not an.* image":                    "submit --from bare",
		`there is no user "no-one"`:                 "quota --slots 1 --user no-one",
	} {
		l.fails(125, complaint, strings.Fields(command)...)
	}
	l.equal("jobs", l.do("ls", "--json"), "[]\n")
}

func TestQueueSpeaksPlainHTTPAndListensNowhereElse(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve()
	dial := func(context.Context, string, string) (net.Conn, error) { return socket.Dial(l.queue.Socket()) }
	client := http.Client{Transport: &http.Transport{DialContext: dial}}
	post := func(procedure, body string) string {
		response, err := client.Post("http://accrun/acc.queue.v1.Queue/"+procedure, "application/json", strings.NewReader(body))
		l.check(err)
		answer, err := io.ReadAll(response.Body)
		l.check(errors.Join(err, response.Body.Close()))
		return string(answer)
	}
	for range 2 {
		l.equal("Submit", post("Submit", `{"token": "t", "dir": "/", "commands": [{"args": ["echo", "hi"]}]}`), `{"first":1,"count":1}`)
	}
	l.await(`"state":"done"`, func() string { return post("Wait", `{"ids": [1]}`) })
	l.await(`"code":"not_found"`, func() string { return post("Cancel", `{"ids": [2]}`) })
	l.await(`unknown field`, func() string { return post("Limit", `{"ids": [1], "limits": {"fule": 1}}`) })

	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", l.daemon.Process.Pid))
	for _, path := range descriptors {
		protocol := make([]byte, 64)
		if n, err := syscall.Getxattr(path, "system.sockprotoname", protocol); err == nil && !strings.HasPrefix(string(protocol), "UNIX") {
			t.Errorf("the daemon has a %s socket", protocol[:n])
		}
	}
}

func TestQueueStopsAFlood(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--slots", "2")
	bystander := l.block("go")
	l.fails(124, "too much output: the limit is 1.0 MiB", "wait", l.submit("--output", "1M", "sh", "-c", "trap '' TERM; exec yes"))
	if size := len(l.do("logs", "2")); size < 1<<20 || size > 4<<20 {
		t.Errorf("the log has %d bytes", size)
	}
	l.write("go", "")
	l.equal("the other job's log", l.do("logs", "-f", bystander), "waiting\nreleased\n")
}

func TestQueueOutlastsAFullDisk(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	l.check(os.Mkdir(string(l.queue), 0o700))
	if err := syscall.Mount("tmpfs", string(l.queue), "tmpfs", 0, "size=128m"); err != nil {
		t.Skipf("it needs root, to mount a small disk: %v", err)
	}
	t.Cleanup(func() {
		l.close()
		l.check(syscall.Unmount(string(l.queue), syscall.MNT_DETACH))
	})
	l.serve("--slots", "2")
	quiet := l.submit("sh", "-c", "until [ -e go ]; do sleep 0.01; done; echo late")
	l.fails(124, "too much output: .* left on the disk", "wait", l.submit("yes"))

	next := l.submit("--after", quiet, "echo", "next")
	if os.WriteFile(l.queue.Join("filler"), make([]byte, 128<<20), 0o600) == nil {
		t.Fatal("the disk is not full")
	}
	l.fails(125, "is full", "submit", "true")
	l.write("go", "")
	l.awaitJob(quiet, "running: waiting to write its output: .*no space left")
	l.fails(125, "done, but not yet on disk: the disk .* is full", "rename", next, "renamed")

	l.check(os.Remove(l.queue.Join("filler")))
	l.do("wait", quiet, next)
	l.equal("logs", l.do("logs", quiet)+l.do("logs", next), "late\nnext\n")
}
