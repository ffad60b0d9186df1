package api

import (
	"io"
	"strconv"
	"time"

	"github.com/acc/acc/runner/queue"
)

// The procedures for those who watch a cluster.
var (
	Survey  = Procedure[SurveyRequest, Overview]{service, "Survey", true}
	Moves   = Procedure[Selection, MoveListing]{service, "Moves", true}
	Collect = Procedure[Nothing, Collected]{service, "Collect", true}
)

// A SurveyRequest bounds an Overview, so that it can be asked for often.
type SurveyRequest struct {
	// Most is how many jobs it shows of each kind: running, waiting and ended.
	Most int `json:"most"`
	// Measure asks for loads even of a lone host, which otherwise measures nothing. That may take a moment.
	Measure bool `json:"measure,omitempty"`
}

// An Overview is the cluster at a glance, with the jobs that the caller may see.
type Overview struct {
	// User is the caller.
	User   string              `json:"user"`
	Hosts  []HostLoad          `json:"hosts"`
	Counts map[queue.State]int `json:"counts"`
	// Jobs has running jobs, then the first that wait, then the last that have ended.
	Jobs []JobLoad `json:"jobs"`
	// Moves has the latest, newest first.
	Moves []MoveRecord `json:"moves"`
	// Totals counts everyone's moves since the controller began.
	Totals []MoveTotal `json:"totals"`
}

// Running returns those of the Jobs that are on a host.
func (o *Overview) Running() []JobLoad {
	end := 0
	for end < len(o.Jobs) && (o.Jobs[end].State == queue.Running || o.Jobs[end].State == queue.Moving) {
		end++
	}
	return o.Jobs[:end]
}

// States lists the keys of Counts, in the order for showing them.
func States() []queue.State {
	return []queue.State{queue.Running, queue.Moving, queue.Queued, queue.Suspended, queue.Done, queue.Failed, queue.Cancelled}
}

// A HostLoad is a host with what it has measured. The figures are zero until it has.
type HostLoad struct {
	queue.HostView
	// Load is the time that one more thread would take there, over that on the fastest idle core.
	Load float64 `json:"load"`
	// Score is 50 for the mean load, and 10 more for each standard deviation above it.
	Score float64 `json:"score"`
	// Light says that it is on the balancer's ring.
	Light bool    `json:"light"`
	Cores float64 `json:"cores"`
	// Threads is how many run or wait for a core, whoever's they are.
	Threads float64 `json:"threads"`
	Memory  uint64  `json:"memory_bytes"`
	Free    uint64  `json:"free_bytes"`
}

// A JobLoad is a job with what its host has measured of it, if it runs.
type JobLoad struct {
	queue.View
	// CPU is the cores that it uses.
	CPU      float64 `json:"cpu,omitempty"`
	Resident uint64  `json:"resident_bytes,omitempty"`
}

// Asked is the Cause of a move that the balancer did not order.
const Asked = "asked"

// A MoveRecord tells of a move that has been made or has failed.
type MoveRecord struct {
	At   time.Time `json:"at"`
	Job  queue.ID  `json:"job"`
	From string    `json:"from"`
	To   string    `json:"to"`
	// Cause is "load", "memory", "io" or [Asked].
	Cause   string `json:"cause"`
	Reason  string `json:"reason"`
	Failure string `json:"failure,omitempty"`
}

// Why gives the reason, and any failure.
func (m MoveRecord) Why() string {
	if m.Failure != "" {
		return m.Reason + "; failed: " + m.Failure
	}
	return m.Reason
}

// A MoveTotal counts the moves of one cause.
type MoveTotal struct {
	Cause  string `json:"cause"`
	Made   int    `json:"made"`
	Failed int    `json:"failed"`
}

// A MoveListing shows moves, oldest first.
type MoveListing struct {
	Moves []MoveRecord `json:"moves"`
}

// WriteText writes a table for people.
func (l MoveListing) WriteText(w io.Writer) error {
	rows := [][]string{{"WHEN", "JOB", "FROM", "TO", "CAUSE", "WHY"}}
	for _, m := range l.Moves {
		rows = append(rows, []string{m.At.Local().Format(time.DateTime), strconv.FormatUint(uint64(m.Job), 10), m.From, m.To, m.Cause, m.Why()})
	}
	return writeTable(w, rows)
}

// Collected tells how much memory the daemon has given back to the system.
type Collected struct {
	Bytes uint64 `json:"bytes"`
}
