package queue

import (
	"cmp"
	"slices"
	"time"
)

// Waiting for the disk takes longer than a very short job does. So while a
// user's jobs are that short, those that should start within the horizon are
// cleared ahead. After a power cut they count as having run.
const (
	horizon   = 20 * time.Millisecond
	mostAhead = 64
	briskFor  = 5 * horizon
)

// Hold keeps every job from starting, for this reason; "" lifts it.
func (q *Queue) Hold(reason string) { q.hold = reason }

// Plan returns the orders that are due. Call it after every change, and a few
// times a second besides.
func (q *Queue) Plan(now time.Time) []Order {
	q.plans++
	if q.hold == "" {
		due, blocked := q.choose()
		q.start(due, now)
		q.clearAhead(now)
		if blocked != nil && len(due) == 0 {
			q.makeRoom(blocked, now)
		}
	}
	for _, j := range q.cleared {
		if j.wantedIn != q.plans {
			q.update(j, func() { j.Cleared = false })
		}
	}
	orders := q.orders
	q.orders = nil
	return orders
}

// A claim is a user's place in a round of choosing.
type claim struct {
	next      *Job
	used      Quota
	lastStart uint64
}

// load is the number of slots that a user holds, for each share.
func (q *Queue) load(user UID, slots uint64) float64 {
	return float64(slots) / float64(max(1, q.settings.Users[user].Share))
}

// choose returns the jobs that there is room for, in the order in which they
// should start, and the one that is then next. Nothing overtakes that one, or
// small jobs could keep a large one waiting for ever.
func (q *Queue) choose() (due []*Job, blocked *Job) {
	var claims []*claim
	for _, a := range q.accounts {
		first, _ := a.ready.Min()
		claims = append(claims, &claim{first, a.used, a.lastStart})
	}
	for used := q.used; ; {
		claims = slices.DeleteFunc(claims, q.isVoid)
		if len(claims) == 0 {
			return due, nil
		}
		best := slices.MinFunc(claims, q.compareClaims)
		j := best.next
		if q.host.lacks(used, j.Limits) != "" {
			return due, j
		}
		due, used = append(due, j), used.plus(j.Limits)
		*best = claim{q.following(j), best.used.plus(j.Limits), q.starts + uint64(len(due))}
	}
}

// isVoid reports whether a claim could not be met even on an idle host.
func (q *Queue) isVoid(c *claim) bool {
	return c.next == nil || q.shortage(c.next.Batch.User.UID, c.next.Limits, c.used, Quota{}) != ""
}

// compareClaims puts first the user with the least load, and of equals the one who has waited longest.
func (q *Queue) compareClaims(a, b *claim) int {
	return cmp.Or(
		cmp.Compare(q.load(a.next.Batch.User.UID, a.used.Slots), q.load(b.next.Batch.User.UID, b.used.Slots)),
		cmp.Compare(a.lastStart, b.lastStart),
		cmp.Compare(a.next.ID, b.next.ID))
}

func (q *Queue) following(j *Job) (next *Job) {
	q.account(j.Batch.User.UID).ready.AscendGreaterOrEqual(j, func(other *Job) bool {
		if other != j {
			next = other
		}
		return next == nil
	})
	return next
}

// start starts the jobs up to the first whose clearance is not yet on disk.
func (q *Queue) start(due []*Job, now time.Time) {
	inTurn := true
	for _, j := range due {
		q.clear(j)
		if inTurn = inTurn && q.isStored(j); inTurn {
			q.begin(j, now)
			q.order(j, Start).Task = j.task()
		} else if q.unstored.jobs[j.ID] != nil {
			q.unstored.urgent = true
		}
	}
}

func (q *Queue) clear(j *Job) {
	if j.wantedIn = q.plans; !j.Cleared {
		q.update(j, func() { j.Cleared = true })
		q.unstored.urgent = true
	}
}

func (q *Queue) clearAhead(now time.Time) {
	for _, a := range q.accounts {
		if now.After(a.briskUntil) {
			continue
		}
		var next []*Job
		a.ready.Ascend(func(j *Job) bool {
			next = append(next, j)
			return len(next) < a.ahead
		})
		// Topping up only when half are gone lets one write serve many.
		topUp := len(next) > 0 && !next[len(next)/2].Cleared
		for _, j := range next {
			if topUp || j.Cleared {
				q.clear(j)
			}
		}
	}
}

// notePace learns how long one of the user's runs took.
func (q *Queue) notePace(user UID, ran time.Duration, now time.Time) {
	if a := q.account(user); ran < horizon {
		a.ahead = int(min(mostAhead, max(1, q.used.Slots)*uint64(horizon/max(ran, time.Microsecond))))
		a.briskUntil = now.Add(briskFor)
	}
}

// makeRoom has a movable job saved and requeued, if its user has more than a
// fair part. Where slots cannot be split fairly, users take turns.
func (q *Queue) makeRoom(waiting *Job, now time.Time) {
	claimant := waiting.Batch.User.UID
	has := q.account(claimant).used.Slots
	var victim *Job
	var victimLoad float64
	for _, j := range q.running {
		if j.Intent != "" {
			return // room is being made already
		}
		holder := j.Batch.User.UID
		holds := q.account(holder).used.Slots
		load := q.load(holder, holds)
		unfair := q.load(claimant, has+1) <= q.load(holder, holds-1)
		turnOver := q.load(claimant, has) <= q.load(holder, holds-1) && now.Sub(j.Began) >= q.Turn
		if holder == claimant || !unfair && !turnOver || !j.Movable() || now.Sub(j.refusedAt) < q.Turn {
			continue
		}
		if victim == nil || load > victimLoad || load == victimLoad && j.ID > victim.ID {
			victim, victimLoad = j, load
		}
	}
	if victim != nil {
		q.stop(victim, toYield)
	}
}

// Vacate has every movable job saved and requeued, and returns those that it told.
func (q *Queue) Vacate() (told []*Job) {
	for _, j := range inOrder(q.running) {
		if j.Movable() && j.Intent == "" {
			q.stop(j, toYield)
		}
		if j.Intent != "" {
			told = append(told, j)
		}
	}
	return told
}
