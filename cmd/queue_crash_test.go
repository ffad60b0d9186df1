package cmd_test

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/queue"
)

var killSeed = flag.Uint64("kill-seed", 1, "seed for the moments at which the queue's daemon is killed")

func TestQueueCollectsJobsThatOutliveTheDaemon(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--slots", "3")
	l.install(counter(t), "counter")
	movable, staying := l.count("a"), l.block("later")
	ending := l.submit("sh", "-c", "echo before; until [ -e go ]; do sleep 0.01; done; echo after; exit 7")
	l.awaitLog(ending, "before")
	l.killDaemon()
	l.write("go", "")
	l.await("2", func() string { return fmt.Sprint(len(l.keepers())) })

	l.serve()
	l.fails(7, "exit status 7", "wait", ending)
	l.equal("log", l.do("logs", ending), "before\nafter\n")
	l.do("cancel", staying)
	l.awaitJob(staying, "cancelled")
	l.finishCount(movable, "a")
	l.equal("moves", fmt.Sprint(l.jobs(movable)[0].Moves), "0")
}

func TestQueueGoesOnAfterAReboot(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--slots", "3")
	l.install(counter(t), "counter")
	movable, unsaved := l.count("a"), l.count("b", "--every", "none")
	plain, queued := l.block("go"), l.submit("echo", "queued")
	l.awaitLog(plain, "waiting")
	l.await("<nil>", func() string { // no flag asked for it
		_, err := os.Stat(l.queue.Join("users", fmt.Sprint(os.Geteuid()), "images", movable+".image"))
		return fmt.Sprint(err)
	})
	l.write("a.3", "")
	l.awaitLog(movable, "4\n")
	l.reboot()

	l.serve()
	l.fails(125, "interrupted by a reboot", "wait", plain)
	l.fails(125, "interrupted before its first checkpoint", "wait", unsaved)
	l.equal("the interrupted job's log", l.do("logs", plain), "waiting\n")
	l.equal("the queued job's log", l.do("logs", "-f", queued), "queued\n")
	l.finishCount(movable, "a")
}

func TestQueueOutlastsItsKeepers(t *testing.T) {
	t.Parallel()
	l := newLab(t).serve("--slots", "1")
	l.install(counter(t), "counter")
	plain := l.submit("sh", "-c", "sleep 1000 & echo $! >child; echo ready; wait")
	l.awaitLog(plain, "ready")
	l.check(syscall.Kill(l.keepers()[0], syscall.SIGKILL))
	l.fails(125, "the death of its keeper", "wait", plain)
	l.await("^$", func() string {
		args, _ := os.ReadFile("/proc/" + strings.TrimSpace(l.read("child")) + "/cmdline")
		return string(args)
	})

	movable := l.count("a", "--every", "none")
	l.check(syscall.Kill(l.keepers()[0], syscall.SIGTERM))
	l.await("^[1-9]", func() string { return fmt.Sprint(l.jobs(movable)[0].Moves) })
	l.finishCount(movable, "a")
}

func TestQueueSurvives200Kills(t *testing.T) {
	t.Parallel()
	const kills, slots = 200, 3
	l := newLab(t)
	ctx, stop := context.WithCancel(t.Context())
	var submitter sync.WaitGroup
	var accepted []string
	submitter.Go(func() { accepted = l.submitUntil(ctx) })
	defer submitter.Wait()
	defer stop()

	random := mathrand.New(mathrand.NewPCG(*killSeed, 0))
	for kill := range kills {
		if kill%4 == 0 { // as it starts or recovers
			l.start("--slots", fmt.Sprint(slots))
		} else {
			l.serve("--slots", fmt.Sprint(slots))
		}
		time.Sleep(time.Duration(random.Int64N(int64(80 * time.Millisecond))))
		l.killDaemon()
	}
	l.serve()
	stop()
	submitter.Wait()
	l.do("wait")

	starts, most := l.readTrace()
	slices.Sort(starts)
	slices.Sort(accepted)
	if !slices.Equal(starts, accepted) || most > slots || len(accepted) < kills {
		t.Errorf("%d jobs were accepted; there were %d starts, of %d jobs, and %d at once", len(accepted), len(starts), len(slices.Compact(starts)), most)
	}
	for _, j := range l.jobs() {
		log, err := api.Call(t.Context(), api.Client{Dir: l.queue}, api.Logs, api.LogRequest{ID: j.ID})
		l.check(err)
		if j.State != queue.Done || string(log.Data[0]) != fmt.Sprintln(j.ID) {
			t.Fatalf("job %+v printed %q", j, log.Data)
		}
	}
	t.Logf("seed %d: %d jobs", *killSeed, len(accepted))
}

// submitUntil submits jobs, short and long, and returns their ids. Like accrun
// submit, it repeats a request until it has an answer.
func (l *lab) submitUntil(stop context.Context) (ids []string) {
	random := mathrand.New(mathrand.NewPCG(*killSeed, 1))
	for stop.Err() == nil {
		nap := []string{"0", "0", "0", "0.005", "0.1"}[random.IntN(5)]
		s := api.Submission{
			Token: rand.Text(), Dir: queue.Text(l.home), Indices: make([]uint64, 1+random.IntN(4)),
			Commands: []api.Command{{Args: []queue.Text{"sh", "-c", queue.Text(`sh -c '` + traced + `' $ACCRUN_JOB ` + nap)}}},
		}
		submitted, err := api.Call(l.Context(), api.Client{Dir: l.queue}, api.Submit, s)
		for ; err != nil && !l.Failed(); submitted, err = api.Call(l.Context(), api.Client{Dir: l.queue}, api.Submit, s) {
			time.Sleep(5 * time.Millisecond)
		}
		for i := 0; err == nil && i < submitted.Count; i++ {
			ids = append(ids, fmt.Sprint(submitted.First+queue.ID(i)))
		}
		time.Sleep(time.Duration(random.Int64N(int64(30 * time.Millisecond))))
	}
	return ids
}
