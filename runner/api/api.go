// Package api is what the queue's daemon offers: ConnectRPC with JSON, on a
// unix socket. Every call is unary, so that curl can make it.
package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"time"

	"github.com/acc/acc/runner/queue"
)

// A Procedure is a call with these types of request and response.
type Procedure[Request, Response any] struct {
	Service, Name string
	// Repeatable says that calling it twice does no more than calling it once.
	Repeatable bool
}

// Path is its place in a URL.
func (p Procedure[_, _]) Path() string { return "/" + p.Service + "/" + p.Name }

const service = "acc.queue.v1.Queue"

// ErrInterrupted ends a call that was under way when the controller stopped. It may or may not have acted.
var ErrInterrupted = errors.New("the daemon is shutting down; jobs are kept")

// The procedures.
var (
	Submit   = Procedure[Submission, Submitted]{service, "Submit", true}
	List     = Procedure[Selection, Listing]{service, "List", true}
	Wait     = Procedure[Selection, Listing]{service, "Wait", true}
	Logs     = Procedure[LogRequest, LogChunk]{service, "Logs", true}
	Cancel   = Procedure[Selection, Nothing]{service, "Cancel", true}
	Suspend  = Procedure[Selection, Nothing]{service, "Suspend", true}
	Resume   = Procedure[Change, Nothing]{service, "Resume", false}
	Retry    = Procedure[Change, Nothing]{service, "Retry", false}
	Limit    = Procedure[Change, Nothing]{service, "Limit", true}
	Rename   = Procedure[Renaming, Nothing]{service, "Rename", true}
	Save     = Procedure[SaveRequest, Nothing]{service, "Save", true}
	Clean    = Procedure[CleanRequest, Cleaned]{service, "Clean", true}
	Quota    = Procedure[QuotaRequest, Tree]{service, "Quota", true}
	Shutdown = Procedure[Nothing, Nothing]{service, "Shutdown", false}
)

// MaxRequest is the most bytes in a request.
const MaxRequest = 64 << 20

// Nothing is an empty message.
type Nothing struct{}

// A Submission asks for jobs: one for each command, or one for each index of a
// single command, or one that goes on from an image.
type Submission struct {
	// Token is any text that no other submission has. It makes the call safe to repeat.
	Token    string     `json:"token,omitempty"`
	Commands []Command  `json:"commands,omitempty"`
	Indices  []uint64   `json:"indices,omitempty"`
	From     queue.Text `json:"from,omitempty"`
	// Twin is the path of the matching build, for another CPU, of a single command's program.
	Twin queue.Text `json:"twin,omitempty"`

	Dir queue.Text        `json:"dir"`
	Env queue.Environment `json:"env"`
	// Umask is 022 unless it is set.
	Umask  *int         `json:"umask,omitempty"`
	Name   queue.Text   `json:"name,omitempty"`
	Host   string       `json:"host,omitempty"`
	Limits queue.Limits `json:"limits"`
	After  []queue.ID   `json:"after,omitempty"`
}

// A Command is a program's name and its arguments.
type Command struct {
	Args []queue.Text `json:"args"`
	// Place, such as jobs.txt:3, is put before any complaint about it.
	Place string `json:"place,omitempty"`
}

// Submitted gives the ids of new jobs, which are consecutive.
type Submitted struct {
	First queue.ID `json:"first"`
	Count int      `json:"count"`
}

// A Selection names jobs. With none, List takes all that the caller may see,
// and Wait all the caller's own that have yet to end.
type Selection struct {
	IDs []queue.ID `json:"ids,omitempty"`
}

// A Listing shows jobs.
type Listing struct {
	Jobs []queue.View `json:"jobs"`
}

// A Change names jobs, and limits that replace theirs.
type Change struct {
	Selection
	Limits queue.Limits `json:"limits"`
}

// A Renaming gives a job a name.
type Renaming struct {
	ID   queue.ID   `json:"id"`
	Name queue.Text `json:"name"`
}

// A LogRequest asks for a job's standard output and standard error, from these offsets.
type LogRequest struct {
	ID      queue.ID `json:"id"`
	Offsets [2]int64 `json:"offsets"`
	// Tail, if set, skips all but about so many bytes at the end of each.
	Tail int64 `json:"tail,omitempty"`
	// Follow holds back an empty chunk until the job has ended.
	Follow bool `json:"follow,omitempty"`
}

// A LogChunk is the next part of both logs.
type LogChunk struct {
	Data [2][]byte `json:"data"`
	// Offsets are where the data ends.
	Offsets [2]int64 `json:"offsets"`
	// More says to ask again.
	More bool `json:"more"`
}

// A SaveRequest asks for an image at an absolute path.
type SaveRequest struct {
	ID   queue.ID   `json:"id"`
	Path queue.Text `json:"path"`
}

// A CleanRequest asks to remove the caller's jobs that ended at least this long ago.
type CleanRequest struct {
	Age time.Duration `json:"age_ns,omitempty"`
}

// Cleaned counts the jobs removed.
type Cleaned struct {
	Count int `json:"count"`
}

// A QuotaRequest changes what is set in Quota: for a user, or else for the host.
type QuotaRequest struct {
	User  string      `json:"user,omitempty"`
	Quota queue.Quota `json:"quota"`
}

// A Tree shows the host's quota and the users'.
type Tree struct {
	Nodes []queue.Node `json:"nodes"`
}

// A Codec is Connect's JSON, for plain structs.
type Codec struct {
	// Strict refuses unknown fields, so that a mistyped limit is not ignored.
	Strict bool
}

// Name implements connect.Codec.
func (Codec) Name() string { return "json" }

// Marshal implements connect.Codec.
func (Codec) Marshal(message any) ([]byte, error) { return json.Marshal(message) }

// Unmarshal implements connect.Codec.
func (c Codec) Unmarshal(data []byte, message any) error {
	if !c.Strict {
		return json.Unmarshal(data, message)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(message)
}
