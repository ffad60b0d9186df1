package cluster

import (
	"time"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/load"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/ticket"
	"github.com/acc/acc/runner/trust"
)

// Version changes with what hosts say to each other.
const Version = 1

func procedure[Request, Response any](name string) api.Procedure[Request, Response] {
	return api.Procedure[Request, Response]{Service: "acc.cluster.v1.Host", Name: name, Repeatable: true}
}

// What the controller offers to hosts, besides the procedures of package api.
//
// A host works within a session. Attach begins one, with all that the host
// knows; then Tell and Poll run side by side. After any failure it attaches
// again, so nothing is ever sent twice within a session, or lost.
var (
	Join   = procedure[JoinRequest, Roster]("Join")
	Attach = procedure[Hello, Welcome]("Attach")
	Tell   = procedure[Report, Receipt]("Tell")
	Poll   = procedure[Session, Orders]("Poll")

	Enqueue   = procedure[Enqueuing, api.Submitted]("Enqueue")
	Locate    = procedure[JobRequest, Location]("Locate")
	SaveAt    = procedure[JobRequest, Location]("SaveAt")
	HoldingOf = procedure[api.Nothing, Holdings]("HoldingOf")
	Vacate    = procedure[api.Nothing, api.Nothing]("Vacate")
)

// What each host offers, for the caller's user.
var (
	Admit   = procedure[Admission, ticket.Ticket]("Admit")
	ReadLog = procedure[api.LogRequest, api.LogChunk]("ReadLog")
	Copy    = procedure[Copying, Copied]("Copy")
	Drop    = procedure[JobRequest, api.Nothing]("Drop")
	Clone   = procedure[Cloning, api.Submitted]("Clone")
	Sweep   = procedure[Sweeping, api.Nothing]("Sweep")
)

// A JoinRequest names the key of a new host.
type JoinRequest struct {
	Key     trust.Fingerprint `json:"key"`
	Profile queue.Profile     `json:"profile"`
}

// A Roster lists all hosts that are or were members.
type Roster struct {
	Hosts []queue.Host `json:"hosts"`
}

// A Hello is all that a host knows and the controller may not.
type Hello struct {
	Version int           `json:"version"`
	Profile queue.Profile `json:"profile"`
	// Quota changes what is set in it of the host's.
	Quota queue.Quota   `json:"quota"`
	News  []News        `json:"news"`
	Kept  []queue.Claim `json:"kept"`
	// Rebooted says that any keeper may have gone without a trace, and Doubted those of these users.
	Rebooted bool        `json:"rebooted,omitempty"`
	Doubted  []queue.UID `json:"doubted,omitempty"`
}

// News is an event from a keeper of this user's, or the loss of that keeper.
type News struct {
	User  queue.UID   `json:"user"`
	Event queue.Event `json:"event"`
	// Lost says that the keeper of Event.Run has gone, and Certain that it had told all.
	Lost    bool `json:"lost,omitempty"`
	Certain bool `json:"certain,omitempty"`
}

// A Session names one.
type Session struct {
	ID string `json:"id"`
}

// A Welcome comes once the Hello is on disk.
type Welcome struct {
	Session
	// Lease is how long the host's standing lasts from each renewal, of which this is the first.
	Lease time.Duration `json:"lease_ns"`
	// Permanent says that the host has the cluster's etcd, and so needs no lease.
	Permanent bool `json:"permanent,omitempty"`
}

// A Report is a heartbeat, with any news.
type Report struct {
	Session
	News []News `json:"news,omitempty"`
	// Renew asks for the lease to be renewed.
	Renew bool `json:"renew,omitempty"`
	// Last ends the session, and is answered once all is on disk.
	Last bool `json:"last,omitempty"`
	// Load comes when the last Receipt asked for it, and there is a new one.
	Load *load.Report `json:"load,omitempty"`
}

// A Receipt tells which of the controller's commits will hold a report, and up to which they are on disk.
type Receipt struct {
	Commit uint64 `json:"commit"`
	Stored uint64 `json:"stored"`
	// Measure asks for the host's load.
	Measure bool `json:"measure,omitempty"`
}

// Orders are for a host's keepers. The roster comes with them when it has changed.
type Orders struct {
	Roster []queue.Host  `json:"roster,omitempty"`
	Orders []queue.Order `json:"orders,omitempty"`
}

// An Enqueuing is a batch whose programs the calling host has kept.
// Without a batch it asks only for one that was queued with the token.
type Enqueuing struct {
	Token string       `json:"token,omitempty"`
	Batch *queue.Batch `json:"batch,omitempty"`
	Host  string       `json:"host,omitempty"`
}

// A JobRequest names a job.
type JobRequest struct {
	ID queue.ID `json:"id"`
}

// A Location says where a job's files are.
type Location struct {
	Owner   queue.User `json:"owner"`
	Home    queue.Host `json:"home"`
	Settled bool       `json:"settled"`
}

// Holdings are a user's jobs, and the keys of the programs that they need.
type Holdings struct {
	Jobs     map[queue.ID]bool `json:"jobs"`
	Programs map[string]bool   `json:"programs"`
	// Busy says that some have yet to end.
	Busy bool `json:"busy"`
}

// A Sweeping asks a host to remove the files of jobs that have been cleaned away.
type Sweeping struct {
	// Journals are as in their settings.
	Journals []queue.Text `json:"journals,omitempty"`
}

// An Admission asks a host to expect a job from the calling one.
type Admission struct {
	Job      queue.ID      `json:"job"`
	Patience time.Duration `json:"patience_ns"`
	Shared   []string      `json:"shared,omitempty"`
}

// A Copying asks a host to copy a job's image and logs from its home.
type Copying struct {
	ID   queue.ID   `json:"id"`
	Home queue.Host `json:"home"`
	// Program is copied too if it has a twin, since the image has only one build.
	Program queue.Program `json:"program"`
	// Again says that the host has an earlier copy from that home.
	Again bool `json:"again,omitempty"`
}

// Copied says when the image was saved, and what the job would lack on that host.
type Copied struct {
	Saved time.Time `json:"saved"`
	// Needs names an open file of the image's that is not shared, if there is one.
	Needs string `json:"needs,omitempty"`
	// SharesDir says that its working directory is shared, and HasDir that one of that name exists.
	SharesDir bool `json:"shares_dir"`
	HasDir    bool `json:"has_dir"`
}

// A Cloning asks a job's home to queue a batch that goes on from the job's image.
type Cloning struct {
	ID queue.ID `json:"id"`
	Enqueuing
}
