package cmd_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/acc/acc/runner/api"
)

var (
	faults    = flag.Int("faults", 12, "how many faults to put in moves")
	faultSeed = flag.Uint64("fault-seed", 1, "picks them")
)

// A job writes to its log and to two files by way of its deputy, and to a shared
// file directly. So a second copy of it would show, even one that its home had cut off.
func TestClusterSurvivesFaultsInMoves(t *testing.T) {
	t.Parallel()
	const mostPerSite = 50
	for first := 0; first < *faults; first += mostPerSite {
		t.Run(fmt.Sprint(first), func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 3)
			s.needNamespaces()
			s.form("--lease", "2s")
			home, shared := s.hosts[(1+first/mostPerSite)%3], filepath.Join(s.shared, "out")
			id := home.startRows("--every", "300ms", "./rows", "out", "closed", shared)
			trial := &faultTrial{site: s, home: home, id: id, random: rand.New(rand.NewPCG(*faultSeed, uint64(first))), outcomes: make(map[string]int)}
			for range min(mostPerSite, *faults-first) {
				trial.next()
			}
			home.finishRows(id, home.path("out"), home.path("closed"), shared)
			t.Log(trial.outcomes)
		})
	}
}

type faultTrial struct {
	*site
	home     *host
	id       string
	random   *rand.Rand
	outcomes map[string]int
}

// moveElsewhere begins a move. The job may be anywhere, since a busy machine can cost it a short lease.
func (f *faultTrial) moveElsewhere() (source, target *host, wait func() error) {
	f.home.awaitAt(f.id, "running")
	at := int(f.home.jobs(f.id)[0].Host[0] - 'a')
	source, target = f.hosts[at], f.hosts[(at+1+f.random.IntN(2))%3]
	result := make(chan error, 1)
	go func() { // accrun move would start a daemon in place of one that the test has killed
		_, err := api.Call(f.Context(), api.Client{Dir: f.home.queue}, api.Move, api.MoveRequest{ID: 1, Host: target.name})
		result <- err
	}()
	return source, target, func() error { return <-result }
}

// next times one move, and puts a fault at a random part of another.
func (f *faultTrial) next() {
	_, _, wait := f.moveElsewhere()
	began := time.Now()
	_ = wait() // the end shows whether all is well
	took := time.Since(began)

	source, target, wait := f.moveElsewhere()
	role := f.random.IntN(3)
	victim, kind := []*host{source, target, f.hosts[0]}[role], f.random.IntN(3)
	time.Sleep(time.Duration(f.random.Int64N(int64(took))))
	[]func(){victim.crash, victim.killDaemon, victim.cut}[kind]()
	time.Sleep(time.Duration(f.random.IntN(2)*f.random.IntN(2500)) * time.Millisecond) // half last a while, some beyond the lease
	if kind == 2 {
		victim.mend()
	} else {
		victim.boot()
	}
	outcome := map[bool]string{true: "moved", false: "did not move"}[wait() == nil]
	f.outcomes[fmt.Sprintf("%s the %s: %s", []string{"crash", "kill the daemon of", "cut off"}[kind], []string{"source", "target", "controller"}[role], outcome)]++
	f.home.awaitAllUp()
	f.home.awaitAt(f.id, "running")
	f.home.awaitProgress(f.id)
}

func TestClusterGoesOnWithoutAGuestsHost(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	s.needNamespaces()
	a, b, c := s.form("--lease", "4s").three()
	id := a.startRows("./rows", "out", "closed")
	follower := c.command("logs", "-f", id)
	var followed strings.Builder
	follower.Stdout = &followed
	a.check(follower.Start())
	a.do("move", id, "b")
	a.do("save", id, "copy.image") // so that all that must be taken back was done on b
	a.awaitProgress(id)

	b.cut()
	a.awaitAt(id, "running on a")
	a.equal("guests on b once the job runs elsewhere", fmt.Sprint(b.processes("guest")), "[]")
	a.awaitHosts("b down")
	a.fails(125, "b is down", "move", id, "b")
	a.finishRows(id, a.path("out"), a.path("closed"))
	a.check(follower.Wait())
	a.sameRows("the log that was followed", followed.String(), a.do("logs", id))
}

func TestClusterFailsAJobThatHasNoCheckpoint(t *testing.T) {
	t.Parallel()
	a, b, _ := newSite(t, 3).form("--lease", "4s").three()
	a.install(counter(t), "counter")
	id := a.submit("./counter", "a", "socket")
	a.awaitLog(id, "2\n")
	a.do("move", id, "b")
	b.crash()
	a.fails(125, "lost its process on b, and it has no checkpoint; accrun retry starts it again", "wait", id)
	a.equal("log", a.do("logs", id), "1\n2\n")
}

// awaitCopy waits until another host has the job's checkpoint.
func (h *host) awaitCopy(id string) {
	h.Helper()
	h.await(`"backup":"\w`, func() string { return h.do("ls", "--json", id) })
}

func TestClusterOutlastsAHome(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	s.needNamespaces()
	a, b, _ := s.form("--lease", "4s").three()
	portable := b.in(s.shared).startRows("--every", "300ms", "./rows", "out", "closed")
	rooted := b.startRows("--every", "300ms", "./rows", "out")
	a.await(`"portable":true`, func() string { return a.do("ls", "--json", portable) })

	b.cut()
	a.awaitAt(portable, "running on (a, home a|c, home c)")
	a.awaitAt(rooted, "running on b, home b: its home, b, is down")
	a.awaitProgress(portable)
	b.mend()
	a.awaitAllUp()
	b.in(s.shared).finishRows(portable, filepath.Join(s.shared, "out"), filepath.Join(s.shared, "closed"))
	b.finishRows(rooted, b.path("out"))
	a.equal("moves of the job that stayed", fmt.Sprint(a.jobs(rooted)[0].Moves), "0")
}

func TestClusterLetsTheOwnerResumeAJobWhoseHomeIsRemoved(t *testing.T) {
	t.Parallel()
	s := newSite(t, 3)
	a, b, _ := s.form("--lease", "4s").three()
	dir := filepath.Join(s.top, "everywhere") // but not declared so
	a.check(os.Mkdir(dir, 0o755))
	id := b.in(dir).startRows("--every", "300ms", "./rows")
	a.awaitCopy(id)
	b.crash()
	a.awaitAt(id, "running on b, home b: its home, b, is down")
	a.do("hosts", "remove", "b")
	a.fails(125, "its home, b, was removed; accrun resume goes on from the copy of its checkpoint on [ac]", "wait", id)
	a.do("resume", id)
	a.awaitProgress(id)
	a.in(dir).finishRows(id)
}
