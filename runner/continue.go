package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/files"
	"github.com/acc/acc/runner/program"
	"github.com/acc/acc/runner/store"
)

// Continue takes a command to its end, from wherever an earlier run of it has got to with config.Image.
func Continue(ctx context.Context, command Command, config Config) Report {
	began := time.Now()
	return host(config, func(j *job) error {
		if j.store == nil {
			return needsImage("--continue")
		}
		j.binary, j.continuing = command.Binary, true
		start, _ := j.watcher.Find(startName(command))
		if ending, err := store.ReadEnding(j.Image); err == nil {
			defer ending.Close()
			// A start in the journal is a later run's, unless this job was killed as it ended.
			if isOf(&ending.Manifest, command.Binary, command.Args) && (start.Job == "" || start.Job == ending.Manifest.Job) {
				j.reportEnding(ending.Reader)
				return nil
			}
			return j.startAgain(ctx, command, start)
		}
		switch saved, err := latest(j.Image); {
		case err != nil:
			return fmt.Errorf("%w; remove it to start again", err)
		case saved == nil:
		case isOf(saved, command.Binary, command.Args):
			return revival{job: j, name: j.Image, began: began}.restore(ctx)
		default:
			j.notef("%s is of another program or other arguments: starting from the beginning", j.Image)
		}
		return j.startAgain(ctx, command, start)
	})
}

// latest returns the latest manifest that can be read, or nil if there has been no checkpoint.
func latest(name string) (*image.Manifest, error) {
	info, err := os.Stat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	isEmpty := err == nil && info.Size() == 0
	saved, err := store.Peek(name)
	if err == nil {
		return &saved.Manifest, nil
	} else if !image.IsDamage(err) {
		return nil, err
	}
	for earlier := range store.Earlier(name) {
		earlier.Close()
		return &earlier.Manifest, nil
	}
	if isEmpty {
		return nil, nil
	}
	return nil, err
}

// startName names in a journal the moment at which a command was started.
func startName(command Command) string {
	dir := command.Dir
	if dir == "" {
		dir, _ = os.Getwd()
	}
	return fmt.Sprintf("start %x", sha256.Sum256(fmt.Appendf(nil, "%q %q", dir, command.Args)))
}

// startAgain first takes back what a run has done that ended before its first checkpoint, if there was one.
func (j *job) startAgain(ctx context.Context, command Command, start files.Moment) error {
	if start.Job != "" {
		undone, err := j.watcher.Undo(start, func() error { return nil })
		if j.reportUndone(undone); err != nil {
			return err
		}
	}
	return j.start(ctx, command)
}

// isOf reports whether an image is of this binary and these arguments, by
// whatever name the binary was called. One from another CPU is taken to be, so
// that it is restored or refused, and never overwritten.
func isOf(saved *image.Manifest, binary *program.Binary, args []string) bool {
	info, err := binary.Describe()
	return err == nil && (saved.Program.SHA256 == info.SHA256 || saved.Program.Platform != info.Platform) && slices.Equal(saved.Args[1:], args[1:])
}

func (j *job) reportUndone(undone files.Undone) {
	const mostLines = 10
	for _, aside := range undone.SetAside[:min(len(undone.SetAside), mostLines)] {
		if aside.Bytes == 0 {
			j.notef("%s was made after the checkpoint: moved it to %s", aside.From, aside.To)
			continue
		}
		j.notef("%s went on past the checkpoint: moved its last %d bytes to %s", aside.From, aside.Bytes, aside.To)
	}
	if more := len(undone.SetAside) - mostLines; more > 0 {
		j.notef("and likewise for %d more files", more)
	}
	for _, err := range undone.Lost {
		j.Log.Error(err)
	}
	j.report.SetAside = append(j.report.SetAside, undone.SetAside...)
}

func (j *job) refillStdout(from *image.Reader) {
	if err := j.watcher.RefillStdout(from); err != nil && !image.IsDamage(err) {
		j.Log.Error(err)
	}
}

// reportEnding ends this run as the job ended.
func (j *job) reportEnding(ending *image.Reader) {
	m := &ending.Manifest
	if m.ExitCode == 0 {
		j.watcher.Clear()
	}
	j.refillStdout(ending)
	j.notef("the job in %s has finished, with status %d: remove the image to run it again", j.Image, m.ExitCode)
	j.report.Status, j.report.ExitCode, j.report.Usage, j.report.Checkpoints = StatusExited, m.ExitCode, m.Usage, m.Checkpoints
}

// markFinished keeps Continue from running the job, or its end, a second time.
// A job that has failed keeps its journal, since it may be restored once the cause is mended.
func (j *job) markFinished(exitCode int) {
	if !j.mayMarkFinished(exitCode) {
		if exitCode == 0 {
			j.watcher.Keep(standing(j.Image)...)
		}
		return
	}
	m := image.Manifest{
		Job: j.manifest.Job, Args: j.manifest.Args, Usage: j.usage(), Checkpoints: j.manifest.Checkpoints,
		Saved: time.Now(), Stdout: j.watcher.Stdout(), ExitCode: exitCode,
	}
	err := j.watcher.SyncFiles()
	if err == nil {
		m.Program, err = j.binary.Describe()
	}
	if err == nil {
		err = j.store.MarkFinished(&m, j.watcher.CopyStdout(m.Stdout))
	}
	if err != nil {
		j.Log.Error(fmt.Errorf("cannot mark the job finished: %w; remove the image before using --continue", err))
	} else if exitCode == 0 {
		j.watcher.Clear()
	}
}

// mayMarkFinished spares the checkpoint of another command, and lets a command that has failed at once be tried again.
func (j *job) mayMarkFinished(exitCode int) bool {
	saved, err := latest(j.Image)
	if saved != nil && isOf(saved, j.binary, j.manifest.Args) {
		return true
	}
	_, unfinished := store.PeekEnding(j.Image)
	return j.continuing && exitCode == 0 && (saved == nil && err == nil || unfinished == nil)
}
