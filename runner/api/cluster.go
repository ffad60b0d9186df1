package api

import (
	"time"

	"github.com/acc/acc/runner/queue"
)

// The procedures that concern several hosts.
var (
	Hosts  = Procedure[Nothing, HostListing]{service, "Hosts", true}
	Move   = Procedure[MoveRequest, Moved]{service, "Move", true}
	Fork   = Procedure[ForkRequest, Submitted]{service, "Fork", true}
	Pin    = Procedure[PinRequest, Nothing]{service, "Pin", true}
	Drain  = Procedure[DrainRequest, Drained]{service, "Drain", true}
	Remove = Procedure[HostName, Nothing]{service, "Remove", false}
	Token  = Procedure[TokenRequest, Invitation]{service, "Token", true}
)

// A HostListing shows every host.
type HostListing struct {
	Hosts []queue.HostView `json:"hosts"`
}

// A HostName names a host.
type HostName struct {
	Host string `json:"host"`
}

// A MoveRequest asks for a job to be on a host. One that is not running will go on there.
type MoveRequest struct {
	ID   queue.ID `json:"id"`
	Host string   `json:"host"`
	// Rehome also makes that host its home.
	Rehome bool `json:"rehome,omitempty"`
}

// Moved tells what a move cost. It is empty if the job did not have to move.
type Moved struct {
	Pause time.Duration `json:"pause_ns"`
	Bytes int64         `json:"bytes"`
}

// A ForkRequest asks for a copy of a job, as it is now, on a host.
type ForkRequest struct {
	// Token is as in a Submission.
	Token string   `json:"token,omitempty"`
	ID    queue.ID `json:"id"`
	Host  string   `json:"host"`
}

// A PinRequest keeps the balancer from moving jobs, or with Undo lets it again.
type PinRequest struct {
	Selection
	Undo bool `json:"undo,omitempty"`
}

// A DrainRequest empties a host and keeps it empty, or with Undo opens it again.
type DrainRequest struct {
	HostName
	Undo bool `json:"undo,omitempty"`
}

// Drained has a line for each job that still needs the host.
type Drained struct {
	Left []string `json:"left"`
}

// A TokenRequest asks for a token that is good for this long.
type TokenRequest struct {
	Life time.Duration `json:"life_ns"`
}

// An Invitation lets hosts join.
type Invitation struct {
	Token string `json:"token"`
	// Addresses are where the cluster listens for them.
	Addresses []string `json:"addresses"`
}
