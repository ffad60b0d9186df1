package runner

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/files"
	"github.com/acc/acc/runner/process"
	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/store"
)

// restoreAttempts bounds the processes tried for one with the right addresses free.
const restoreAttempts = 10

// A revival is one try at going on from an image.
type revival struct {
	*job
	name  string
	began time.Time

	source *store.Source
	damage error // why source is not the newest checkpoint
	// translation goes ahead of the state, if that is from another CPU.
	translation []byte
}

// restore goes on from the latest checkpoint that is whole. It uses j.binary, if that is set.
func (r revival) restore(ctx context.Context) error {
	limits, binary := r.Limits, r.binary
	var err error
	if r.source, err = store.Read(r.name); err == nil {
		err = r.restoreSource(ctx)
	}
	if !image.IsDamage(err) {
		return err
	}
	r.damage = err
	for r.source = range store.Earlier(r.name) {
		r.Limits, r.binary, r.process = limits, binary, nil
		if err := r.restoreSource(ctx); err == nil {
			return nil
		} else if !image.IsDamage(err) {
			return fmt.Errorf("%w; and from the checkpoint before: %w", r.damage, err)
		}
	}
	return r.damage
}

func (r revival) restoreSource(ctx context.Context) (err error) {
	running := false
	defer func() {
		if !running {
			r.source.Close()
		}
	}()
	r.adopt()
	if r.binary == nil {
		if r.binary, err = r.source.Program(); err != nil {
			return fmt.Errorf("cannot restore %s: %w", r.name, err)
		}
		defer r.binary.Close()
	}
	if r.translation, err = translationFor(r.binary, r.source); err != nil {
		return fmt.Errorf("cannot restore %s: %w", r.name, err)
	}
	if err := r.prepare(); err != nil {
		return err
	}
	if used := r.manifest.Usage.Units; used >= r.fuelAt {
		r.report.Saved = true
		r.report.passLimit(LimitFuel, fmt.Sprintf("out of fuel: the job has used %v units of %v in all: give it a larger --fuel",
			quantity.Count(used), quantity.Count(r.fuelAt)))
		return nil
	}

	paused, err := r.revive(ctx)
	if r.process != nil {
		defer r.release()
	}
	if err != nil {
		if r.endedWhileRestoring(err) {
			return nil
		}
		return fmt.Errorf("cannot restore %s: %w", r.name, err)
	}
	running, r.translation = true, nil
	r.store.GoOnFrom(r.source)
	r.report.RestoreMS = milliseconds(time.Since(r.began))
	r.supervise(paused)
	return nil
}

// adopt takes over the job's history.
func (r revival) adopt() {
	r.manifest = r.source.Manifest
	r.report.Usage, r.report.Checkpoints, r.report.ImageBytes = r.manifest.Usage, r.manifest.Checkpoints, r.source.Size
	if !r.continuing {
		r.Limits = r.Limits.Over(r.manifest.Limits)
	}
}

// revive gets the program running again. No file of the user's changes until
// the whole checkpoint has been checked.
func (r revival) revive(ctx context.Context) (paused bool, err error) {
	if err := r.watcher.Claim(&r.manifest); err != nil {
		return false, err
	}
	if err := r.undoJournals(); err != nil {
		return false, err
	}
	table, err := files.Reopen(r.source.Reader, r.Files)
	if err != nil {
		return false, err
	}
	defer table.Close()
	spec := process.Spec{Dir: r.manifest.Dir, Umask: &r.manifest.Umask, Files: table.Files, Meter: control.Meter{Restore: r.restoreMode()}}
	for attempt := 1; ; attempt++ {
		if err := r.spawn(ctx, spec); err != nil {
			return false, r.explainPlatform(err)
		}
		if err = r.load(); err == nil {
			err = r.rewind(table)
		}
		if err == nil {
			paused, err = r.home.Launch()
		}
		if !errors.Is(err, process.ErrRetry) || attempt == restoreAttempts {
			return paused, err
		}
		r.release()
		r.process = nil
		r.source.Rewind()
	}
}

// undoJournals takes back the files that the job has changed since the
// checkpoint, whether it was saving to the image that it came from or to this one.
func (r revival) undoJournals() error {
	var others []string
	if path, err := store.JournalPath(r.name); err == nil && !r.store.Holds(r.name) {
		others = append(others, path)
	}
	moment := files.Checkpoint(&r.manifest)
	if _, reaches := r.watcher.Find(moment.Name); r.damage != nil && !reaches && r.watcher.Knows(moment.Job) {
		return errors.New("the journal does not reach back that far, so the job's files cannot be taken back: start the job again")
	}
	check := func() error {
		if _, err := r.source.Finish(); err != nil || r.damage == nil {
			return err
		}
		return r.source.Promote(r.name)
	}
	undone, err := r.watcher.Undo(moment, check, others...)
	if err == nil && r.continuing {
		r.refillStdout(r.source.Reader)
	}
	r.reportUndone(undone)
	return err
}

func (r revival) load() error {
	var read atomic.Int64
	_, total := r.source.Progress()
	defer r.showProgress(func() string {
		return fmt.Sprintf("restoring %s: %v of %v", r.name, quantity.Size(read.Load()), quantity.Size(total))
	})()
	err := r.home.Load(r.afterTranslation(func(slot []byte) (int, error) {
		n, err := r.source.ReadState(slot)
		read.Add(int64(n))
		return n, err
	}))
	if err == nil {
		_, err = r.source.Finish()
	}
	return err
}

// rewind takes back the open files and the logs. The program runs next.
func (r revival) rewind(table *files.Table) error {
	if err := r.store.MarkUnfinished(); err != nil {
		return err
	}
	if r.damage != nil {
		if r.store.Holds(r.name) {
			if err := r.source.Promote(r.name); err != nil && !errors.Is(err, fs.ErrPermission) {
				return err
			}
		}
		r.Log.Error(fmt.Errorf("%w; going on from the checkpoint before, number %d of %s",
			r.damage, r.manifest.Checkpoints, r.manifest.Saved.Local().Format(time.DateTime)))
	}
	moved, err := table.Rewind()
	r.reportUndone(files.Undone{SetAside: moved})
	if err == nil && r.Logs != nil {
		err = r.Logs.CutBack(r.manifest.Printed)
	}
	r.markEarlier()
	r.watcher.Mark(files.Checkpoint(&r.manifest), r.manifest.Files)
	return err
}

// markEarlier puts back the mark of the checkpoint before. A journal that had only marks was not kept.
func (r revival) markEarlier() {
	if !r.store.Holds(r.name) || r.watcher.Knows(r.manifest.Job) {
		return
	}
	for earlier := range store.Earlier(r.name) {
		earlier.Close()
		r.watcher.Mark(files.Checkpoint(&earlier.Manifest), nil)
		return
	}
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
