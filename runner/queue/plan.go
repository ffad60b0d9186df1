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

// Halt keeps every job from starting, for this reason; "" lifts it.
func (q *Queue) Halt(reason string) { q.halt = reason }

func (q *Queue) whyHalted() string {
	for _, h := range q.hosts {
		if h.presence == awaited {
			return cmp.Or(q.halt, "waiting to hear from "+h.Name)
		}
	}
	return q.halt
}

// Plan returns the orders that are due. Call it after every change, and a few
// times a second besides.
func (q *Queue) Plan(now time.Time) []Order {
	q.plans++
	if q.whyHalted() == "" {
		q.orderStoredMoves()
		q.failOver(now)
		due, blocked := q.choose(now)
		q.start(due, now)
		q.clearAhead(now)
		if len(due) == 0 {
			for _, j := range blocked {
				q.makeRoom(j, now)
			}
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
	heads     []*Job // the next job of each lane, in order
	used      Quota
	lastStart uint64
}

// A choice is a job that is due.
type choice struct {
	*Job
	site
}

// load is the number of slots that a user holds, for each share.
func (q *Queue) load(user UID, slots uint64) float64 {
	return float64(slots) / float64(max(1, q.settings.Users[user].Share))
}

// choose returns the jobs that there is room for, in the order in which they
// should start, and those that are then next. Nothing overtakes one of those on
// a host that it could use, or small jobs could keep a large one waiting for ever.
func (q *Queue) choose(now time.Time) (due []choice, blocked []*Job) {
	var claims []*claim
	for _, a := range q.accounts {
		claims = append(claims, &claim{a.heads(), a.used, a.lastStart})
	}
	for room := (round{make(map[*Host]Quota), make(map[*Host]bool)}); ; {
		claims = slices.DeleteFunc(claims, q.isVoid)
		if len(claims) == 0 {
			return due, blocked
		}
		best := slices.MinFunc(claims, q.compareClaims)
		j, sites := best.heads[0], q.sites(best.heads[0], now)
		best.heads = best.heads[1:]
		s, fits := room.best(q, j, sites)
		if !fits {
			if slices.ContainsFunc(sites, func(s site) bool { return !room.closed[s.host] }) {
				blocked = append(blocked, j)
			}
			for _, s := range sites {
				room.closed[s.host] = true
			}
			continue
		}
		due, room.taken[s.host] = append(due, choice{j, s}), room.used(s.host).plus(j.Limits)
		best.used, best.lastStart = best.used.plus(j.Limits), q.starts+uint64(len(due))
		if next := q.following(j); next != nil {
			best.heads = slices.SortedFunc(slices.Values(append(best.heads, next)), byID)
		}
	}
}

func (a *account) heads() (heads []*Job) {
	for _, ready := range a.ready {
		if first, found := ready.Min(); found {
			heads = append(heads, first)
		}
	}
	slices.SortFunc(heads, byID)
	return heads
}

// isVoid reports whether a claim could not be met even on idle hosts.
func (q *Queue) isVoid(c *claim) bool {
	return len(c.heads) == 0 || q.userShortage(c.heads[0].Batch.User.UID, c.heads[0].Limits, c.used) != ""
}

// compareClaims puts first the user with the least load, and of equals the one who has waited longest.
func (q *Queue) compareClaims(a, b *claim) int {
	return cmp.Or(
		cmp.Compare(q.load(a.heads[0].Batch.User.UID, a.used.Slots), q.load(b.heads[0].Batch.User.UID, b.used.Slots)),
		cmp.Compare(a.lastStart, b.lastStart),
		byID(a.heads[0], b.heads[0]))
}

func (q *Queue) following(j *Job) (next *Job) {
	q.account(j.Batch.User.UID).ready[j.lane()].AscendGreaterOrEqual(j, func(other *Job) bool {
		if other != j {
			next = other
		}
		return next == nil
	})
	return next
}

// start starts the jobs up to the first whose clearance is not yet on disk.
func (q *Queue) start(due []choice, now time.Time) {
	inTurn := true
	for _, c := range due {
		j := c.Job
		q.clear(j, c.site)
		if inTurn = inTurn && q.isStored(j); inTurn {
			q.begin(j, now)
			q.order(j, Start).Task = q.task(j)
			q.orderMove(j)
		} else if q.unstored.jobs[j.ID] != nil {
			q.unstored.urgent = true
		}
	}
}

func (q *Queue) clear(j *Job, s site) {
	if j.wantedIn = q.plans; !j.Cleared || j.Home != s.home.ID || j.Site != s.host.ID {
		q.update(j, func() { j.Cleared, j.Home, j.Site, j.Leased = true, s.home.ID, s.host.ID, j.Portable })
		q.unstored.urgent = true
	}
}

func (q *Queue) clearAhead(now time.Time) {
	for _, a := range q.accounts {
		ready, home := a.ready[a.brisk], q.Host(a.brisk.origin)
		if now.After(a.briskUntil) || ready == nil || home.presence != Up || home.closing {
			continue
		}
		next := make([]*Job, 0, a.ahead)
		ready.Ascend(func(j *Job) bool {
			next = append(next, j)
			return len(next) < a.ahead
		})
		// Topping up only when half are gone lets one write serve many.
		topUp := len(next) > 0 && !next[len(next)/2].Cleared
		for _, j := range next {
			if j.wantedIn != q.plans && (topUp || j.Cleared) {
				q.clear(j, site{home, home})
			}
		}
	}
}

// notePace learns how long one of a user's runs took.
func (q *Queue) notePace(j *Job, ran time.Duration, now time.Time) {
	if a := q.account(j.Batch.User.UID); ran < horizon {
		a.ahead = int(min(mostAhead, max(1, q.Host(j.Home).used.Slots)*uint64(horizon/max(ran, time.Microsecond))))
		a.brisk, a.briskUntil = j.lane(), now.Add(briskFor)
	}
}

// makeRoom has a movable job saved and requeued, if its user has more than a
// fair part. Where slots cannot be split fairly, users take turns.
func (q *Queue) makeRoom(waiting *Job, now time.Time) {
	claimant := waiting.Batch.User.UID
	has := q.account(claimant).used.Slots
	var victim *Job
	var victimLoad float64
	sites := q.sites(waiting, now)
	for _, j := range q.running {
		if q.Host(j.Home).presence != Up || !slices.ContainsFunc(sites, func(s site) bool { return s.host.ID == j.Host }) {
			continue
		}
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

// Vacate closes a host until its presence is next set, has every movable job
// that needs it saved and requeued, and returns those that it told.
func (q *Queue) Vacate(host *Host) (told []*Job) {
	host.closing = true
	for _, j := range inOrder(q.running) {
		if j.Needs(host.ID) {
			if _ = q.Yield(j); j.Intent != "" { // the others run on
				told = append(told, j)
			}
		}
	}
	return told
}
