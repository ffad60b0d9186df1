// Package queue decides which job runs when and where. It does no I/O and reads no clock.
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

// A Queue is every job and host of a cluster. It is for one goroutine at a time.
type Queue struct {
	// Admin may do anything, to anyone's jobs.
	Admin UID
	// Turn is how long a movable job may keep a slot from a user who has as good a claim.
	Turn time.Duration
	// Lease is how long a host that has fallen silent may still run leased jobs.
	Lease time.Duration
	// Burden, if set, steers jobs away from an origin that is busy or slow.
	Burden Burden

	settings Settings
	hosts    []*Host // by ID
	halt     string  // why no job may start
	accounts map[UID]*account

	jobs       map[ID]*Job
	batches    []*Batch // by First
	tokens     map[token]*Batch
	dependents map[ID][]*Batch
	running    map[ID]*Job
	cleared    map[ID]*Job
	portable   map[ID]*Job
	doubtful   []*Job
	unordered  []*Job // their moves wait for the disk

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
	ready     map[lane]*btree.BTreeG[*Job] // queued, and waiting for no other job
	lastStart uint64
	shunned   shunning
	// Until briskUntil, this many of the ready jobs of one lane are cleared ahead.
	brisk      lane
	ahead      int
	briskUntil time.Time
}

// Load rebuilds a queue from all that was stored. No job starts until each host's presence has been set.
func Load(stored Changes) *Queue {
	q := &Queue{
		settings:   Settings{Next: 1},
		accounts:   make(map[UID]*account),
		jobs:       make(map[ID]*Job),
		tokens:     make(map[token]*Batch),
		dependents: make(map[ID][]*Batch),
		running:    make(map[ID]*Job),
		cleared:    make(map[ID]*Job),
		portable:   make(map[ID]*Job),
		unstored:   newJournal(),
	}
	if stored.Settings != nil {
		q.settings = *stored.Settings
	}
	for _, h := range stored.Hosts {
		if h.Removed {
			h.presence = Down
		}
		q.hosts = append(q.hosts, &h)
	}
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
	if err := q.checkPlace(b); err != nil {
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

// checkPlace refuses a batch that has a job with nowhere to run.
func (q *Queue) checkPlace(b *Batch) error {
	for i := range b.Commands {
		j := &Job{Record: b.fresh(b.First + ID(i)), Batch: b}
		if err := q.checkRoom(j, b.Limits); err != nil {
			return err
		}
		if host := q.Host(b.Host); host != nil && b.Host != b.Origin {
			if _, why := q.siteOn(j, host); why != "" {
				return fmt.Errorf("--host: %s", why)
			}
		}
	}
	return nil
}

// fresh returns the record of a job that is as it was submitted.
func (b *Batch) fresh(id ID) Record {
	return Record{ID: id, State: Queued, Limits: b.Limits, Whereabouts: Whereabouts{Want: b.Host}}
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
			record = b.fresh(id)
		}
		b.jobs[i] = Job{Record: record, Batch: b, doubtful: record.Cleared}
		q.jobs[id] = &b.jobs[i]
		if q.index(&b.jobs[i]); record.Cleared {
			q.doubtful = append(q.doubtful, &b.jobs[i])
		}
	}
}

func (q *Queue) account(user UID) *account {
	if q.accounts[user] == nil {
		q.accounts[user] = &account{ready: make(map[lane]*btree.BTreeG[*Job])}
	}
	return q.accounts[user]
}

// update is the one way to change a record. It keeps the indexes and the journal in step.
func (q *Queue) update(j *Job, change func()) {
	q.unindex(j)
	change()
	if j.State != Queued {
		j.Cleared, j.doubtful = false, false
	}
	if j.State != Running {
		j.Intent, j.saving, j.To = "", false, 0
	}
	q.index(j)
	q.unstored.jobs[j.ID] = j
}

func (q *Queue) index(j *Job) {
	switch owner := q.account(j.Batch.User.UID); {
	case j.State == Running:
		q.running[j.ID] = j
		q.draw(j, Quota.plus)
	case j.State == Queued && len(j.Batch.awaited) == 0 && !j.doubtful && !j.held:
		if owner.ready[j.lane()] == nil {
			owner.ready[j.lane()] = btree.NewG(32, func(a, b *Job) bool { return a.ID < b.ID })
		}
		owner.ready[j.lane()].ReplaceOrInsert(j)
	}
	if j.Cleared && !j.doubtful {
		q.cleared[j.ID] = j
	}
	if j.Portable && !j.State.Ended() {
		q.portable[j.ID] = j
	}
}

func (q *Queue) unindex(j *Job) {
	if j.State == Running {
		delete(q.running, j.ID)
		q.draw(j, Quota.minus)
	} else if ready := q.account(j.Batch.User.UID).ready[j.lane()]; ready != nil {
		ready.Delete(j)
	}
	delete(q.cleared, j.ID)
	delete(q.portable, j.ID)
}

// draw adds a running job to the quotas that it uses, or takes it from them.
func (q *Queue) draw(j *Job, change func(Quota, Limits) Quota) {
	owner := q.account(j.Batch.User.UID)
	owner.used = change(owner.used, j.Limits)
	for _, h := range []*Host{q.Host(j.Host), q.Host(j.To)} {
		if h != nil {
			h.used = change(h.used, j.Limits)
		}
	}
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

// CheckName refuses a user whose number is, on another host, someone else's.
func (q *Queue) CheckName(user User) error {
	if a := q.accounts[user.UID]; len(q.hosts) > 1 && a != nil && a.jobs > 0 && a.name != user.Name {
		return fmt.Errorf("%w: in this cluster user %d is %s, not %s; each user needs one number and name on all hosts", ErrDenied, user.UID, a.name, user.Name)
	}
	return nil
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
	return slices.SortedFunc(maps.Values(jobs), byID)
}

func byID(a, b *Job) int { return cmp.Compare(a.ID, b.ID) }
