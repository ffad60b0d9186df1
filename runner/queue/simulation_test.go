package queue

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"
)

func TestNoJobIsLostOrStartedTwice(t *testing.T) {
	for seed := range uint64(240) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w, reboots := newCluster(t, seed, Quota{Slots: 1 + seed%4, Mem: 10}, HostID(1+seed/120*2)), seed%3 == 0
			for range 600 {
				w.step(reboots)
			}
			for round := 0; slices.ContainsFunc(w.Visible(0), func(j *Job) bool { return !j.State.Ended() }); round++ {
				if round > 2*len(w.jobs) {
					t.Fatalf("the queue stands still: %+v", w.Views(w.Visible(0), w.now))
				}
				for _, j := range w.Visible(0) {
					if j.State == Suspended && w.Resume(j, Limits{}) != nil {
						w.Cancel(j, w.now)
					}
				}
				w.now = w.now.Add(shunFor)
				w.settle()
				for _, id := range w.staying() {
					w.end(id, time.Second)
				}
			}
			for _, id := range w.promised {
				j := w.jobs[id]
				if j == nil || j.State == Done && !slices.Contains(w.fresh, id) || j.State == Failed && !reboots && j.Batch.After == nil {
					t.Fatalf("job %d was lost: %+v", id, j)
				}
			}
		})
	}
}

func TestUsersAlternateAndKeepTheirOrder(t *testing.T) {
	w := newWorld(t, 0, Quota{Slots: 1})
	w.submit(1, 4, false, 0)
	w.submit(2, 2, false, 0)
	for w.settle(); len(w.stays) > 0; w.settle() {
		w.end(w.staying()[0], time.Millisecond)
	}
	if got := fmt.Sprint(w.fresh); got != "[1 5 2 6 3 4]" {
		t.Errorf("the jobs started in the order %s", got)
	}
}

func TestMovableJobsYieldToSharesAndTakeTurns(t *testing.T) {
	w := newWorld(t, 0, Quota{Slots: 4})
	w.submit(1, 4, true, 0)
	w.expectRunning("[1 2 3 4]")
	w.submit(2, 4, true, 0)
	w.expectRunning("[1 2 5 6]")
	if err := w.SetQuota(0, nil, &User{UID: 2}, Quota{Share: 3}); err != nil {
		t.Fatal(err)
	}
	w.expectRunning("[1 5 6 7]")

	w = newWorld(t, 0, Quota{Slots: 1})
	w.submit(1, 1, true, 0)
	w.submit(2, 1, true, 0)
	for _, want := range []string{"[1]", "[2]", "[1]"} {
		w.expectRunning(want)
		w.now = w.now.Add(w.Turn)
	}
}

func TestNothingOvertakesALargeJob(t *testing.T) {
	w := newWorld(t, 0, Quota{Slots: 4, Mem: 10})
	w.submit(1, 1, false, 5)
	w.expectRunning("[1]")
	w.submit(2, 1, false, 8)
	w.submit(1, 3, false, 1)
	w.expectRunning("[1]")
	w.end(1, time.Second)
	w.expectRunning("[2 3 4]")
}

func TestClearanceLapsesWhenJobsSlowDown(t *testing.T) {
	w := newWorld(t, 0, Quota{Slots: 1})
	w.submit(1, 100, false, 0)
	w.expectRunning("[1]")
	w.end(1, time.Millisecond)
	if w.expectRunning("[2]"); len(w.cleared) != 19 {
		t.Errorf("%d jobs are cleared, want the 19 that fit the horizon after job 2", len(w.cleared))
	}
	w.now = w.now.Add(time.Second)
	w.settle()
	w.restart(true)
	w.expectRunning("[3]")
}

func TestEventsReachOnlyTheirUsersJobs(t *testing.T) {
	w := newWorld(t, 0, Quota{Slots: 1})
	w.submit(1, 1, false, 0)
	w.expectRunning("[1]")
	if w.Apply(1, 2, Event{Kind: Ended, Run: w.stays[1].Run, Ending: Ending{Result: &Result{}}}); w.jobs[1].State != Running {
		t.Errorf("another user's keeper made the job %s", w.jobs[1].State)
	}
}

func TestOnlyABatchThatIsNotStoredCanBeRetracted(t *testing.T) {
	w := newWorld(t, 0, Quota{Slots: 4})
	w.submit(1, 1, false, 0)
	w.commit()
	w.submit(1, 2, false, 0)
	w.write(true, false)
	w.write(true, false)
	if w.Retract(w.jobs[1].Batch, w.now) || !w.Retract(w.jobs[2].Batch, w.now) {
		t.Error("want the second batch retracted, and not the first")
	}
	w.expectRunning("[1]")
}

func TestALostKeeperOfAnotherUserChangesNothing(t *testing.T) {
	w := newWorld(t, 0, Quota{Slots: 1})
	w.submit(1, 1, false, 0)
	w.expectRunning("[1]")
	if w.Lose(1, Claim{2, w.stays[1].Run}, true, w.now); w.jobs[1].State != Running {
		t.Errorf("the job is %s", w.jobs[1].State)
	}
}

func TestAStartThatWasNeverStoredIsNotRepeated(t *testing.T) {
	w := newWorld(t, 0, Quota{Slots: 1})
	w.submit(1, 1, false, 0)
	w.plan()
	w.commit()
	w.plan()
	w.deliver()
	w.Queue = Load(Changes{w.disk.Settings, w.disk.Hosts, []*Batch{w.disk.Batches[1]}, []Record{w.disk.Records[1]}, nil})
	w.Lose(1, w.stays[1].Claim, false, w.now)
	if w.Recover(1, nil, func(UID) bool { return true }, w.now); w.jobs[1].State != Failed {
		t.Errorf("the job is %s, want it failed as interrupted", w.jobs[1].State)
	}
}

func TestAHostThatCannotStartJobsFailsNone(t *testing.T) {
	w := newCluster(t, 0, Quota{Slots: 1}, 2)
	w.submit(1, 3, false, 0)
	w.jobs[1].Batch.Dir = "/shared"
	w.expectRunning("[1 2]")
	w.tell(w.stays[2], Event{Kind: Ended, Run: w.stays[2].Run, At: w.now, Ending: Ending{Result: &Result{ExitCode: ExitLost}, Unstarted: true}})
	delete(w.stays, 2)
	w.fresh = w.fresh[:1]
	w.expectRunning("[1]")
	w.end(1, time.Second)
	if w.expectRunning("[2]"); w.jobs[2].Home != w.jobs[2].Batch.Origin {
		t.Errorf("the job went back to host %d", w.jobs[2].Home)
	}
}

// With work that grew as the square, this would take hours.
func TestALongListOfJobsToFollow(t *testing.T) {
	const size = 100_000
	w := newWorld(t, 0, Quota{Slots: 1})
	w.submit(1, size, false, 0)
	w.submit(1, size, false, 0, slices.Sorted(maps.Keys(w.jobs))...)
	jobs := w.Visible(0)
	for _, j := range jobs[:size] {
		w.Cancel(j, w.now)
	}
	if err := w.Retry(jobs[size], Limits{}); err == nil {
		t.Error("a job was retried before those that it follows")
	}
	for _, j := range jobs {
		if err := w.Retry(j, Limits{}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAJobThatItsNewHomeRefusesGoesBack(t *testing.T) {
	w := newCluster(t, 0, Quota{Slots: 1}, 2)
	w.submit(1, 1, true, 0)
	w.expectRunning("[1]")
	j := w.jobs[1]
	first := j.Home
	w.Hold(j, true)
	_ = w.Yield(j) // it is movable
	w.expectRunning("[]")
	w.Rehome(j, w.Host(3-first))
	w.Hold(j, false)
	w.expectRunning("[1]")
	w.tell(w.stays[1], Event{Kind: Ended, Run: w.stays[1].Run, Ending: Ending{Result: &Result{ExitCode: ExitLost}, Unrestored: true, HasImage: true}})
	delete(w.stays, 1)
	if w.expectRunning("[1]"); j.Home != first || !w.stays[1].Task.Restore {
		t.Errorf("the job is at home %d, want it restored at %d", j.Home, first)
	}
}
