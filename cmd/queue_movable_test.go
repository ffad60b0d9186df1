package cmd_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/acc/acc/rewrite/acctest"
)

func counter(t testing.TB) string {
	return acctest.Build(t, "accbuild", acctest.Path("testdata/queue/counter"))
}

// count submits a counter, and waits until it has counted to 2.
func (l *lab) count(name string, flags ...string) (id string) {
	l.Helper()
	id = l.submit(append(flags, "./counter", name)...)
	l.awaitLog(id, "2\n")
	return id
}

// finishCount lets a counter end, and checks that it did everything exactly once.
func (l *lab) finishCount(id, name string) {
	l.Helper()
	const all = "1\n2\n3\n4\n5\n6\n"
	l.write(name+".3", "")
	l.write(name+".5", "")
	l.do("wait", id)
	l.equal("log", l.do("logs", id), all)
	l.equal("rows", l.read(name+".rows"), all)
}

func TestQueueSuspendsSavesAndResumes(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--slots", "1")
	l.install(counter(t), "counter")
	id := l.count("a")
	plain := l.block("go")
	l.do("suspend", id)
	l.awaitJob(id, "suspended")
	l.awaitJob(plain, "running")
	l.fails(125, "job 2 cannot be saved: build sh with accbuild", "suspend", plain)
	l.write("go", "")
	l.do("resume", id)
	l.finishCount(id, "a")
	if j := l.jobs(id)[0]; j.Moves != 1 || j.Units == 0 {
		t.Errorf("the job ended as %+v; want one move, and some units", j)
	}

	original := l.count("b")
	l.do("save", original, "b.image")
	l.awaitJob(original, "running")
	l.do("cancel", original)
	l.check(os.Remove(l.path("counter")))
	l.do("clean")
	copied := l.submit("--from", "b.image")
	l.check(os.Remove(l.path("b.image")))
	l.write("b.3", "")
	l.write("b.5", "")
	l.equal("the log from the image", l.do("logs", "-f", copied), "3\n4\n5\n6\n")
	l.equal("rows", l.read("b.rows"), "1\n2\n3\n4\n5\n6\n")
}

func TestQueueTellsWhyAJobCannotBeSaved(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve()
	l.install(counter(t), "counter")
	id := l.submit("./counter", "a", "socket")
	l.awaitLog(id, "2\n")
	for range 2 {
		l.fails(125, "job 1 runs on: cannot save: .*Unix socket", "suspend", id)
	}
	l.fails(125, "job 1 runs on: cannot save: .*Unix socket", "save", id, "a.image")
	l.finishCount(id, "a")
}

func TestQueueSavesAJobThatPassesALimit(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve()
	l.install(counter(t), "counter")
	id := l.submit("--fuel", "5M", "./counter", "a")
	l.fails(124, "out of fuel; saved: go on with accrun resume 1 --fuel MORE", "wait", id)
	l.fails(125, "resume it with a larger --fuel", "resume", id)

	l.do("resume", id, "--fuel", "1e18")
	l.awaitJob(id, "running")
	l.do("limit", id, "--fuel", "10M")
	l.fails(124, "out of fuel; saved", "wait", id)

	l.do("resume", id, "--fuel", "none")
	l.awaitJob(id, "running")
	l.do("limit", id, "--time", "1ms")
	l.fails(124, "out of time: .*; saved", "wait", id)
	l.fails(125, "resume it with a longer --time", "resume", id)
	l.do("resume", id, "--time", "1h")
	l.finishCount(id, "a")
}

func TestQueueDrawsJobsLimitsFromTheHosts(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--slots", "4", "--mem", "1G")
	l.install(counter(t), "counter")
	first, small := l.count("a", "--mem", "600M"), l.count("b", "--mem", "100M")
	second := l.submit("--mem", "600M", "./counter", "c")
	l.awaitJob(second, "queued: not enough memory free on the host")
	l.fails(125, "cannot raise the limits of job 2: not enough memory", "limit", small, "--mem", "500M")
	if table := l.do("quota"); !strings.Contains(table, "700 MiB of 1.0 GiB") {
		t.Errorf("the quotas are\n%s", table)
	}
	l.do("limit", first, "--mem", "200M")
	l.finishCount(second, "c")
}

func TestQueueShutsDownWithoutLoss(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--slots", "2")
	l.install(counter(t), "counter")
	movable, plain, queued := l.count("a"), l.block("go"), l.submit("true")
	l.awaitLog(plain, "waiting")
	l.do("shutdown")
	l.check(l.daemon.Wait())
	l.write("go", "")
	l.awaitNoKeepers()

	l.serve()
	l.do("wait", plain, queued)
	l.finishCount(movable, "a")
	l.equal("moves", fmt.Sprint(l.jobs(movable)[0].Moves), "1")
}
