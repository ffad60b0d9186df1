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
	// Home is where its files are, and To where it is moving.
	Home    string `json:"home,omitempty"`
	To      string `json:"to,omitempty"`
	Movable bool   `json:"movable,omitempty"`
	Pinned  bool   `json:"pinned,omitempty"`
	// Moves counts the times that it has gone on from an image.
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

// Views shows jobs as they stand on a host of this name.
func (q *Queue) Views(jobs []*Job, host string, now time.Time) []View {
	views := make([]View, len(jobs))
	waits := make(map[*Batch]string) // all but the first of a batch's jobs wait alike
	for i, j := range jobs {
		v := &views[i]
		*v = View{ID: j.ID, Name: j.name(), User: j.Batch.User.Name, State: j.State, Moves: j.Moves, Units: j.Usage.Units, Seconds: j.Ran.Seconds()}
		if j.Runs > 0 {
			v.Host = host
		}
		if shown := (Limits{Output: DefaultOutput}); j.Limits != shown {
			v.Limits = new(j.Limits)
		}
		switch first, _ := q.account(j.Batch.User.UID).ready.Min(); {
		case j.Result != nil:
			v.ExitCode, v.Limit, v.Reason = &j.Result.ExitCode, j.Result.Limit, j.Result.Reason
		case j.State == Running:
			v.Reason, v.Seconds = j.Notice, (j.Ran + now.Sub(j.Began)).Seconds()
		case j.State == Suspended:
			v.Reason = "until accrun resume"
		case j == first:
			v.Reason = q.whyFirstWaits(j)
		default:
			if waits[j.Batch] == "" {
				waits[j.Batch] = q.whyBatchWaits(j.Batch, first)
			}
			v.Reason = waits[j.Batch]
		}
	}
	return views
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

func (q *Queue) whyFirstWaits(j *Job) string {
	user := j.Batch.User.UID
	return cmp.Or(q.hold, q.shortage(user, j.Limits, q.account(user).used, q.used), "about to start, or behind another user's job")
}

func (q *Queue) whyBatchWaits(b *Batch, first *Job) string {
	for _, id := range b.After {
		if b.awaited[id] {
			return fmt.Sprint("after job ", id)
		}
	}
	return cmp.Or(q.hold, fmt.Sprint("behind job ", first.ID))
}
