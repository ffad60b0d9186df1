package cmd_test

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/queue"
)

// endless is more steps than spin has time for.
const endless = "1000000000"

// twoCores forms a cluster of two hosts, each held to a core of its own, with spin on the first.
func twoCores(t testing.TB, flags ...string) (a, b *host) {
	var allowed unix.CPUSet
	if _, err := exec.LookPath("taskset"); err != nil || unix.SchedGetaffinity(0, &allowed) != nil || allowed.Count() < 2 {
		t.Skip("it needs two cores and taskset")
	}
	s, cpu := newSite(t, 2), 0
	for _, h := range s.hosts {
		for !allowed.IsSet(cpu) {
			cpu++
		}
		h.wrapper, cpu = append(h.wrapper, "taskset", "-c", fmt.Sprint(cpu)), cpu+1
	}
	s.hosts[0].install(clusterProgram(t, "accbuild", "spin"), "spin")
	s.form(flags...)
	return s.hosts[0], s.hosts[1]
}

func (l *lab) moves(ids ...string) (moves []api.MoveRecord) {
	l.Helper()
	l.check(json.Unmarshal([]byte(l.do(append([]string{"moves", "--json"}, ids...)...)), &moves))
	return moves
}

func (l *lab) survey() *api.Overview {
	l.Helper()
	o, err := api.Call(l.Context(), api.Client{Dir: l.queue}, api.Survey, api.SurveyRequest{Most: 100, Measure: true})
	l.check(err)
	return o
}

// strangers returns the most threads that a host has besides its jobs, which all spin.
func (l *lab) strangers() (most float64) {
	for _, h := range l.survey().Hosts {
		most = max(most, h.Threads-float64(h.Running))
	}
	return most
}

// awaitRelief is await for a move to a lighter host. On a machine that is busy with other work, there may be none.
func (l *lab) awaitRelief(pattern string, look func() string) {
	l.Helper()
	began := time.Now()
	l.await(pattern, func() string {
		if strangers := l.strangers(); time.Since(began) > 10*time.Second && strangers > 1 {
			l.Skipf("other work on this machine, %.1f threads of it, leaves no host light", strangers)
		}
		return look()
	})
}

// checkSpins waits for jobs, and holds the log of each against the plain build's.
func (l *lab) checkSpins(ids ...string) {
	l.Helper()
	l.do(append([]string{"wait"}, ids...)...)
	var logs []string
	for _, id := range ids {
		logs = append(logs, l.do("logs", id))
	}
	longest := slices.MaxFunc(logs, func(a, b string) int { return len(a) - len(b) })
	plain, err := exec.Command(clusterProgram(l, "go", "spin"), fmt.Sprint(strings.Count(longest, "\n"))).Output()
	l.check(err)
	for i, log := range logs {
		if log == "" || !strings.HasPrefix(string(plain), log) {
			l.Fatalf("job %s printed %.2000q, and the plain build %.2000q", ids[i], log, plain)
		}
	}
}

func (l *lab) stopSpins(ids ...string) {
	l.Helper()
	l.write("stop", "")
	l.checkSpins(ids...)
}

func TestBalancerSpreadsJobsAndSparesPinnedOnes(t *testing.T) {
	a, b := twoCores(t, "--slots", "8")
	gate := a.submit("--host", "a", "sh", "-c", "until [ -e go ]; do sleep 0.01; done")
	ids := strings.Fields(a.submit("--host", "a", "--after", gate, "--array", "1-8", "./spin", endless))
	a.do(append([]string{"pin"}, ids[:4]...)...)
	a.write("go", "")
	b.awaitRelief(` a +b +load +a scores \d+ and b \d+: saves \d+% [^;\n]*\n`, func() string { return b.do("moves") })
	a.matches("metrics", a.do("metrics"), `accrun_moves_total{cause="load"} [1-9]`)
	a.stopSpins(ids...)
	if moves := a.moves(ids[:4]...); len(moves) > 0 {
		t.Errorf("pinned jobs moved: %+v", moves)
	}
}

func TestBalancerMakesRoomForJobsThatWaitForOneHost(t *testing.T) {
	a, _ := twoCores(t, "--slots", "1")
	ids := strings.Fields(a.submit("--host", "a", "--array", "1-3", "./spin", endless))
	a.awaitRelief(`^1 running b, 2 running a, `, func() (list string) {
		for _, j := range a.jobs() {
			list += fmt.Sprint(j.ID, " ", j.State, " ", j.Host, ", ")
		}
		return list
	})
	a.stopSpins(ids...)
}

func TestBalancedClusterMakesNoMoves(t *testing.T) {
	const each = 3
	a, b := twoCores(t, "--slots", "8")
	b.install(a.path("spin"), "spin")
	for range each {
		a.submit("--host", "a", "./spin", endless)
		b.submit("--host", "b", "./spin", endless)
	}
	strangers := 0.0
	for range 15 {
		time.Sleep(200 * time.Millisecond)
		strangers = max(strangers, a.strangers())
	}
	o := a.survey()
	if moved := len(o.Moves) > 0 || o.Counts[queue.Moving] > 0; moved && strangers > 0.7 {
		t.Skipf("other work on this machine, %.1f threads of it, upset the balance", strangers)
	} else if moved {
		t.Errorf("jobs moved: %+v", o)
	}
}

func TestBalancerCanBeTurnedOff(t *testing.T) {
	a, _ := twoCores(t, "--slots", "8", "--balance", "off")
	a.submit("--array", "1-6", "./spin", endless)
	for range 10 {
		time.Sleep(200 * time.Millisecond)
		if o := a.survey(); o.Hosts[1].Running > 0 || len(o.Moves) > 0 {
			t.Fatalf("b has been given work: %+v", o)
		}
	}
	newLab(t).fails(125, `--balance is on or off, not "no"`, "serve", "--balance", "no")
}

func TestBalancerBringsHomeAJobThatLivesOnItsFiles(t *testing.T) {
	a := newSite(t, 2).form().hosts[0]
	a.install(clusterProgram(t, "accbuild", "spin"), "spin")
	a.write("input", "some text")
	id := a.submit("--host", "b", "./spin", endless, "input")
	a.await(` b +a +io +its I/O is at home on a`, func() string { return a.do("moves", id) })
	a.stopSpins(id)
}

// BenchmarkBalance starts eight jobs on one of two hosts, and compares the time
// with the ideal: half of what they take when all stay there. It then runs four on each.
func BenchmarkBalance(b *testing.B) {
	const steps = "80"
	for _, slots := range []string{"8", "1"} {
		b.Run("slots="+slots, func(b *testing.B) {
			first, second := twoCores(b, "--slots", slots)
			second.install(first.path("spin"), "spin")
			// run returns the seconds that the jobs took, and how often they moved.
			run := func(pinned bool, hosts ...*host) (seconds, moves float64) {
				var ids []string
				began := time.Now()
				for _, h := range hosts {
					ids = append(ids, strings.Fields(h.submit("--host", h.name, "--array", fmt.Sprint("1-", 8/len(hosts)), "./spin", steps))...)
				}
				if pinned {
					first.do(append([]string{"pin"}, ids...)...)
				}
				first.do("wait")
				seconds = time.Since(began).Seconds()
				first.checkSpins(ids...)
				return seconds, float64(len(first.moves(ids...)))
			}
			figures := medians{}
			for b.Loop() {
				alone, _ := run(true, first)
				spread, moves := run(false, first)
				even, needless := run(false, first, second)
				figures.add("ideal-s", alone/2)
				figures.add("over-ideal", spread/(alone/2))
				figures.add("over-even-start", spread/even)
				figures.add("moves", moves)
				figures.add("moves-when-balanced", needless)
			}
			figures.report(b)
		})
	}
}
