package queue

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/program"
)

// An ID numbers a job. None is ever used twice.
type ID uint64

// A State is where a job stands.
type State string

// The states.
const (
	Queued    State = "queued"
	Running   State = "running"
	Moving    State = "moving" // only in a View: its Record says Running
	Suspended State = "suspended"
	Done      State = "done"
	Failed    State = "failed"
	Cancelled State = "cancelled"
)

// Ended reports whether a job in this state will not run unless it is asked to again.
func (s State) Ended() bool { return s == Done || s == Failed || s == Cancelled }

// A UID is a user's number.
type UID uint32

// A User is who a job runs as.
type User struct {
	UID    UID      `json:"uid"`
	GID    uint32   `json:"gid"`
	Groups []uint32 `json:"groups,omitempty"`
	Name   string   `json:"name"`
}

// Limits are a job's. Zero means not set.
type Limits struct {
	image.Limits
	// Time is the most time that the job may hold a slot, over all its runs.
	Time time.Duration `json:"time_ns,omitempty"`
	// Output is the most bytes in each of its logs.
	Output uint64 `json:"output,omitempty"`
}

// DefaultOutput is the Output of a job that was not given one.
const DefaultOutput = 1 << 30

// MaxName is the most bytes in a job's name.
const MaxName = 200

// CheckJobName refuses a name that is too long.
func CheckJobName(name Text) error {
	if len(name) > MaxName {
		return fmt.Errorf("the name is longer than %d bytes", MaxName)
	}
	return nil
}

// Never is the Every of a job without periodic checkpoints. Zero stands for the default.
const Never time.Duration = math.MaxInt64

// Over is like [image.Limits.Over].
func (l Limits) Over(base Limits) Limits {
	merged := Limits{
		Limits: l.Limits.Over(base.Limits),
		Time:   image.Override(l.Time, base.Time, math.MaxInt64),
		Output: image.Override(l.Output, base.Output, math.MaxUint64),
	}
	if l.Every == Never {
		merged.Every = Never
	}
	return merged
}

// A Program is an executable as it was at submission.
type Program struct {
	// Key names the folder that holds the copy, and Name the copy.
	Key  string `json:"key"`
	Name Text   `json:"name"`
	// Original is run in place of the copy for as long as it has this Stamp.
	Original Text   `json:"original,omitempty"`
	Stamp    string `json:"stamp,omitempty"`
	// Features are those that accbuild gave it, if accbuild built it.
	Features []string `json:"features,omitempty"`
	// Twin is the matching build for another CPU, if that was submitted too. Both then have a Platform.
	Twin     *Program `json:"twin,omitempty"`
	Platform string   `json:"platform,omitempty"`
	// Image says that the copy is of an image, from which the job goes on.
	Image bool `json:"image,omitempty"`
}

// Builds returns the program and any twin.
func (p Program) Builds() []Program {
	if p.Twin == nil {
		return []Program{p}
	}
	return []Program{p, *p.Twin}
}

// For returns the build to run on a platform.
func (p Program) For(platform string) Program {
	if p.Twin != nil && p.Twin.Platform == platform {
		return *p.Twin
	}
	return p
}

// Check refuses limits to which the program cannot be held.
func (p Program) Check(limits Limits) error {
	if limits.Every < 0 || limits.Time < 0 {
		return errors.New("a duration is negative")
	}
	return program.Require(string(p.Name), p.Features, program.NeedsOf(limits.Limits.Over(image.Limits{}))...)
}

// A Command is a program with its arguments, of which the first is its name.
type Command struct {
	Program Program `json:"program"`
	Args    []Text  `json:"args"`
}

// A Setting is what a job inherits from its submitter.
type Setting struct {
	User  User        `json:"user"`
	Dir   Text        `json:"dir"`
	Env   Environment `json:"env"`
	Umask int         `json:"umask"`
	// Journals, if Dir is shared, begins the paths of its jobs' journals, so that a new home finds them.
	Journals Text `json:"journals,omitempty"`
}

// A Batch is one submission: a job for each command, or else one command with
// a job for each index. It never changes.
type Batch struct {
	First ID `json:"first"`
	// Token is the submitter's name for the request, so that repeating it is harmless.
	Token string `json:"token,omitempty"`
	Setting
	// Origin is the host where it was submitted, and Host where its jobs are to start, if that was said.
	Origin    HostID    `json:"origin"`
	Host      HostID    `json:"host,omitempty"`
	Commands  []Command `json:"commands"`
	Indices   []uint64  `json:"indices,omitempty"`
	Name      Text      `json:"name,omitempty"`
	Limits    Limits    `json:"limits"`
	After     []ID      `json:"after,omitempty"`
	Submitted time.Time `json:"submitted"`

	jobs    []Job
	awaited map[ID]bool // those of After that are not done
	// These keep the work for long lists of After from growing with their square.
	doomed  bool   // all its jobs have ended, since one of After did not succeed
	verdict *error // what checkAwaited found, while that holds
}

// Size returns the number of jobs.
func (b *Batch) Size() int { return max(len(b.Commands), len(b.Indices)) }

// An intent is why a running job has been told to stop.
type intent string

const (
	toYield   intent = "yield"
	toSuspend intent = "suspend"
	toCancel  intent = "cancel"
)

// A Record is the part of a job that changes, as it is stored. A job that is
// still as it was submitted needs none.
type Record struct {
	ID     ID     `json:"id"`
	Name   Text   `json:"name,omitempty"`
	State  State  `json:"state"`
	Limits Limits `json:"limits"`
	// Runs counts the times that the job has been handed to a keeper.
	Runs int `json:"runs,omitempty"`
	// FalseStarts counts the first of them, if they never reached one.
	FalseStarts int `json:"false_starts,omitempty"`
	// Moves counts the times that it went on in a new process.
	Moves int `json:"moves,omitempty"`
	Whereabouts
	// Cleared says that the job may have started at its Home, though its State is Queued.
	Cleared bool `json:"cleared,omitempty"`
	// Saved says that its next run goes on from its image.
	Saved  bool   `json:"saved,omitempty"`
	Intent intent `json:"intent,omitempty"`

	Usage image.Usage   `json:"usage,omitzero"`
	Ran   time.Duration `json:"ran_ns,omitempty"`
	// Result is how it ended, or the limit at which it was suspended.
	Result *Result `json:"result,omitempty"`
	// Began is when its latest run did.
	Began time.Time `json:"began,omitzero"`
}

// Whereabouts are the hosts that have a part in a job. Zero means none.
type Whereabouts struct {
	// Home has its keeper, its logs and its image.
	Home HostID `json:"home,omitempty"`
	// Host has its process, or last had. To will have, and holds a slot for it too.
	Host HostID `json:"host,omitempty"`
	To   HostID `json:"to,omitempty"`
	// Site is where a job that is cleared is to run.
	Site HostID `json:"site,omitempty"`
	// Attempt numbers the moves that were ordered in this run, and RunMoves counts those that were made.
	Attempt  int `json:"attempt,omitempty"`
	RunMoves int `json:"run_moves,omitempty"`
	// Former is its last home, until it has gone on at the one that it was given.
	Former HostID `json:"former,omitempty"`
	// Want is where its next run must start.
	Want   HostID `json:"want,omitempty"`
	Pinned bool   `json:"pinned,omitempty"`

	// Backup has a copy of its checkpoint, from which it can go on without its home if that is Portable.
	Backup   HostID `json:"backup,omitempty"`
	Portable bool   `json:"portable,omitempty"`
	// Copied is when a portable copy was saved. The job's journal must reach back that far.
	Copied time.Time `json:"copied,omitzero"`
	// Leased says that its keeper ends it before its home's lease ends.
	Leased bool `json:"leased,omitempty"`
}

// A Result is what those who wait for a job are told.
type Result struct {
	ExitCode int       `json:"exit_code"`
	Limit    string    `json:"limit,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	At       time.Time `json:"at"`
	// Cancelled is set by a keeper too, since a daemon may die before it has stored its intent.
	Cancelled bool `json:"cancelled,omitempty"`
}

// A Job is one command in the queue. Only the queue may change it.
type Job struct {
	Record
	Batch *Batch
	// Notice is the latest trouble of a running job.
	Notice string

	saving    bool      // a checkpoint has been asked for
	refusal   string    // why the last request to save or stop it failed
	refusedAt time.Time // when it last could not be stopped
	wantedIn  uint64    // the latest plan that wanted it cleared
	doubtful  bool      // the last controller cleared it, and its home has yet to say whether it started
	held      bool
	copying   bool
	leasing   bool // its keeper has been told to Lease it
	restUntil time.Time
	lastMove  *Event
	shunned   shunning
}

// Program returns what the job runs.
func (j *Job) Program() Program { return j.command().Program }

// Movable reports whether the job can be saved.
func (j *Job) Movable() bool { return j.Program().Movable() }

// Movable reports whether a run of the program can be saved.
func (p Program) Movable() bool { return slices.Contains(p.Features, "move") }

// Settled reports whether the job has done all that it will do unasked.
func (j *Job) Settled() bool { return j.Result != nil }

// Busy reports whether a request to save or stop the job has yet to be answered.
func (j *Job) Busy() bool { return j.saving || j.Intent != "" }

func (j *Job) command() Command {
	return j.Batch.Commands[min(int(j.ID-j.Batch.First), len(j.Batch.Commands)-1)]
}

// index returns the job's index in its array, or "".
func (j *Job) index() string {
	if len(j.Batch.Indices) == 0 {
		return ""
	}
	return strconv.FormatUint(j.Batch.Indices[j.ID-j.Batch.First], 10)
}

// expand puts the index of an array's job in place of each {}.
func (j *Job) expand(text Text) Text {
	if len(j.Batch.Indices) == 0 || !strings.Contains(string(text), "{}") {
		return text
	}
	return Text(strings.ReplaceAll(string(text), "{}", j.index()))
}

func (j *Job) args() []Text {
	args := slices.Clone(j.command().Args)
	for i := 1; i < len(args); i++ {
		args[i] = j.expand(args[i])
	}
	return args
}
