package queue

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// A View shows a job to its user.
type View struct {
	ID    ID     `json:"id"`
	Name  string `json:"name"`
	User  string `json:"user"`
	State State  `json:"state"`
	Host  string `json:"host"`
	// Home is where its files are, Backup where a copy of its checkpoint is, and To where it is moving.
	Backup string `json:"backup,omitempty"`
	Home   string `json:"home,omitempty"`
	To     string `json:"to,omitempty"`
	// Portable says that it would go on from that copy if its home were lost.
	Portable bool `json:"portable,omitempty"`
	Movable  bool `json:"movable,omitempty"`
	Pinned   bool `json:"pinned,omitempty"`
	// Moves counts the times that it has gone on in a new process.
	Moves int    `json:"moves"`
	Units uint64 `json:"units"`
	// PeakLive is the most memory that it has had in use.
	PeakLive uint64 `json:"peak_live_bytes,omitempty"`
	// ExitCode is nil until there is one.
	ExitCode *int   `json:"exit_code"`
	Limit    string `json:"limit,omitempty"`
	// Reason says why it waits or has ended, or what troubles it as it runs.
	Reason  string  `json:"reason,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
	Limits  *Limits `json:"limits,omitempty"`
}

// Views shows jobs as they stand.
func (q *Queue) Views(jobs []*Job, now time.Time) []View {
	views := make([]View, len(jobs))
	waits := make(map[*Batch]string) // all but the first of a batch's jobs wait alike
	for i, j := range jobs {
		v := &views[i]
		*v = View{
			ID: j.ID, Name: j.name(), User: j.Batch.User.Name, State: j.State, Movable: j.Movable(), Pinned: j.Pinned,
			Moves: j.Moves, Units: j.Usage.Units, PeakLive: j.Usage.PeakLive, Seconds: j.Ran.Seconds(),
		}
		if j.hasRun() {
			v.Host, v.Home = q.Host(cmp.Or(j.Host, j.To, j.Home)).Name, q.Host(j.Home).Name
		}
		if j.Backup != 0 {
			v.Backup, v.Portable = q.Host(j.Backup).Name, j.Portable && (j.Leased || j.State != Running)
		}
		if j.Moving() {
			v.State, v.To = Moving, q.Host(j.To).Name
		}
		if shown := (Limits{Output: DefaultOutput}); j.Limits != shown {
			v.Limits = new(j.Limits)
		}
		switch first := q.firstOfLane(j); {
		case j.Result != nil:
			v.ExitCode, v.Limit, v.Reason = &j.Result.ExitCode, j.Result.Limit, j.Result.Reason
		case j.State == Running:
			v.Reason, v.Seconds = cmp.Or(q.homeTrouble(j), j.Notice), (j.Ran + now.Sub(j.Began)).Seconds()
		case j.State == Suspended:
			v.Reason = "until accrun resume"
		case j.doubtful || j.held:
			v.Reason = cmp.Or(q.homeTrouble(j), "about to start")
		case j == first:
			v.Reason = q.whyFirstWaits(j, now)
		default:
			if waits[j.Batch] == "" {
				waits[j.Batch] = q.whyBatchWaits(j.Batch, first)
			}
			v.Reason = waits[j.Batch]
		}
	}
	return views
}

func (q *Queue) firstOfLane(j *Job) (first *Job) {
	if ready := q.account(j.Batch.User.UID).ready[j.lane()]; ready != nil {
		first, _ = ready.Min()
	}
	return first
}

func (q *Queue) homeTrouble(j *Job) string {
	if home := q.Host(j.Home); home != nil && home.presence != Up {
		return home.absence()
	}
	return ""
}

func (j *Job) name() string {
	name := string(cmp.Or(j.Name, j.expand(j.Batch.Name)))
	if name == "" {
		name = strings.Join(Convert[string](j.args()), " ")
	}
	if len(name) > MaxName {
		return strings.ToValidUTF8(name[:MaxName], "") + "..."
	}
	return name
}

func (q *Queue) whyFirstWaits(j *Job, now time.Time) string {
	user, host := j.Batch.User.UID, q.Host(cmp.Or(j.Want, j.origin()))
	_, closed := q.siteOn(j, host)
	if sites := q.sites(j, now); len(sites) > 0 {
		closed, host = "", sites[0].host
	}
	why := cmp.Or(q.whyHalted(), q.userShortage(user, j.Limits, q.account(user).used), closed, host.shortage(j.Limits, host.used),
		"about to start, or behind another user's job")
	if j.Notice != "" {
		return j.Notice + "; " + why
	}
	return why
}

func (q *Queue) whyBatchWaits(b *Batch, first *Job) string {
	for _, id := range b.After {
		if b.awaited[id] {
			return fmt.Sprint("after job ", id)
		}
	}
	return cmp.Or(q.whyHalted(), fmt.Sprint("behind job ", first.ID))
}
