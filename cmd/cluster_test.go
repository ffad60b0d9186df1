package cmd_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acc/acc/rewrite/acctest"
)

// tour is an order of moves that has each kind: from home, between two other hosts, and back home.
var tour = []string{"b", "c", "a", "c", "b", "a"}

func TestClusterMovesAJobThatWritesAFile(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3).form()
	a, _, _ := s.three()
	source := acctest.Path("bench/workloads/montecarlo")
	plain := exec.Command(acctest.Build(t, "go", source), "4")
	plain.Dir = t.TempDir()
	want, err := plain.Output()
	a.check(err)
	wantFile, err := os.ReadFile(filepath.Join(plain.Dir, "paths.csv"))
	a.check(err)

	a.install(acctest.Build(t, "accbuild", source), "montecarlo")
	id := a.submit("--cpu", "2%", "./montecarlo", "4") // so that it lasts
	a.do("pin", id)
	a.await(".", func() string { return a.read("paths.csv") })
	for i := range 20 {
		to := tour[i%len(tour)]
		s.hosts[i%3].do("move", id, to)
		a.awaitAt(id, "running on "+to+", home a")
	}
	a.do("limit", id, "--cpu", "none")
	a.equal("output", a.do("logs", "-f", id), string(want))
	a.equal("file", a.read("paths.csv"), string(wantFile))
	if j := a.jobs(id)[0]; j.State != "done" || j.Moves != 20 || j.Host != "c" {
		t.Errorf("the job ended as %+v; want it done on c, after 20 moves", j)
	}
	for _, h := range s.hosts {
		h.await(`^\[\]$`, func() string { return fmt.Sprint(h.processes("guest")) })
	}
}

func TestClusterMovesAServerUnderLoad(t *testing.T) {
	t.Parallel()
	a, _, _ := newSite(t, 3).form().three()
	a.install(clusterProgram(t, "accbuild", "server"), "server")
	id := a.submit("./server")
	a.do("pin", id)
	a.awaitLog(id, `:\d+\n`)

	progress, err := os.Create(a.path("progress"))
	a.check(err)
	client := a.program(clusterProgram(t, "go", "server"), strings.TrimSpace(a.do("logs", id)))
	client.Stdout, client.Stderr = progress, progress
	a.check(client.Start())
	t.Cleanup(func() { _, _ = client.Process.Kill(), progress.Close() })
	for _, to := range tour {
		a.do("move", id, to)
		before := len(a.read("progress"))
		a.await("true", func() string { return fmt.Sprint(len(a.read("progress")) > before+4) })
	}
	a.write("stop", "")
	if err := client.Wait(); err != nil {
		t.Fatalf("the client: %v\n%s", err, strings.TrimLeft(a.read("progress"), "."))
	}
	a.do("move", id, "b")
	a.fails(125, "job 1 runs on: cannot save: .*TCP", "suspend", id)
	a.do("cancel", id)
	a.awaitAt(id, "cancelled on b")
}

func TestClusterLetsAnAgentTravel(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3).form()
	a, _, _ := s.three()
	a.install(clusterProgram(t, "accbuild", "agent"), "agent")
	id := a.submit("./agent", "a", "b", "nowhere", "c", "c", "a")
	a.do("pin", id)
	for i, name := range []string{"a", "b", "c", "c", "a"} {
		a.awaitLog(id, fmt.Sprintf("on %s after %d\n$", name, i))
		a.awaitAt(id, "running on "+name)
		for _, h := range s.hosts[1:] {
			want := map[bool]string{true: "^1$", false: "^0$"}[h.name == name]
			h.await(want, func() string { return fmt.Sprint(len(h.processes("guest"))) })
		}
		a.write(name, "")
	}
	a.do("wait", id)
	a.awaitLog(id, `rtlib: cannot go to nowhere: there is no host "nowhere"(.|\n)*\[a b c c a\]\n$`)
}

func TestClusterTakesEveryCommandOnEveryHost(t *testing.T) {
	t.Parallel()
	a, b, c := newSite(t, 3).form("--slots", "1").three()
	id := b.startRows("--host", "c", "./rows", "out")
	a.awaitAt(id, "running on c, home b")
	if moves := a.jobs(id)[0].Moves; moves != 0 {
		t.Errorf("starting on another host counted as %d moves", moves)
	}
	c.do("save", id, "copy.image")
	c.do("inspect", "copy.image")
	c.do("rename", id, "renamed")
	a.do("suspend", id)
	c.do("move", id, "a")
	b.do("resume", id)
	c.awaitAt(id, "running on a, home b")
	c.awaitProgress(id)

	blocker := c.block("go")
	c.awaitAt(blocker, "running on c, home c")
	a.fails(125, "cannot move job 1: not enough slots free on c", "move", id, "c")
	a.fails(125, "cannot move job 2: build sh with accbuild", "move", blocker, "b")
	a.fails(125, `there is no host "d": this queue has only a, b, c`, "move", id, "d")
	a.fails(125, "cannot fork job 1: it has .*/out open for writing", "fork", id, "b")
	a.do("cancel", blocker)

	a.do("limit", id, "--time", "1ms")
	c.fails(124, "out of time: .*; saved", "wait", id)
	c.do("resume", id, "--time", "none")
	b.finishRows(id, b.path("out"))
	c.do("clean")
	for _, h := range []*host{a, b, c} {
		left, _ := filepath.Glob(h.queue.Join("users/*/*/*"))
		h.equal("files left on "+h.name, fmt.Sprint(left), "[]")
	}
}

func TestClusterUsesTheSlotsOfOtherHosts(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3).form("--slots", "1")
	a, _, _ := s.three()
	first, second := a.startRows("./rows"), a.startRows("./rows")
	a.awaitAt(first, "running on a, home a")
	a.awaitAt(second, "running on b, home a")

	local := a.submit("true")
	a.awaitJob(local, "queued: not enough slots")
	inShared := a.in(s.shared)
	inShared.write("script", "#!/bin/sh\necho ran\n")
	shared := inShared.submit("--host", "c", "./script")
	a.do("wait", shared)
	a.awaitAt(shared, "done on c, home c")
	a.equal("log", a.do("logs", shared), "ran\n")
	a.do("cancel", local)
	anywhere := inShared.submit("./script")
	a.awaitAt(anywhere, "done on c, home c")
	a.finishRows(first)
	a.finishRows(second)
}

func TestClusterForksAJob(t *testing.T) {
	t.Parallel()
	a, b, _ := newSite(t, 3).form().three()
	id := a.startRows("./rows")
	copied := strings.TrimSpace(b.do("fork", id, "c"))
	a.awaitAt(copied, "running on c, home a")
	a.awaitProgress(copied)
	a.do("suspend", copied)
	tail := a.do("logs", copied)
	a.awaitLog(id, "\n"+tail[:strings.IndexByte(tail, '\n')+1])
	a.finishRows(id)
}

func TestClusterDrainsAndRemovesAHost(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3).form()
	a, b, _ := s.three()
	inShared := b.in(s.shared)
	rooted, portable := b.startRows("./rows", "out"), inShared.startRows("./rows", "out")
	_, stderr, _ := a.try("drain", "b")
	a.equal("what is left", stderr, "accrun: job 1 has its files on b\n")
	a.awaitAt(rooted, "running on [ac], home b")
	a.awaitAt(portable, "running on (a, home a|c, home c)")
	a.fails(125, "b is drained", "move", rooted, "b")
	a.fails(125, "cannot rehome job 1: it has .*/out open, which is not in a folder that is shared with c", "move", "--rehome", rooted, "c")
	a.fails(125, "job 1 still needs b", "hosts", "remove", "b")
	a.fails(125, "a is the controller", "hosts", "remove", "a")
	b.awaitProgress(rooted)
	b.finishRows(rooted, b.path("out"))

	a.do("hosts", "remove", "b")
	if err := b.daemon.Wait(); err == nil {
		t.Error("the daemon of a removed host exited with 0")
	}
	b.daemon = nil
	b.fails(125, "this host has been removed", "serve")
	a.awaitHosts("^a up, c up, $")
	a.in(s.shared).finishRows(portable, inShared.path("out"))
}
