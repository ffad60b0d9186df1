package runner

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/files"
	"github.com/acc/acc/runner/process"
	"github.com/acc/acc/runner/profile"
	"github.com/acc/acc/runner/program"
	"github.com/acc/acc/runner/remote"
	"github.com/acc/acc/runner/store"
)

// never is a number of units that no job reaches.
const never = math.MaxUint64

// A job is one run: from a start or a restore to the end of that process.
type job struct {
	Config
	binary  *program.Binary
	store   *store.Store   // nil without an image
	watcher *files.Watcher // likewise
	recall  *remote.Recall // likewise
	// manifest is that of the last checkpoint, or as much as is known before one.
	manifest image.Manifest
	report   Report

	home    *process.Process // the program, or its deputy while it is away
	process body
	release func() // kills both and frees them
	lost    error  // why the process is gone, if the job did not end

	continuing bool // the command line is the one that started the job
	paused     bool // the process waits for a decision, and Pauses will not say so
	departing  bool // it is to start on another host
	asking     bool // it has made a request, whose answer will resume it

	// The totals of units at which the job ends, or is saved and stopped.
	fuelAt, stopAt uint64
	stopRefused    bool
}

// prepare checks that the binary can do what is asked of it.
func (j *job) prepare() error {
	j.Limits = j.Limits.Over(image.Limits{})
	needs := append(program.NeedsOf(j.Limits),
		program.Need{Used: j.Profile != "", Flag: "--profile", AnyOf: []string{"cpu", "mem", "move"}},
		program.Need{Used: j.store != nil, Flag: "--image", AnyOf: []string{"move"}},
		program.Need{Used: j.StopAfter != 0, Flag: "--stop-after", AnyOf: []string{"move"}})
	switch err := j.binary.Require(needs...); {
	case err != nil:
		return err
	case j.store == nil && j.StopAfter != 0:
		return needsImage("--stop-after")
	case j.store == nil && j.Limits.Every != 0:
		return needsImage("--every")
	}

	j.fuelAt, j.stopAt, j.departing = cmp.Or(j.Limits.Fuel, never), never, j.Depart != nil
	if used := j.manifest.Usage.Units; j.StopAfter != 0 {
		j.stopAt = used + min(j.StopAfter, never-used)
	}
	return nil
}

// pauseAt is where the program must next wait for a decision, or 0.
func (j *job) pauseAt() uint64 {
	if j.departing {
		return 1
	}
	return j.limitAt()
}

func (j *job) limitAt() uint64 {
	if at := min(j.fuelAt, j.stopAt); at != never {
		return at
	}
	return 0
}

// spawn completes spec and starts the process. The caller must call j.release.
func (j *job) spawn(ctx context.Context, spec process.Spec) error {
	spec.Path, spec.Args, spec.Env = j.binary.Path(), j.manifest.Args, j.manifest.Env
	if len(j.Exec) > 0 {
		wrapper, err := program.LookPath(j.Exec[0])
		if err != nil {
			return fmt.Errorf("--exec: %w", err)
		}
		spec.Path, spec.Args = wrapper, slices.Concat(j.Exec, []string{spec.Path}, spec.Args[1:])
	}
	restore := spec.Meter.Restore
	spec.Meter = j.meterFrom(j.manifest.Usage)
	spec.Meter.Restore = restore
	p, err := process.Start(spec)
	if err != nil {
		return err
	}
	// An image of one build must never be paired with a copy of another.
	if j.store != nil && j.binary.Replaced() {
		p.Close()
		return fmt.Errorf("%s was replaced just as it started: try again", j.binary.Path())
	}
	forget := context.AfterFunc(ctx, p.Kill)
	j.home, j.process = p, p
	j.release = func() {
		forget()
		j.process.Kill()
		if a, isAway := j.process.(*away); isAway {
			a.leave()
		}
		if err := j.writeProfile(p); err != nil {
			j.Log.Error(fmt.Errorf("cannot write the profile %s: %w", j.Profile, err))
		}
		p.Close()
	}
	if j.Started != nil {
		j.Started(p)
	}
	return nil
}

// meterFrom returns the meter with which a process goes on from this usage.
func (j *job) meterFrom(usage image.Usage) control.Meter {
	meter := control.Meter{
		CPULimit:       j.Limits.CPU,
		GoroutineLimit: j.Limits.Goroutines,
		MemLimit:       j.Limits.Mem,
		PauseAt:        j.pauseAt(),
		Units:          usage.Units,
		AllocBytes:     usage.AllocBytes,
		PeakLive:       usage.PeakLive,
	}
	if j.store != nil {
		meter.IgnoreTerm, meter.Watcher = 1, j.watcher.Name()
	}
	if j.Profile != "" {
		meter.Profile = 1
	}
	return meter
}

func (j *job) writeProfile(p *process.Process) error {
	if j.Profile == "" {
		return nil
	}
	var data bytes.Buffer
	if err := profile.Write(&data, p.Samples(), j.binary, j.binary.Path()); err != nil {
		return err
	}
	return writeOutput(j.Profile, data.Bytes())
}

func (j *job) usage() image.Usage {
	meter := j.process.Meter()
	return image.Usage{Units: meter.Units, AllocBytes: meter.AllocBytes, PeakLive: meter.PeakLive}
}

func (j *job) notef(format string, args ...any) { j.Log.Note(fmt.Sprintf(format, args...)) }
