package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/files"
	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/store"
)

// A sequel is what follows a checkpoint.
type sequel int

const (
	thenGoOn   sequel = iota
	thenAnswer        // the program has asked for it, and waits to hear that it is on disk
	thenStop
	lastChance // as thenStop, for a program that may not run even as far as main
)

// checkpoint saves the job, and then resumes or kills the program. If it fails,
// the last good image stands, and the caller must do one or the other.
func (j *job) checkpoint(then sequel) error {
	save, err := j.beginSave(then)
	if err != nil {
		return err
	}
	defer save.Close()
	began := time.Now()
	reserved, err := j.process.Stop(then == lastChance, func() bool { return j.usage().Units >= j.fuelAt })
	if err != nil {
		return err
	}
	stop := time.Since(began)
	var read atomic.Int64
	defer j.showProgress(func() string {
		return fmt.Sprintf("saving %s: %v read, %v written", j.Image, quantity.Size(read.Load()), quantity.Size(save.Written()))
	})()
	snapshot, err := files.Capture(j.process, reserved, j.Files)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	manifest, err := j.nextManifest(snapshot, then)
	if err != nil {
		return err
	}

	// A program that waits for the disk is best served by an early start.
	groundwork := sync.OnceValue(func() error { return j.layGroundwork(snapshot) })
	if then != thenGoOn {
		go func() { _ = groundwork() }()
		defer func() { _ = groundwork() }()
	}
	if err := j.writeState(save, snapshot, &read); err != nil {
		return err
	}
	if then < thenStop {
		j.watcher.Mark(files.Checkpoint(&manifest), manifest.Files)
	}
	pause := time.Since(began)
	if then == thenGoOn {
		j.process.Resume(j.pauseAt())
	}
	if err = groundwork(); err == nil {
		err = j.commit(save, &manifest)
	}
	if err != nil {
		j.mendJournal(&manifest, then)
		return err
	}
	if then != thenGoOn {
		pause = time.Since(began)
	}
	if then >= thenStop {
		j.process.Kill()
		snapshot.MarkStopped(&manifest)
		j.report.Saved = true
	} else {
		j.store.GoOn()
	}
	j.trimJournal(&manifest)
	j.manifest = manifest
	j.report.Checkpoints, j.report.ImageBytes, j.report.WrittenBytes = manifest.Checkpoints, save.Size(), save.Written()
	j.report.StopMS, j.report.PauseMS = milliseconds(stop), milliseconds(pause)
	return nil
}

// mendJournal leaves a mark for a failed save only if that may have got into the image.
func (j *job) mendJournal(failed *image.Manifest, then sequel) {
	moment := files.Checkpoint(failed)
	newest, err := store.Peek(j.Image)
	mayStand := !errors.Is(err, fs.ErrNotExist) && (err != nil || files.Checkpoint(&newest.Manifest) == moment)
	if isMarked := then < thenStop; mayStand && !isMarked {
		j.watcher.Mark(moment, failed.Files)
	} else if !mayStand && isMarked {
		j.watcher.Unmark(moment)
	}
}

// standing returns the checkpoints that the image holds, latest first.
func standing(name string) (moments []files.Moment) {
	if newest, err := store.Peek(name); err == nil {
		moments = append(moments, files.Checkpoint(&newest.Manifest))
	}
	for earlier := range store.Earlier(name) {
		earlier.Close()
		moments = append(moments, files.Checkpoint(&earlier.Manifest))
	}
	return moments
}

// trimJournal keeps what it takes to go on from any checkpoint that still exists.
func (j *job) trimJournal(newest *image.Manifest) {
	copied := image.Manifest{Job: newest.Job}
	if j.Copied != nil {
		copied.Saved = j.Copied()
	}
	j.watcher.Keep(files.Checkpoint(&copied), files.Checkpoint(&j.manifest), files.Checkpoint(newest))
}

// beginSave does what it can while the program still runs.
func (j *job) beginSave(then sequel) (*store.Save, error) {
	if then < thenStop {
		j.watcher.ReadAhead(j.process.Pid())
	}
	save, err := j.store.Begin()
	if err == nil && then == thenGoOn {
		if err = save.Hurry(); err != nil {
			save.Close()
		}
	}
	return save, err
}

func (j *job) nextManifest(snapshot *files.Snapshot, then sequel) (m image.Manifest, err error) {
	if then < thenStop {
		err = j.watcher.Sum(snapshot)
	} else {
		err = snapshot.Sum() // the image will be all that is left of the job, so take nothing on trust
	}
	m = j.manifest
	m.Limits, m.Usage, m.Saved = j.Limits, j.usage(), time.Now()
	m.Dir, m.Umask, m.Files, m.Stdout = snapshot.Dir, snapshot.Umask, snapshot.Files, j.watcher.Stdout()
	m.Checkpoints++
	if m.Printed = (image.Printed{}); err == nil && j.Logs != nil {
		m.Printed, err = j.Logs.Flush()
	}
	return m, err
}

func (j *job) writeState(save *store.Save, snapshot *files.Snapshot, read *atomic.Int64) error {
	if err := snapshot.WriteContents(save.Writer); err != nil {
		return err
	}
	summary, err := j.process.Save(func(_ int, block []byte) func() error {
		read.Add(int64(len(block)))
		return func() error { return save.WriteState(block) }
	})
	if err != nil {
		return err
	}
	return save.WriteSummary(summary)
}

// layGroundwork puts on disk what the image counts on, which must get there first.
func (j *job) layGroundwork(snapshot *files.Snapshot) error {
	if err := j.store.Keep(j.binary); err != nil {
		return err
	}
	if j.Logs != nil {
		if err := j.Logs.Sync(); err != nil {
			return err
		}
	}
	if err := j.watcher.SyncFiles(); err != nil {
		return err
	}
	return snapshot.Sync()
}

func (j *job) commit(save *store.Save, m *image.Manifest) (err error) {
	if m.Program, err = j.binary.Describe(); err != nil {
		return err
	}
	m.Program.Copy = j.store.CopyPath(m.Program)
	if err := j.watcher.SyncJournal(); err != nil {
		return err
	}
	if err := save.WriteStdout(j.watcher.CopyStdout(m.Stdout)); err != nil {
		return err
	}
	return save.Commit(m)
}

// showProgress tells now and then how a long task stands, until it is stopped.
func (j *job) showProgress(status func() string) (stop func()) {
	if j.Progress == nil {
		return func() {}
	}
	const longestWait = time.Minute
	done := make(chan struct{})
	var shown sync.WaitGroup
	shown.Go(func() {
		for wait := 2 * time.Second; ; wait = min(wait*5/4, longestWait) {
			select {
			case <-time.After(wait):
				j.Progress(status())
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		shown.Wait()
	}
}
