package queue

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// shunFor is how long a job stays away from a host that has failed it.
const shunFor = 30 * time.Second

// A site is a way to run a job: on a host, with its files and logs at home.
type site struct{ host, home *Host }

// origin is the host that has the job's program, and its image and logs if it has run.
func (j *Job) origin() HostID {
	if j.hasRun() {
		return j.Home
	}
	return j.Batch.Origin
}

func (r *Record) hasRun() bool { return r.Runs > r.FalseStarts }

// SharesDir reports whether the folder in which the job was submitted is the same on two hosts.
func (j *Job) SharesDir(a, b *Host) bool { return Within(a.SharedWith(b.Profile), string(j.Batch.Dir)) }

// A lane is a user's jobs that can go to the same hosts. They start in order,
// but do not hold up those of other lanes that can go elsewhere.
type lane struct {
	origin, want HostID
	movable      bool
}

func (j *Job) lane() lane { return lane{j.origin(), j.Want, j.Movable()} }

// siteOn says how a queued job would run on a host that had room, or else why it cannot.
//
// A job's files are on its origin. It starts on another host as on its own if
// its folder is shared with that; otherwise only by way of a deputy, or because
// its submitter has said so.
func (q *Queue) siteOn(j *Job, h *Host) (_ site, why string) {
	origin := q.Host(j.origin())
	switch why := h.closedTo(j.Batch.User); {
	case why != "":
		return site{}, why
	case h == origin:
		return site{h, h}, ""
	case origin.presence != Up || origin.closing:
		return site{}, origin.absence()
	case !j.Movable() && !j.hasRun() && j.Want == h.ID:
		return site{h, h}, ""
	case !j.hasRun() && !j.Program().Image && h.unfitAsHome(j, origin) == "" && j.SharesDir(h, origin):
		return site{h, h}, ""
	case !j.Movable():
		return site{}, fmt.Sprintf("its files are on %s, and only a program that accbuild built can reach them from afar", origin.Name)
	}
	return site{h, origin}, h.unfitFor(origin)
}

// sites lists where a queued job could run if there were room.
func (q *Queue) sites(j *Job, now time.Time) (sites []site) {
	for _, h := range q.hosts {
		if j.Want != 0 && j.Want != h.ID || q.avoids(j, h, now) || h.limit().lacks(Quota{}, j.Limits) != "" {
			continue
		}
		if s, why := q.siteOn(j, h); why == "" {
			sites = append(sites, s)
		}
	}
	return sites
}

// A round is the hosts' room during one round of choosing.
type round struct {
	taken  map[*Host]Quota
	closed map[*Host]bool // a job that comes first is waiting for them
}

func (r round) used(h *Host) Quota { return cmp.Or(r.taken[h], h.used) }

// best picks a site with room: one for which the job is cleared, or one that is clearly
// lighter than its own host, or that host, or else the emptiest.
func (r round) best(q *Queue, j *Job, sites []site) (site, bool) {
	sites = slices.DeleteFunc(slices.Clone(sites), func(s site) bool {
		return r.closed[s.host] || s.host.limit().lacks(r.used(s.host), j.Limits) != ""
	})
	if len(sites) == 0 {
		return site{}, false
	}
	rank := func(s site) []float64 {
		return []float64{unless(j.Cleared && s.host.ID == j.Site), r.burden(q, j, s), unless(s.host.ID == j.origin()),
			float64(r.used(s.host).Slots) / float64(s.host.limit().Slots)}
	}
	return slices.MinFunc(sites, func(a, b site) int { return slices.Compare(rank(a), rank(b)) }), true
}

func unless(condition bool) float64 {
	if condition {
		return 0
	}
	return 1
}

// A shunning holds until when each host is to be avoided.
type shunning map[HostID]time.Time

func (s *shunning) add(host HostID, now time.Time) {
	if *s == nil {
		*s = make(shunning)
	}
	(*s)[host] = now.Add(shunFor)
}

// shun keeps a user's jobs from starting on a host that has failed one, or it could fail them all in turn.
func (q *Queue) shun(j *Job, host HostID, now time.Time) {
	j.shunned.add(host, now)
	q.account(j.Batch.User.UID).shunned.add(host, now)
}

func (q *Queue) avoids(j *Job, h *Host, now time.Time) bool {
	chosen := h.ID == j.origin() || h.ID == j.Want
	return now.Before(j.restUntil) || !chosen && now.Before(q.account(j.Batch.User.UID).shunned[h.ID])
}
