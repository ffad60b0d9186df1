// Package runner hosts one job: it starts or restores a program, enforces its
// limits, saves it when asked or due, and reports how it ended.
//
// It touches no signal handler, standard stream or other state of the calling
// process, so one process may host many jobs.
package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/files"
	"github.com/acc/acc/runner/process"
	"github.com/acc/acc/runner/program"
	"github.com/acc/acc/runner/remote"
	"github.com/acc/acc/runner/store"
)

// A Command is a program to start.
type Command struct {
	Binary *program.Binary
	// Args includes the program's name.
	Args []string
	Env  []string
	// Dir is where it starts; "" for the caller's.
	Dir string
}

// A Config says how to host a job.
type Config struct {
	// Limits that are zero are not set, or on Restore are those of the image.
	Limits image.Limits
	// StopAfter saves and stops the job after this many more units.
	StopAfter uint64
	// Image is where checkpoints go. Restore defaults to the image that it reads.
	Image string
	// Journal is the folder for the journal of the job's files; by default, beside the image.
	Journal string
	// Copied, if not nil, returns when the checkpoint was saved from which another host may go on.
	Copied func() time.Time
	// Profile is a file for the units and bytes of this run, by function.
	Profile string
	// Binary, if not nil, is the one that Restore uses: the image's own, or the matching build for another CPU.
	Binary *program.Binary
	// Exec is a command through which the binary is started.
	Exec []string
	// Files are the standard streams and any other descriptors to hand on.
	Files map[int]*os.File

	// Save asks for a checkpoint, and Stop for one that ends the run. If a second
	// Stop is refused too, the program is sent SIGTERM. Both need an image.
	Save, Stop <-chan struct{}
	// Requests is the way to act on the job for a caller that needs the answers.
	Requests <-chan Request
	// Depart, if not nil, is called at the program's first save point, to move it.
	Depart Request
	// GoTo, if not nil, answers a program that asks to be on a host, by moving it there if it is not.
	GoTo func(c Control, host string) error
	// Logs is set if the caller keeps what the job prints.
	Logs Logs
	// Progress, if not nil, is given a line now and then during a long save or restore.
	Progress func(line string)
	// Started, if not nil, is told of each new process.
	Started func(*process.Process)
	Log     Log
}

// Logs hold a job's standard output and standard error.
type Logs interface {
	// Flush is called in each checkpoint while the program stands still, and says how much it has printed.
	Flush() (image.Printed, error)
	// Sync then puts at least that much on disk. The program may be running again.
	Sync() error
	// CutBack drops what was printed after the checkpoint from which the job is about to go on.
	CutBack(image.Printed) error
}

// A Log receives lines for the user, as things happen. How the run ended is not
// among them: that is in the Report.
type Log interface {
	// Note tells of something that went as it should.
	Note(line string)
	// Error tells of something that did not, though the run goes on.
	Error(err error)
}

// Run starts a program and hosts it to the end. Cancelling ctx kills it.
func Run(ctx context.Context, command Command, config Config) Report {
	return host(config, func(j *job) error { return j.start(ctx, command) })
}

// Restore goes on from an image, in a new process.
func Restore(ctx context.Context, name string, config Config) Report {
	began := time.Now()
	// It is read again under the lock, in case a save was under way.
	if _, err := store.Peek(name); err != nil {
		if saved, _ := latest(name); saved == nil {
			return Failed(err)
		}
	}
	if config.Image == "" {
		config.Image = name
	}
	return host(config, func(j *job) error {
		if !j.store.Holds(name) {
			if err := store.CheckIdle(name); err != nil {
				return err
			}
		}
		j.binary = config.Binary
		return revival{job: j, name: name, began: began}.restore(ctx)
	})
}

// host claims the image, and lets run fill in the report.
func host(config Config, run func(*job) error) Report {
	j := &job{Config: config}
	if config.Image != "" {
		var err error
		if j.store, err = store.Open(config.Image); err != nil {
			return Failed(err)
		}
		defer j.store.Close()
		if j.watcher, err = watch(config); err != nil {
			return Failed(err)
		}
		defer j.watcher.Close()
		j.recall = remote.NewRecall(filepath.Dir(config.Image))
		defer j.recall.Close()
	}
	if err := run(j); err != nil {
		j.report.fail(err)
	}
	return j.report
}

func watch(config Config) (*files.Watcher, error) {
	path, err := store.JournalPath(config.Image)
	if err != nil {
		return nil, err
	}
	return files.Watch(cmp.Or(config.Journal, path), config.Files[1], config.Log.Error)
}

func (j *job) start(ctx context.Context, command Command) error {
	j.binary = command.Binary
	j.manifest = image.Manifest{Job: rand.Text(), Args: command.Args, Env: command.Env, Started: time.Now()}
	if err := j.prepare(); err != nil {
		return err
	}
	if j.store != nil {
		_, unfinished := store.PeekEnding(j.Image)
		j.watcher.Keep(standing(j.Image)...)
		j.watcher.Begin(files.Moment{Job: j.manifest.Job, Name: startName(command)}, unfinished == nil)
	}
	if err := j.spawn(ctx, process.Spec{Dir: command.Dir, Files: j.Files}); err != nil {
		return err
	}
	defer j.release()
	if j.store != nil {
		go func() { _, _ = j.binary.Describe() }() // so that the first save need not wait for the hash
	}
	j.supervise(false)
	return nil
}

func needsImage(flag string) error {
	return fmt.Errorf("%s needs somewhere to save: add --image FILE", flag)
}
