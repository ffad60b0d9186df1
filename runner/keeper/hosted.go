package keeper

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/program"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/spool"
	"github.com/acc/acc/runner/store"
)

// By default a job is saved each time that its age has doubled, within these bounds.
const (
	shortestInterval = 5 * time.Second
	longestInterval  = 10 * time.Minute
)

// host runs a program that accbuild built.
func (r *run) host() runner.Report {
	config := runner.Config{
		Limits:   programLimits(r.currentLimits()).Over(image.Lifted), // none comes from an image
		Files:    map[int]*os.File{0: r.null, 1: r.logs[0].writer, 2: r.logs[1].writer},
		Requests: r.requests,
		Copied:   func() time.Time { return *r.copied.Load() },
		GoTo:     r.goTo,
		Logs:     &r.logs,
		Log:      r,
	}
	if r.task.Departs {
		config.Depart = r.depart
	}
	if r.task.Program.Movable() {
		config.Image, config.Journal = r.spool.Image(r.id.Job), spool.Journal(r.task.Setting, r.id.Job)
	}
	go r.attend()
	path := r.spool.Path(r.task.Program.For(r.task.Platform))
	if r.task.Restore && r.task.Program.Twin != nil { // the image may be of the other build
		var err error
		if config.Binary, err = program.Open(path); err != nil {
			return runner.Failed(err)
		}
		defer config.Binary.Close()
	}
	if r.task.Restore {
		return r.restore(config)
	}
	if err := store.Remove(r.spool.Image(r.id.Job)); err != nil { // of a run that is being retried
		return runner.Failed(err)
	}
	if r.task.Program.Image {
		return runner.Restore(r.killed, path, config)
	}
	binary, err := program.Open(path)
	if err != nil {
		return runner.Failed(err)
	}
	defer binary.Close()
	command := runner.Command{Binary: binary, Args: queue.Convert[string](r.task.Args), Env: r.environment(), Dir: string(r.task.Dir)}
	return runner.Run(r.killed, command, config)
}

func (r *run) restore(config runner.Config) runner.Report {
	if _, err := store.Peek(config.Image); errors.Is(err, fs.ErrNotExist) {
		return runner.Failed(errors.New("interrupted before its first checkpoint; accrun retry starts it again"))
	}
	return runner.Restore(r.killed, config.Image, config)
}

// programLimits leaves out Every, which attend sees to.
func programLimits(limits queue.Limits) image.Limits {
	limits.Every = 0
	return limits.Limits
}

// attend does the chores of a hosted run, one round at a time.
func (r *run) attend() {
	const round = 500 * time.Millisecond
	finished := make(chan struct{}, 1)
	lastSave := r.began
	chores := func(c runner.Control) {
		reapOrphans(c.Pid())
		r.emit(queue.Event{Kind: queue.Progressed, Usage: c.Usage()})
		if time.Since(lastSave) >= r.interval(lastSave) {
			r.emit(queue.Event{Kind: queue.Noticed, Text: refusal(r.save(c))})
			lastSave = time.Now()
		}
		finished <- struct{}{}
	}
	for {
		select {
		case <-time.After(min(round, r.interval(lastSave)-time.Since(lastSave))):
			r.request(chores)
		case <-r.killed.Done():
			return
		}
		select {
		case <-finished:
		case <-r.killed.Done():
			return
		}
	}
}

// interval returns the time from one checkpoint to the next.
func (r *run) interval(lastSave time.Time) time.Duration {
	switch every := r.currentLimits().Every; {
	case !r.task.Program.Movable():
		return queue.Never
	case every != 0:
		return every
	}
	return min(max(r.task.Ran+lastSave.Sub(r.began), shortestInterval), longestInterval)
}

// settleImage removes the image of a job that is done, and reports whether one is left.
func (r *run) settleImage(ending queue.Ending) bool {
	path := r.spool.Image(r.id.Job)
	if ending.Result != nil && ending.Result.ExitCode == 0 {
		_ = store.Remove(path) // or accrun clean will
		return false
	}
	return r.hasImage()
}

// Note and Error are the runner's log. They stay out of the job's own.
func (r *run) Note(line string) { r.emit(queue.Event{Kind: queue.Noticed, Text: line}) }
func (r *run) Error(err error)  { r.Note(err.Error()) }
