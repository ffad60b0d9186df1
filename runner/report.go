package runner

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/files"
	"github.com/acc/acc/runner/store"
)

// A Status says how a run ended.
type Status string

// The ways in which a run ends.
const (
	StatusExited  Status = "exited"
	StatusStopped Status = "stopped"
	StatusLimit   Status = "limit"
	StatusError   Status = "error"
)

// The exit codes of the runs that the program did not end itself.
const (
	ExitStopped = 75
	ExitLimit   = 124
	ExitError   = 125
)

// A Limit is something that a job can run out of.
type Limit string

// The limits.
const (
	LimitFuel       Limit = "fuel"
	LimitMem        Limit = "mem"
	LimitGoroutines Limit = "goroutines"
)

// A Report tells how a run ended, and what the job has used since it first started.
type Report struct {
	Status Status `json:"status"`
	// ExitCode is 128 plus Signal, for a program that a signal killed.
	ExitCode int            `json:"exit_code"`
	Signal   syscall.Signal `json:"signal,omitempty"`
	Limit    Limit          `json:"limit,omitempty"`
	// Saved says that the image holds the job as it was when the run ended.
	Saved bool `json:"saved"`
	// Lost says that the job's process is gone with another host, though the job had not ended.
	Lost bool `json:"-"`
	// Message is a line for the user, unless the program ended by itself.
	Message string `json:"message,omitempty"`

	image.Usage
	Checkpoints int     `json:"checkpoints"`
	StopMS      float64 `json:"stop_ms"`
	PauseMS     float64 `json:"pause_ms"`
	ImageBytes  int64   `json:"image_bytes"`
	// WrittenBytes is how much of the image the last checkpoint wrote.
	WrittenBytes int64   `json:"written_bytes"`
	RestoreMS    float64 `json:"restore_ms"`

	SetAside []files.SetAside `json:"set_aside,omitempty"`
}

// Failed returns the report of a run that could not begin.
func Failed(err error) (r Report) {
	r.fail(err)
	return r
}

// Exited returns the report of a process that ended in this way.
func Exited(status syscall.WaitStatus) (r Report) {
	r.exit(status)
	return r
}

func (r *Report) fail(err error) {
	r.Status, r.ExitCode, r.Message = StatusError, ExitError, err.Error()
}

func (r *Report) stop(message string) {
	r.Status, r.ExitCode, r.Message = StatusStopped, ExitStopped, message
}

func (r *Report) passLimit(limit Limit, message string) {
	r.Status, r.ExitCode, r.Limit, r.Message = StatusLimit, ExitLimit, limit, message
}

func (r *Report) exit(status syscall.WaitStatus) {
	r.Status, r.ExitCode = StatusExited, status.ExitStatus()
	if status.Signaled() {
		r.Signal, r.ExitCode = status.Signal(), 128+int(status.Signal())
	}
}

// ClearOutput readies a path for a report or a profile. A mistake in it then
// shows before the run and not after, and no earlier file can pass for this run's.
func ClearOutput(path string) error {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		err = unix.Access(filepath.Dir(path), unix.W_OK)
	case info.IsDir():
		err = unix.EISDIR
	case info.Mode().IsRegular():
		if err := checkNotImage(path); err != nil {
			return err
		}
		if os.Remove(path) != nil {
			err = unix.Truncate(path, 0)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// WriteFile writes the report as JSON.
func (r Report) WriteFile(path string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return writeOutput(path, append(data, '\n'))
}

func writeOutput(path string, data []byte) error {
	if err := checkNotImage(path); err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o666)
}

func checkNotImage(path string) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if _, err := store.Peek(path); err == nil {
			return fmt.Errorf("%s is an image: choose another name", path)
		}
	}
	return nil
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e3 }
