// Package runner hosts one job: it starts or restores a program, enforces its
// limits, saves it when asked or due, and reports how it ended.
//
// It touches no signal handler, standard stream or other state of the calling
// process, so one process may host many jobs.
package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/process"
	"github.com/acc/acc/runner/program"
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
	// Profile is a file for the units and bytes of this run, by function.
	Profile string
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
	// Flush, if not nil, is called in each checkpoint while the program stands
	// still. It puts what has been printed on disk, and says how much that is.
	Flush func() (image.Printed, error)
	// Started, if not nil, is told of each new process.
	Started func(*process.Process)
	Log     Log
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
	source, err := store.Read(name)
	if err != nil {
		return Failed(err)
	}
	source.Close() // it is read again under the lock, in case a save was under way
	if config.Image == "" {
		config.Image = name
	}
	return host(config, func(j *job) error {
		if !j.store.Holds(name) {
			if err := store.CheckIdle(name); err != nil {
				return err
			}
		}
		return j.restore(ctx, name, began, true)
	})
}

// Continue restores config.Image if that is an unfinished run of the command,
// and otherwise starts the command.
func Continue(ctx context.Context, command Command, config Config) Report {
	began := time.Now()
	return host(config, func(j *job) error {
		if j.store == nil {
			return needsImage("--continue")
		}
		if info, err := os.Stat(config.Image); errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
			return j.start(ctx, command)
		}
		saved, err := store.Peek(config.Image)
		if err != nil {
			return fmt.Errorf("%w; remove it to start again", err)
		}
		switch {
		case !isOf(&saved.Manifest, command.Binary, command.Args):
			j.notef("%s is of another program or other arguments: starting from the beginning", config.Image)
		case saved.Finished:
			j.notef("the job in %s has finished: starting from the beginning", config.Image)
		default:
			j.binary = command.Binary
			return j.restore(ctx, config.Image, began, false)
		}
		return j.start(ctx, command)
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
	}
	if err := run(j); err != nil {
		j.report.fail(err)
	}
	return j.report
}

func (j *job) start(ctx context.Context, command Command) error {
	j.binary = command.Binary
	j.manifest = image.Manifest{Job: rand.Text(), Args: command.Args, Env: command.Env, Started: time.Now()}
	if err := j.prepare(); err != nil {
		return err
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

// isOf reports whether an image is of this binary and these arguments, by
// whatever name the binary was called.
func isOf(saved *image.Manifest, binary *program.Binary, args []string) bool {
	info, err := binary.Describe()
	return err == nil && saved.Program.SHA256 == info.SHA256 && slices.Equal(saved.Args[1:], args[1:])
}

func needsImage(flag string) error {
	return fmt.Errorf("%s needs somewhere to save: add --image FILE", flag)
}
