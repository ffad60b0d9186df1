package queue

import (
	"time"

	"github.com/acc/acc/rtlib/image"
)

// This file has what the queue and the keepers say to each other.

// A Run is one stay of a job in a slot.
type Run struct {
	Job    ID  `json:"job"`
	Number int `json:"number"`
}

// A Claim is a run as one user's keeper tells of it. It counts only if the job is that user's.
type Claim struct {
	User UID `json:"user"`
	Run  Run `json:"run"`
}

// A Verb says what an order asks of a keeper.
type Verb string

// The verbs.
const (
	Start     Verb = "start"
	Save      Verb = "save" // answered by SaveEnded
	Stop      Verb = "stop" // save and stop: answered by Ended or StopRefused
	Cancel    Verb = "cancel"
	SetLimits Verb = "limits"
	Move      Verb = "move"   // To, Attempt, Owner: answered by Moved
	Answer    Verb = "answer" // to a Wants that leads to no Move: To.Name, and any Refusal
	Lease     Verb = "lease"  // end it before the home's lease ends: answered by Leased
	Renew     Verb = "renew"  // from the keeper's own host
)

// An Order is for the keeper of a run.
type Order struct {
	Verb Verb `json:"verb"`
	Claim
	Limits Limits `json:"limits"`
	Task   *Task  `json:"task,omitempty"` // of a Start

	// Copied is as in [Whereabouts].
	Copied time.Time `json:"copied,omitzero"`
	// Home is the host that has the keeper.
	Home    HostID `json:"-"`
	To      Place  `json:"to,omitzero"`
	Attempt int    `json:"attempt,omitempty"`
	Owner   *User  `json:"owner,omitempty"`
	Refusal string `json:"refusal,omitempty"`
}

// A Task is all that it takes to start a run.
type Task struct {
	Setting
	Command
	Index string `json:"index,omitempty"`
	// Restore says to go on from the job's image, and Ran how much time has been used.
	Restore bool          `json:"restore,omitempty"`
	Ran     time.Duration `json:"ran_ns,omitempty"`

	Home Place `json:"home"`
	// Platform is the home's.
	Platform string `json:"platform"`
	// Origin is the host where it was submitted, if that is not its home.
	Origin HostID `json:"origin,omitempty"`
	// Departs says that the job is to wait at its first save point, for a Move.
	Departs bool `json:"departs,omitempty"`
	// Leased says to end it before the home's lease ends.
	Leased bool `json:"leased,omitempty"`
}

// A Kind says what an event tells.
type Kind string

// The kinds.
const (
	Began        Kind = "began"
	Progressed   Kind = "progressed"   // Usage
	Noticed      Kind = "noticed"      // Text, or none once the trouble is over
	SaveEnded    Kind = "save-ended"   // Text, if it was refused
	StopRefused  Kind = "stop-refused" // Text
	Checkpointed Kind = "checkpointed"
	Leased       Kind = "leased"
	Wants        Kind = "wants" // the program asks to go to the host named in Text
	Moved        Kind = "moved" // Arrival, and Text if it failed
	Ended        Kind = "ended" // Usage and Ending
)

// An Event is news of a run, from its keeper.
type Event struct {
	Kind    Kind        `json:"kind"`
	Run     Run         `json:"run"`
	At      time.Time   `json:"at"`
	Text    string      `json:"text,omitempty"`
	Usage   image.Usage `json:"usage,omitzero"`
	Ending  Ending      `json:"ending,omitzero"`
	Arrival `json:"arrival,omitzero"`
}

// An Arrival says where a job is after an attempt to move it.
type Arrival struct {
	Attempt int    `json:"attempt"`
	Host    HostID `json:"host"`
	// Moves counts those of this run.
	Moves int `json:"moves"`
	// Pause is how long the job stood still, and Bytes what crossed the network meanwhile.
	Pause time.Duration `json:"pause_ns"`
	Bytes int64         `json:"bytes"`
}

// An Ending says how a run ended.
type Ending struct {
	// Result is nil if the job was stopped with nothing wrong.
	Result *Result `json:"result,omitempty"`
	// Trouble says how another host failed it, if that is why it has to go on from its image.
	Trouble string `json:"trouble,omitempty"`
	// Unstarted says that its home could not give it to a keeper.
	Unstarted bool `json:"unstarted,omitempty"`
	// Unrestored says that its image was refused, so that nothing has changed.
	Unrestored bool `json:"unrestored,omitempty"`
	// Stopped says that it was saved as it ended, and HasImage that it has been at some time.
	Stopped  bool          `json:"stopped,omitempty"`
	HasImage bool          `json:"has_image,omitempty"`
	Ran      time.Duration `json:"ran_ns"`
}

// The exit codes of jobs that did not exit.
const (
	ExitLost      = 125
	ExitCancelled = 143
)

// Cancellation is the result of a job that was cancelled.
func Cancellation(at time.Time) *Result {
	return &Result{ExitCode: ExitCancelled, Reason: "cancelled", At: at, Cancelled: true}
}
