package queue

import "maps"

// Settings are what the queue stores besides its jobs.
type Settings struct {
	Next  ID            `json:"next"`
	Users map[UID]Quota `json:"users,omitempty"`
}

// Changes must reach the disk together or not at all.
type Changes struct {
	Settings *Settings // nil if they are unchanged
	Hosts    []Host    // all of them, or none
	Added    []*Batch
	Records  []Record
	// Removed batches take their records with them.
	Removed []*Batch
}

// Size returns the number of things to write.
func (c Changes) Size() (n int) {
	for _, b := range c.Added {
		n += len(b.Commands)
	}
	return n + len(c.Records)
}

// A journal says what has changed.
type journal struct {
	urgent, settings, hosts bool
	added, removed          map[ID]*Batch
	jobs                    map[ID]*Job
}

func newJournal() journal {
	return journal{added: make(map[ID]*Batch), removed: make(map[ID]*Batch), jobs: make(map[ID]*Job)}
}

// Changed reports whether Changes would return any.
func (q *Queue) Changed() bool {
	u := q.unstored
	return u.settings || u.hosts || len(u.added)+len(u.removed)+len(u.jobs) > 0
}

// Urgent reports whether a start depends on them. Others can wait for company.
func (q *Queue) Urgent() bool { return q.unstored.urgent }

// Changes returns what has yet to be stored, which may be read while the queue
// goes on changing. Call Stored before calling it again.
func (q *Queue) Changes() (c Changes) {
	q.storing, q.unstored = q.unstored, newJournal()
	if q.storing.settings {
		c.Settings = &Settings{q.settings.Next, maps.Clone(q.settings.Users)}
	}
	for i := 0; q.storing.hosts && i < len(q.hosts); i++ {
		c.Hosts = append(c.Hosts, *q.hosts[i])
	}
	for _, b := range q.storing.removed {
		c.Removed = append(c.Removed, b)
	}
	for first, b := range q.storing.added {
		if q.jobs[first] != nil {
			c.Added = append(c.Added, b)
		}
	}
	for id, j := range q.storing.jobs {
		if q.jobs[id] != nil {
			c.Records = append(c.Records, j.Record)
		}
	}
	return c
}

// Stored says whether the last Changes are known to be on disk. If not, they
// are among the next.
func (q *Queue) Stored(ok bool) {
	if !ok {
		q.unstored.settings = q.unstored.settings || q.storing.settings
		q.unstored.hosts = q.unstored.hosts || q.storing.hosts
		maps.Copy(q.unstored.added, q.storing.added)
		maps.Copy(q.unstored.removed, q.storing.removed)
		maps.Copy(q.unstored.jobs, q.storing.jobs)
	}
	q.storing = journal{}
}

func (q *Queue) isStored(j *Job) bool {
	return q.unstored.jobs[j.ID] == nil && q.storing.jobs[j.ID] == nil
}
