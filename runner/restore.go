package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/runner/files"
	"github.com/acc/acc/runner/process"
	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/store"
)

// restoreAttempts bounds the processes tried for one with the right addresses free.
const restoreAttempts = 10

// restore goes on from the named image. It uses j.binary, if that is set.
func (j *job) restore(ctx context.Context, name string, began time.Time, inheritLimits bool) error {
	source, err := store.Read(name)
	if err != nil {
		return err
	}
	defer source.Close()
	j.adopt(source, inheritLimits)
	if j.binary == nil {
		if j.binary, err = source.Program(); err != nil {
			return fmt.Errorf("cannot restore %s: %w", name, err)
		}
		defer j.binary.Close()
	}
	if err := j.prepare(); err != nil {
		return err
	}
	if used := j.manifest.Usage.Units; used >= j.fuelAt {
		j.report.Saved = true
		j.report.passLimit(LimitFuel, fmt.Sprintf("out of fuel: the job has used %v units of %v in all: give it a larger --fuel",
			quantity.Count(used), quantity.Count(j.fuelAt)))
		return nil
	}

	paused, err := j.revive(ctx, source)
	if j.process != nil {
		defer j.release()
	}
	if err != nil {
		if j.endedWhileRestoring(err) {
			return nil
		}
		return fmt.Errorf("cannot restore %s: %w", name, err)
	}
	source.Close() // or its disk space would outlast the next save
	j.report.RestoreMS = milliseconds(time.Since(began))
	j.supervise(paused)
	return nil
}

// adopt takes over the job's history.
func (j *job) adopt(source *store.Source, inheritLimits bool) {
	j.manifest = source.Manifest
	j.report.Usage, j.report.Checkpoints, j.report.ImageBytes = j.manifest.Usage, j.manifest.Checkpoints, source.Size
	if inheritLimits {
		j.Limits = j.Limits.Over(j.manifest.Limits)
	}
}

// revive gets the program running again. No file of the user's changes until
// the whole image has been checked and the program has accepted it.
func (j *job) revive(ctx context.Context, source *store.Source) (paused bool, err error) {
	table, err := files.Reopen(source.Reader, j.Files)
	if err != nil {
		return false, err
	}
	defer table.Close()
	spec := process.Spec{Dir: j.manifest.Dir, Umask: &j.manifest.Umask, Files: table.Files, Meter: control.Meter{Restore: 1}}
	for attempt := 1; ; attempt++ {
		if err := j.spawn(ctx, spec); err != nil {
			return false, err
		}
		paused, err = j.load(source, table)
		if !errors.Is(err, process.ErrRetry) || attempt == restoreAttempts {
			return paused, err
		}
		j.release()
		j.process = nil
		if err := source.Rewind(); err != nil {
			return false, err
		}
	}
}

func (j *job) load(source *store.Source, table *files.Table) (paused bool, err error) {
	if err := j.home.Load(source.ReadState); err != nil {
		return false, err
	}
	if _, err := source.Finish(); err != nil {
		return false, err
	}
	moved, err := table.Rewind()
	for _, aside := range moved {
		j.notef("%s went on past the checkpoint: moved its last %d bytes to %s", aside.From, aside.Bytes, aside.To)
	}
	j.report.SetAside = append(j.report.SetAside, moved...)
	if err != nil {
		return false, err
	}
	return j.home.Launch()
}

// endedWhileRestoring completes the report if a limit or the user ended the
// process, which is no failure of the restore.
func (j *job) endedWhileRestoring(err error) bool {
	if !errors.Is(err, process.ErrHungUp) || !j.hasEnded(err) {
		return false
	}
	if meter := j.process.Meter(); meter.MemWanted == 0 && meter.GoroutinesWanted == 0 && !j.process.Interrupted() {
		return false
	}
	j.onExit()
	return true
}
