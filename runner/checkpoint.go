package runner

import (
	"sync"
	"time"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/files"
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
	began := time.Now()
	reserved, err := j.process.Stop(then == lastChance, func() bool { return j.usage().Units >= j.fuelAt })
	if err != nil {
		return err
	}
	stop := time.Since(began)
	snapshot, err := files.Capture(j.process, reserved, j.Files)
	if err != nil {
		return err
	}
	defer snapshot.Close()
	manifest, err := j.nextManifest(snapshot)
	if err != nil {
		return err
	}
	draft, err := j.store.Draft()
	if err != nil {
		return err
	}
	defer draft.Close()

	// What the image counts on must reach the disk before it does.
	groundwork := sync.OnceValue(func() error {
		if err := j.store.Keep(j.binary); err != nil {
			return err
		}
		return snapshot.Sync()
	})
	go func() { _ = groundwork() }()
	defer func() { _ = groundwork() }()

	if err := j.writeImage(draft, &manifest, snapshot); err != nil {
		return err
	}
	pause := time.Since(began)
	if then == thenGoOn {
		j.process.Resume(j.pauseAt()) // it need not wait for the disk
	}
	if err := groundwork(); err != nil {
		return err
	}
	if err := draft.Commit(); err != nil {
		return err
	}
	if then != thenGoOn {
		pause = time.Since(began)
	}
	if then >= thenStop {
		j.process.Kill()
		snapshot.MarkStopped(&manifest)
		j.report.Saved = true
	}
	j.manifest = manifest
	j.report.Checkpoints, j.report.ImageBytes = manifest.Checkpoints, draft.Size()
	j.report.StopMS, j.report.PauseMS = milliseconds(stop), milliseconds(pause)
	return nil
}

func (j *job) nextManifest(snapshot *files.Snapshot) (m image.Manifest, err error) {
	m = j.manifest
	m.Limits, m.Usage, m.Saved = j.Limits, j.usage(), time.Now()
	m.Dir, m.Umask, m.Files = snapshot.Dir, snapshot.Umask, snapshot.Files
	m.Checkpoints++
	if m.Printed = (image.Printed{}); j.Flush != nil {
		if m.Printed, err = j.Flush(); err != nil {
			return m, err
		}
	}
	m.Program, err = j.binary.Describe()
	m.Program.Copy = j.store.CopyPath(m.Program)
	return m, err
}

func (j *job) writeImage(draft *store.Draft, manifest *image.Manifest, snapshot *files.Snapshot) error {
	w, err := image.NewWriter(draft, manifest)
	if err != nil {
		return err
	}
	if err := snapshot.WriteContents(w); err != nil {
		return err
	}
	var packers [control.Slots]image.Packer
	summary, err := j.process.Save(func(slot int, data []byte) func() error {
		block := packers[slot].Pack(data)
		return func() error { return w.WriteState(block) }
	})
	if err != nil {
		return err
	}
	return w.Finish(summary)
}
