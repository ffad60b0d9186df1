package queue

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// A world is all that surrounds a queue: a disk, keepers and a clock.
type world struct {
	*testing.T
	*Queue
	random *rand.Rand
	now    time.Time
	quota  Quota

	disk struct {
		Settings *Settings
		Batches  map[ID]*Batch
		Records  map[ID]Record
	}
	writing *Changes

	unsent   []Order
	stays    map[ID]*stay // the runs that are going on
	history  []Event
	owners   map[ID]UID
	images   map[ID]bool
	fresh    []ID // the jobs started from the beginning, in order
	promised []ID // those that their submitters know to be on disk
}

type stay struct {
	Order
	told Verb
}

func newWorld(t *testing.T, seed uint64, quota Quota) *world {
	w := &world{T: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), quota: quota,
		stays: map[ID]*stay{}, owners: map[ID]UID{}, images: map[ID]bool{}}
	w.disk.Batches, w.disk.Records = map[ID]*Batch{}, map[ID]Record{}
	w.restart(false)
	return w
}

func (w *world) submit(user UID, count int, movable bool, mem uint64, after ...ID) {
	b := &Batch{Setting: Setting{User: User{UID: user}}, Commands: []Command{{Args: []Text{"job"}}}, Indices: make([]uint64, count), After: after}
	if b.Limits.Mem = mem; movable {
		b.Commands[0].Program.Features = []string{"move"}
	}
	_, _ = w.Submit(b) // it may refuse to follow a job
}

func (w *world) plan() { w.unsent = append(w.unsent, w.Plan(w.now)...) }

// write begins a commit, or ends the one that has begun.
func (w *world) write(lands, known bool) {
	if w.writing == nil {
		w.writing = new(w.Changes())
		return
	}
	if lands {
		if w.writing.Settings != nil {
			w.disk.Settings = w.writing.Settings
		}
		for _, b := range w.writing.Added {
			w.disk.Batches[b.First] = b
			for i := 0; i < b.Size() && known; i++ {
				w.promised = append(w.promised, b.First+ID(i))
			}
		}
		for _, record := range w.writing.Records {
			w.disk.Records[record.ID] = record
		}
	}
	w.Stored(lands && known)
	w.writing = nil
}

func (w *world) deliver() {
	for _, order := range w.unsent {
		id := order.Run.Job
		if order.Verb != Start {
			if w.stays[id] != nil && order.Verb != SetLimits {
				w.stays[id].told = order.Verb
			}
			continue
		}
		if w.stays[id] != nil || !order.Task.Restore && slices.Contains(w.fresh, id) {
			w.Fatalf("job %d started twice", id)
		}
		for _, earlier := range w.jobs[id].Batch.After {
			if w.jobs[earlier].State != Done {
				w.Fatalf("job %d started before job %d was done", id, earlier)
			}
		}
		if !order.Task.Restore {
			w.fresh = append(w.fresh, id)
		}
		w.stays[id], w.owners[id] = &stay{Order: order}, order.Task.User.UID
		w.history = append(w.history, Event{Kind: Began, Run: order.Run, At: w.now})
	}
	w.unsent = nil
	var used Quota
	for _, s := range w.stays {
		used = used.plus(s.Limits)
	}
	if used.Slots > w.quota.Slots || used.Mem > w.quota.Mem {
		w.Fatalf("%+v is in use, of %+v", used, w.quota)
	}
}

// end ends a run as it was told to, or else with success.
func (w *world) end(id ID, ran time.Duration) {
	ending := Ending{Result: &Result{At: w.now}, Ran: ran}
	switch s := w.stays[id]; {
	case s.Task.Restore && !w.images[id]:
		ending.Result.ExitCode = ExitLost
	case s.told == Stop:
		ending, w.images[id] = Ending{Stopped: true, HasImage: true, Ran: ran}, true
	case s.told == Cancel:
		ending.Result = Cancellation(w.now)
	}
	event := Event{Kind: Ended, Run: w.stays[id].Run, At: w.now, Ending: ending}
	delete(w.stays, id)
	w.history = append(w.history, event)
	w.Apply(w.owners[id], event)
}

// restart kills the daemon, and with a reboot the keepers too.
func (w *world) restart(reboot bool) {
	if w.writing != nil {
		w.write(w.random.IntN(2) == 0, false)
	}
	if w.unsent = nil; reboot {
		w.stays, w.history = map[ID]*stay{}, nil
	}
	stored := Changes{Settings: w.disk.Settings, Records: slices.Collect(maps.Values(w.disk.Records))}
	for _, first := range slices.Sorted(maps.Keys(w.disk.Batches)) {
		stored.Added = append(stored.Added, w.disk.Batches[first])
	}
	var loaded Changes
	if data, err := json.Marshal(stored); err != nil || json.Unmarshal(data, &loaded) != nil {
		w.Fatalf("cannot store %+v", stored)
	}
	w.Queue = Load(loaded, w.quota)
	w.Turn = time.Second
	kept := make(map[Run]bool)
	for _, event := range w.history {
		w.Apply(w.owners[event.Run.Job], event)
		kept[event.Run] = event.Kind == Began
	}
	w.Recover(kept, func(UID) bool { return !reboot }, w.now)
	w.commit()
}

func (w *world) commit() {
	for w.writing != nil || w.Changed() {
		w.write(true, true)
	}
}

// settle lets every order be carried out, while no job ends by itself.
func (w *world) settle() {
	for range 20 {
		w.plan()
		w.commit()
		w.deliver()
		for _, id := range w.staying() {
			if w.stays[id].told != "" {
				w.end(id, time.Second)
			}
		}
	}
}

func (w *world) staying() []ID { return slices.Sorted(maps.Keys(w.stays)) }

func (w *world) expectRunning(want string) {
	w.Helper()
	if w.settle(); fmt.Sprint(w.staying()) != want {
		w.Fatalf("jobs %v are running, want %s", w.staying(), want)
	}
}

func (w *world) step(reboots bool) {
	w.now = w.now.Add(time.Duration(w.random.IntN(20)) * time.Millisecond)
	some := w.jobs[ID(w.random.IntN(len(w.jobs)+1))]
	switch roll := w.random.IntN(100); {
	case roll < 5:
		w.submit(UID(1+w.random.IntN(3)), 1+w.random.IntN(9), w.random.IntN(2) == 0, w.random.Uint64N(7))
	case roll < 7 && some != nil:
		w.submit(some.Batch.User.UID, 2, false, 0, some.ID)
	case roll < 8 && some != nil:
		w.Cancel(some, w.now)
	case roll < 10 && some != nil:
		_ = w.Suspend(some) // many cannot be
	case roll < 13:
		w.restart(reboots && w.random.IntN(3) == 0)
	case roll < 55:
		w.write(w.random.IntN(20) > 0, w.random.IntN(20) > 0)
	case roll < 80:
		w.deliver()
	case len(w.stays) > 0:
		w.end(w.staying()[w.random.IntN(len(w.stays))], time.Duration(w.random.IntN(30))*time.Millisecond)
	}
	w.plan()
}

func TestNoJobIsLostOrStartedTwice(t *testing.T) {
	for seed := range uint64(120) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			w, reboots := newWorld(t, seed, Quota{Slots: 1 + seed%4, Mem: 10}), seed%3 == 0
			for range 600 {
				w.step(reboots)
			}
			for round := 0; slices.ContainsFunc(w.Visible(0), func(j *Job) bool { return !j.State.Ended() }); round++ {
				if round > 2*len(w.jobs) {
					t.Fatalf("the queue stands still: %+v", w.Views(w.Visible(0), "", w.now))
				}
				for _, j := range w.Visible(0) {
					if j.State == Suspended && w.Resume(j, Limits{}) != nil {
						w.Cancel(j, w.now)
					}
				}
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
	if err := w.SetQuota(0, &User{UID: 2}, Quota{Share: 3}); err != nil {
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
	if w.Apply(2, Event{Kind: Ended, Run: w.stays[1].Run, Ending: Ending{Result: &Result{}}}); w.jobs[1].State != Running {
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
