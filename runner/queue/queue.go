// Package queue decides which job runs when. It does no I/O and reads no clock.
//
// Its owner feeds it users' requests and keepers' [Event]s, and after each calls
// [Queue.Plan] for the [Order]s to carry out. Meanwhile it stores what
// [Queue.Changes] returns, and says so with [Queue.Stored].
//
// No job starts twice, because none starts until the disk says that it may have:
// see [Record.Cleared].
package queue

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/btree"
)

// The most jobs in one submission, and of one user.
const (
	MaxBatch = 250_000
	MaxJobs  = 1_000_000
)

// The kinds of refusal that callers may tell apart.
var (
	ErrUnknown = errors.New("there is no job")
	ErrDenied  = errors.New("permission denied")
)

// A Queue is every job of one host. It is for one goroutine at a time.
type Queue struct {
	// Admin may do anything, to anyone's jobs.
	Admin UID
	// Turn is how long a movable job may keep a slot from a user who has as good a claim.
	Turn time.Duration

	settings Settings
	host     Quota // settings.Host, with defaults filled in
	machine  Quota
	used     Quota
	hold     string // why no job may start
	accounts map[UID]*account

	jobs       map[ID]*Job
	batches    []*Batch // by First
	tokens     map[token]*Batch
	dependents map[ID][]*Batch
	running    map[ID]*Job
	cleared    map[ID]*Job

	plans, starts uint64
	orders        []Order
	unstored      journal
	storing       journal
}

type token struct {
	user UID
	text string
}

// An account is a user's part of the queue.
type account struct {
	name      string
	jobs      int
	used      Quota
	ready     *btree.BTreeG[*Job] // queued, and waiting for no other job
	lastStart uint64
	// Until briskUntil, this many of the ready jobs are cleared ahead.
	ahead      int
	briskUntil time.Time
}

// Load rebuilds a queue from all that was stored. The machine's quota stands
// wherever the host's is not set. Before the first Plan, replay the keepers'
// events and call Recover.
func Load(stored Changes, machine Quota) *Queue {
	q := &Queue{
		settings:   Settings{Next: 1},
		machine:    machine,
		accounts:   make(map[UID]*account),
		jobs:       make(map[ID]*Job),
		tokens:     make(map[token]*Batch),
		dependents: make(map[ID][]*Batch),
		running:    make(map[ID]*Job),
		cleared:    make(map[ID]*Job),
		unstored:   newJournal(),
	}
	if stored.Settings != nil {
		q.settings = *stored.Settings
	}
	q.host = q.settings.Host.over(machine)
	records := make(map[ID]Record, len(stored.Records))
	for _, record := range stored.Records {
		records[record.ID] = record
	}
	for _, batch := range stored.Added {
		q.add(batch, records)
	}
	return q
}

// Submit numbers a batch's jobs and queues them. It returns the batch, or an
// earlier one with the same token.
func (q *Queue) Submit(b *Batch) (*Batch, error) {
	if earlier := q.Submitted(b.User.UID, b.Token); earlier != nil {
		return earlier, nil
	}
	if b.Size() > MaxBatch {
		return nil, fmt.Errorf("%d jobs are too many: submit at most %d at once", b.Size(), MaxBatch)
	}
	if has := q.account(b.User.UID).jobs; has+b.Size() > MaxJobs {
		return nil, fmt.Errorf("you have %d jobs, and may have %d: remove old ones with accrun clean", has, MaxJobs)
	}
	if err := q.checkRoom(b.User.UID, b.Limits); err != nil {
		return nil, err
	}
	if _, err := q.Find(b.User.UID, b.After...); err != nil {
		return nil, fmt.Errorf("--after: %w", err)
	}
	if err := q.checkAwaited(b); err != nil {
		return nil, err
	}
	b.First = q.settings.Next
	q.settings.Next += ID(b.Size())
	q.unstored.settings, q.unstored.added[b.First] = true, b
	q.add(b, nil)
	return b, nil
}

// Submitted returns the user's batch with this token, or nil.
func (q *Queue) Submitted(user UID, text string) *Batch { return q.tokens[token{user, text}] }

func (q *Queue) add(b *Batch, records map[ID]Record) {
	q.batches = append(q.batches, b)
	if b.Token != "" {
		q.tokens[token{b.User.UID, b.Token}] = b
	}
	b.awaited = nil
	for _, id := range b.After {
		if other := q.jobs[id]; other != nil && other.State != Done && !b.awaited[id] {
			if b.awaited == nil {
				b.awaited = make(map[ID]bool)
			}
			b.awaited[id], q.dependents[id] = true, append(q.dependents[id], b)
		}
	}
	owner := q.account(b.User.UID)
	owner.name, owner.jobs = b.User.Name, owner.jobs+b.Size()
	b.jobs = make([]Job, b.Size())
	for i := range b.jobs {
		id := b.First + ID(i)
		record, changed := records[id]
		if !changed {
			record = Record{ID: id, State: Queued, Limits: b.Limits}
		}
		b.jobs[i] = Job{Record: record, Batch: b}
		q.jobs[id] = &b.jobs[i]
		q.index(&b.jobs[i])
	}
}

func (q *Queue) account(user UID) *account {
	if q.accounts[user] == nil {
		q.accounts[user] = &account{ready: btree.NewG(32, func(a, b *Job) bool { return a.ID < b.ID })}
	}
	return q.accounts[user]
}

// update is the one way to change a record. It keeps the indexes and the journal in step.
func (q *Queue) update(j *Job, change func()) {
	q.unindex(j)
	change()
	if j.State != Queued {
		j.Cleared = false
	}
	if j.State != Running {
		j.Intent, j.saving = "", false
	}
	q.index(j)
	q.unstored.jobs[j.ID] = j
}

func (q *Queue) index(j *Job) {
	switch owner := q.account(j.Batch.User.UID); {
	case j.State == Running:
		q.running[j.ID] = j
		q.used, owner.used = q.used.plus(j.Limits), owner.used.plus(j.Limits)
	case j.State == Queued && len(j.Batch.awaited) == 0:
		owner.ready.ReplaceOrInsert(j)
	}
	if j.Cleared {
		q.cleared[j.ID] = j
	}
}

func (q *Queue) unindex(j *Job) {
	switch owner := q.account(j.Batch.User.UID); j.State {
	case Running:
		delete(q.running, j.ID)
		q.used, owner.used = q.used.minus(j.Limits), owner.used.minus(j.Limits)
	case Queued:
		owner.ready.Delete(j)
	}
	delete(q.cleared, j.ID)
}

// Find returns the jobs, if they all exist and the caller may see them.
func (q *Queue) Find(caller UID, ids ...ID) ([]*Job, error) {
	jobs := make([]*Job, len(ids))
	for i, id := range ids {
		switch jobs[i] = q.jobs[id]; {
		case jobs[i] == nil:
			return nil, fmt.Errorf("%w %d: accrun ls shows yours", ErrUnknown, id)
		case !q.maySee(caller, jobs[i].Batch):
			return nil, fmt.Errorf("%w: job %d is another user's", ErrDenied, id)
		}
	}
	return jobs, nil
}

func (q *Queue) maySee(caller UID, b *Batch) bool { return caller == b.User.UID || caller == q.Admin }

// Visible returns, in order, the jobs that the caller may see.
func (q *Queue) Visible(caller UID) (jobs []*Job) {
	for _, b := range q.batches {
		for i := 0; i < len(b.jobs) && q.maySee(caller, b); i++ {
			jobs = append(jobs, &b.jobs[i])
		}
	}
	return jobs
}

func inOrder(jobs map[ID]*Job) []*Job {
	return slices.SortedFunc(maps.Values(jobs), func(a, b *Job) int { return cmp.Compare(a.ID, b.ID) })
}
