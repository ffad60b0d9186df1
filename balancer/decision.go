package balancer

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
)

// A Cause is the kind of reason for a move.
type Cause string

// The causes.
const (
	Load   Cause = "load"
	Memory Cause = "memory"
	IO     Cause = "io"
)

// A Decision orders a move.
type Decision struct {
	Job      JobID
	From, To string
	Cause    Cause
	// FromScore and ToScore are the hosts' scores before the move.
	FromScore, ToScore float64
	// Gain is the part of the job's time that it should save, and Cost how long it should take.
	Gain float64
	Cost time.Duration
	// Free is the memory that From had left, and Size the job's.
	Free, Size uint64
}

// Reason explains the decision to the job's user.
func (d Decision) Reason() string {
	repays := fmt.Sprintf("saves %.0f%% for a pause of about %v", 100*min(1, d.Gain), d.Cost.Round(10*time.Millisecond))
	switch d.Cause {
	case Memory:
		return fmt.Sprintf("%s has %s of memory left, and the job holds %s", d.From, humanize.IBytes(d.Free), humanize.IBytes(d.Size))
	case IO:
		return fmt.Sprintf("its I/O is at home on %s: %s", d.To, repays)
	default:
		return fmt.Sprintf("%s scores %.0f and %s %.0f: %s", d.From, d.FromScore, d.To, d.ToScore, repays)
	}
}

// Traffic counts what hosts would send each other to find targets. It leaves out their reports.
type Traffic struct {
	// Operations are searches, and insertions into the ring and deletions from it.
	Operations, Messages int
	// SearchMessages are those of the Messages that the Searches sent.
	Searches, SearchMessages int
}
