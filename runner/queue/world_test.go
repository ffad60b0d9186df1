package queue

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/acc/acc/runner/trust"
)

// A world is all that surrounds a queue: a disk, keepers and a clock.
type world struct {
	*testing.T
	*Queue
	random *rand.Rand
	now    time.Time
	quota  Quota // of each host
	size   HostID

	disk struct {
		Settings *Settings
		Hosts    []Host
		Batches  map[ID]*Batch
		Records  map[ID]Record
	}
	writing *Changes

	unsent   []Order
	stays    map[ID]*stay // the runs that are going on
	history  map[HostID][]Event
	owners   map[ID]UID
	images   map[ID]bool
	fresh    []ID // the jobs started from the beginning, in order
	promised []ID // those that their submitters know to be on disk
}

type stay struct {
	Order
	told    Verb
	at      HostID // where it takes a slot, once it does
	move    *Order // under way
	attempt int
	moves   int
}

func newWorld(t *testing.T, seed uint64, quota Quota) *world { return newCluster(t, seed, quota, 1) }

func newCluster(t *testing.T, seed uint64, quota Quota, size HostID) *world {
	w := &world{T: t, random: rand.New(rand.NewPCG(seed, 0)), now: time.Unix(1e9, 0), quota: quota, size: size,
		stays: map[ID]*stay{}, history: map[HostID][]Event{}, owners: map[ID]UID{}, images: map[ID]bool{}}
	w.disk.Batches, w.disk.Records = map[ID]*Batch{}, map[ID]Record{}
	w.restart(false)
	return w
}

func (w *world) submit(user UID, count int, movable bool, mem uint64, after ...ID) {
	b := &Batch{Setting: Setting{User: User{UID: user}}, Commands: []Command{{Args: []Text{"job"}}}, Indices: make([]uint64, count), After: after}
	b.Origin, b.Dir = w.someHost(), []Text{"/shared/work", "/home"}[w.random.IntN(2)]
	if b.Limits.Mem = mem; movable {
		b.Commands[0].Program.Features = []string{"move"}
	}
	_, _ = w.Submit(b) // it may refuse to follow a job
}

func (w *world) someHost() HostID { return 1 + HostID(w.random.IntN(int(w.size))) }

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
		if w.writing.Hosts != nil {
			w.disk.Hosts = w.writing.Hosts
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
			switch s := w.stays[id]; {
			case s == nil || s.Run != order.Run || order.Verb == SetLimits:
			case order.Verb != Move:
				s.told = order.Verb
			case order.Attempt > s.attempt:
				s.move, s.attempt = &order, order.Attempt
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
		if !order.Task.Departs {
			w.stays[id].at = order.Home
		}
		w.history[order.Home] = append(w.history[order.Home], Event{Kind: Began, Run: order.Run, At: w.now})
	}
	w.unsent = nil
	used := make(map[HostID]Quota)
	for _, s := range w.stays {
		if used[s.at] = used[s.at].plus(s.Limits); s.at != 0 && (used[s.at].Slots > w.quota.Slots || used[s.at].Mem > w.quota.Mem) {
			w.Fatalf("%+v is in use on host %d, of %+v", used[s.at], s.at, w.quota)
		}
	}
}

// arrive ends a move, of which one in five fails.
func (w *world) arrive(s *stay) {
	if s.move == nil {
		return
	}
	defer func() { s.move = nil }()
	event := Event{Kind: Moved, Run: s.Run, At: w.now}
	switch fails := w.random.IntN(5) == 0; {
	case fails && s.at == 0:
		s.told = Stop
		return
	case fails:
		event.Text = "refused"
	default:
		s.at, s.moves = s.move.To.ID, s.moves+1
	}
	event.Arrival = Arrival{Attempt: s.attempt, Host: s.at, Moves: s.moves}
	w.tell(s, event)
}

func (w *world) tell(s *stay, event Event) {
	w.history[s.Home] = append(w.history[s.Home], event)
	w.Apply(s.Home, w.owners[s.Run.Job], event)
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
	w.tell(w.stays[id], Event{Kind: Ended, Run: w.stays[id].Run, At: w.now, Ending: ending})
	delete(w.stays, id)
}

// restart kills the controller, and with a reboot every keeper too.
func (w *world) restart(reboot bool) {
	if w.writing != nil {
		w.write(w.random.IntN(2) == 0, false)
	}
	if w.unsent = nil; reboot {
		w.stays, w.history = map[ID]*stay{}, map[HostID][]Event{}
	}
	stored := Changes{Settings: w.disk.Settings, Hosts: w.disk.Hosts, Records: slices.Collect(maps.Values(w.disk.Records))}
	for _, first := range slices.Sorted(maps.Keys(w.disk.Batches)) {
		stored.Added = append(stored.Added, w.disk.Batches[first])
	}
	var loaded Changes
	if data, err := json.Marshal(stored); err != nil || json.Unmarshal(data, &loaded) != nil {
		w.Fatalf("cannot store %+v", stored)
	}
	w.Queue = Load(loaded)
	w.Turn = time.Second
	for id := range w.size {
		w.attach(id+1, reboot)
	}
}

// attach begins a session of a host's. Orders of the last one that it has not had are lost.
func (w *world) attach(id HostID, rebooted bool) {
	w.plan()
	w.unsent = slices.DeleteFunc(w.unsent, func(order Order) bool { return order.Home == id })
	if _, err := w.Admit(trust.Fingerprint(fmt.Sprint(id)), Profile{Name: fmt.Sprint(id), Machine: w.quota, Shared: []string{"/shared"}}); err != nil {
		w.Fatal(err)
	}
	w.SetPresence(id, Silent)
	kept := make(map[Claim]bool)
	for _, event := range w.history[id] {
		w.Apply(id, w.owners[event.Run.Job], event)
		claim := Claim{w.owners[event.Run.Job], event.Run}
		if kept[claim] = true; event.Kind == Ended {
			delete(kept, claim)
		}
	}
	w.Recover(id, kept, func(UID) bool { return !rebooted }, w.now)
	w.commit()
	w.SetPresence(id, Up)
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
			if w.arrive(w.stays[id]); w.stays[id].told != "" {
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
	case roll < 15:
		w.attach(w.someHost(), false)
	case roll < 25 && some != nil:
		_ = w.Move(some, w.Host(w.someHost())) // many cannot
	case roll < 33 && len(w.stays) > 0:
		w.arrive(w.stays[w.staying()[w.random.IntN(len(w.stays))]])
	case roll < 60:
		w.write(w.random.IntN(20) > 0, w.random.IntN(20) > 0)
	case roll < 80:
		w.deliver()
	case len(w.stays) > 0:
		w.end(w.staying()[w.random.IntN(len(w.stays))], time.Duration(w.random.IntN(30))*time.Millisecond)
	}
	w.plan()
}
