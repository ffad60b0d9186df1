package queue

import (
	"fmt"
	"slices"
	"time"
)

// Origin returns the host that has a job's program, image and logs.
func (q *Queue) Origin(j *Job) *Host { return q.Host(j.origin()) }

// BackupFor picks the host that is to keep a copy of a job's checkpoint, or returns nil.
func (q *Queue) BackupFor(j *Job, except []HostID) *Host {
	home := q.Host(j.Home)
	others := slices.DeleteFunc(q.Members(), func(h *Host) bool {
		return h == home || h.closedTo(j.Batch.User) != "" || slices.Contains(except, h.ID)
	})
	if len(others) == 0 || j.State == Done || home.presence != Up {
		return nil
	}
	rank := func(h *Host) []float64 {
		canGoOn := h.unfitAsHome(j, home) == "" && j.SharesDir(h, home)
		return []float64{unless(canGoOn), unless(h.ID == j.Backup), float64((uint64(h.ID) + uint64(j.ID)) % uint64(len(q.hosts)))}
	}
	return slices.MinFunc(others, func(a, b *Host) int { return slices.Compare(rank(a), rank(b)) })
}

// BackedUp records that a host has a copy, which was saved at that time, or none
// if the host is nil. Portable says that it needs no file that is not shared with that host.
func (q *Queue) BackedUp(j *Job, h *Host, saved time.Time, portable bool) {
	var id HostID
	if h != nil {
		id, portable = h.ID, portable && h.unfitAsHome(j, q.Host(j.Home)) == ""
	}
	if !portable {
		saved = time.Time{}
	}
	if j.Backup == id && j.Portable == portable && j.Copied.Equal(saved) {
		return
	}
	if q.update(j, func() { j.Backup, j.Portable, j.Copied = id, portable, saved }); j.State == Running && (j.Leased || j.leasing) {
		q.order(j, Lease)
	}
}

// Hold keeps a job from starting.
func (q *Queue) Hold(j *Job, held bool) {
	q.unindex(j)
	j.held = held
	q.index(j)
}

// BeginCopy keeps a job at its home until EndCopy. It reports false if another copy is under way.
func (q *Queue) BeginCopy(j *Job) bool {
	free := !j.copying
	j.copying = true
	return free
}

// EndCopy follows a BeginCopy that reported true.
func (q *Queue) EndCopy(j *Job) { j.copying = false }

func (r *Record) adoptBackup() {
	r.Home, r.Backup, r.Portable, r.Saved = r.Backup, 0, false, true
}

// KillWithin is how far into its home's lease a leased job is killed. The rest
// leaves time for its process on another host to notice.
func KillWithin(lease time.Duration) time.Duration { return lease / 2 }

// GuestPatience is how long such a process outlives its connection to home.
func GuestPatience(lease time.Duration) time.Duration { return lease * 2 / 5 }

// failOver gives a new home to the jobs that need nothing from one that is down.
func (q *Queue) failOver(now time.Time) {
	for _, j := range q.portable {
		if j.State == Running && !j.Leased && !j.leasing {
			j.leasing = true
			q.order(j, Lease)
		}
		mayRun := (j.State == Running || j.doubtful) && !j.Leased
		if mayRun || j.copying || q.Host(j.Home).presence != Down || q.Host(j.Backup).presence != Up {
			continue
		}
		lost := q.Host(j.Home).Name
		if j.doubtful {
			q.begin(j, now)
		}
		if j.State == Running {
			q.endRun(j, Ending{}, now)
		}
		q.update(j, func() { j.adoptBackup() })
		j.Notice = "lost its home, " + lost
	}
}

// CheckRehome says why a job's home cannot be moved to a host, or returns nil.
func (q *Queue) CheckRehome(j *Job, to *Host) error {
	home := q.Origin(j)
	why := to.closedTo(j.Batch.User)
	switch {
	case j.State.Ended():
		return j.cannot("move")
	case !j.Movable():
		return j.checkMovable()
	case home.presence != Up:
		why = home.absence()
	case !j.hasRun():
		why = "it has not started"
	case why == "":
		why = to.unfitAsHome(j, home)
	}
	if why == "" && to.limit().lacks(Quota{}, j.Limits) != "" {
		why = "its limits are above the quota of " + to.Name
	}
	if why != "" {
		return fmt.Errorf("cannot rehome job %d: %s", j.ID, why)
	}
	return nil
}

// Rehome records that a job which is held, and not running, has its files on another
// host and is to go on there. If its restore is refused, it goes back.
func (q *Queue) Rehome(j *Job, to *Host) {
	q.update(j, func() { j.Former, j.Home, j.Want, j.Backup, j.Portable = j.Home, to.ID, to.ID, 0, false })
	j.lastMove = nil
}
