package runner

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/runner/deputy"
	"github.com/acc/acc/runner/process"
	"github.com/acc/acc/runner/remote"
)

// A move has four steps, all ordered from home, which is why exactly one copy runs:
//
//	invite     the target gets the binary, while the job runs on
//	stop       the source holds the job, and only home can release it
//	load       the state streams into a new process on the target
//	launch     it runs, and the deputy serves it alone from then on
//
// If any fails, the source goes on. It waits for the target's lease to end
// first, if the target may have been launched.

// A Passage tells what a move cost.
type Passage struct {
	// Pause is how long the job stood still.
	Pause time.Duration `json:"pause_ns"`
	// Bytes is what crossed the network meanwhile.
	Bytes int64 `json:"bytes"`
}

// move takes the job to a host, or home if to is nil. If it fails, the caller must resume the job.
func (j *job) move(to *remote.Stay) (Passage, error) {
	source, isAway := j.process.(*away)
	switch {
	case to != nil:
		return j.moveAway(*to)
	case isAway:
		return j.moveHome(source)
	}
	return Passage{}, errors.New("it is at home already")
}

// hold stops the job. One that stands still anyway is also saved if it never
// has been, or the loss of its host would be its end. The caller sees to any other.
func (j *job) hold() error {
	if _, err := os.Stat(j.Image); (j.departing || j.asking) && j.store != nil && err != nil {
		if j.checkpoint(thenAnswer) == nil {
			return nil
		}
		j.process.Resume(j.pauseAt())
	}
	_, err := j.process.Stop(false, func() bool { return j.usage().Units >= j.fuelAt })
	return err
}

func (j *job) moveAway(to remote.Stay) (_ Passage, err error) {
	target, err := remote.Invite(to, j.binary, j.manifest.Args, j.manifest.Env, j.recall)
	if err != nil {
		return Passage{}, refusedBy(to.Host, err)
	}
	defer func() {
		if err != nil {
			target.Close()
		}
	}()
	began := time.Now()
	if err := j.hold(); err != nil {
		return Passage{}, err
	}
	source, isAway := j.process.(*away)
	if !isAway {
		if err := deputy.Check(j.home); err != nil {
			return Passage{}, err
		}
	}
	paused, err := retrying(func() (bool, error) { return j.launchOn(target) })
	if err != nil {
		return Passage{}, err
	}
	pause := time.Since(began)

	d, err := j.deputyFor(target)
	if err != nil {
		target.Kill()
		j.process.Kill() // the target may have run, so the source may not
		j.lost = fmt.Errorf("its deputy failed: %w", err)
		return Passage{}, j.lost
	}
	if isAway {
		source.leave()
	}
	j.process, j.paused = newAway(target, j.home, d), paused
	return Passage{pause, target.Traffic()}, nil
}

// launchOn returns an error of the source's as it is, and one of the target's as a refusal.
func (j *job) launchOn(target *remote.Process) (paused bool, err error) {
	var saveErr error
	err = target.Load(j.meterNow(), func(prepare func(int, []byte) func() error) (summary []byte, err error) {
		var storeErr error
		summary, err = j.process.Save(func(slot int, block []byte) func() error {
			store := prepare(slot, block)
			return func() error { storeErr = store(); return storeErr }
		})
		if storeErr == nil {
			saveErr = err
		}
		return summary, err
	})
	if saveErr != nil {
		return false, saveErr
	} else if err != nil {
		return false, refusedBy(target.Host, err)
	}
	paused, err = target.Launch()
	if _, inDoubt := errors.AsType[remote.LostError](err); inDoubt && len(target.Shared) > 0 {
		j.process.Kill() // the target may have written to shared files, without the deputy
		j.lost = err
	}
	return paused, refusedBy(target.Host, err)
}

// refusedBy keeps the end of the target's process from passing for the end of the job's.
func refusedBy(host string, err error) error {
	switch _, lost := errors.AsType[remote.LostError](err); {
	case err == nil, errors.Is(err, process.ErrRetry):
		return err
	case lost:
		return fmt.Errorf("%s stopped answering", host)
	}
	return fmt.Errorf("%s: %s", host, err.Error())
}

func (j *job) deputyFor(target *remote.Process) (d *deputy.Deputy, err error) {
	if source, isAway := j.process.(*away); isAway {
		d = source.deputy
	} else if d, err = deputy.Become(j.home); err != nil {
		return nil, err
	}
	line, err := target.CallLine()
	if err != nil {
		return nil, err
	}
	defer func() { _ = line.Close() }()
	return d, d.Serve(line, target.Ticket)
}

func (j *job) moveHome(source *away) (Passage, error) {
	began, before := time.Now(), source.Traffic()
	if err := j.hold(); err != nil {
		return Passage{}, err
	}
	paused, err := retrying(func() (bool, error) { return j.launchAtHome(source) })
	if err != nil {
		return Passage{}, err
	}
	source.leave()
	j.process, j.paused = j.home, paused
	return Passage{time.Since(began), source.Traffic() - before}, nil
}

func (j *job) launchAtHome(source *away) (paused bool, err error) {
	spec := process.Spec{Path: j.binary.Path(), Args: j.manifest.Args, Env: j.manifest.Env, Meter: j.meterNow()}
	if j.binary.Replaced() {
		return false, fmt.Errorf("%s has been replaced", spec.Path)
	}
	if err = source.deputy.Return(spec); err == nil {
		if _, err = source.SaveInto(j.home.Load); err == nil {
			paused, err = j.home.Launch()
		}
	}
	if err == nil {
		return paused, nil
	}
	if againErr := source.deputy.Again(); againErr != nil {
		j.process.Kill()
		j.lost = fmt.Errorf("its deputy failed: %w", errors.Join(err, againErr))
	}
	return false, err
}

// retrying tries new processes until one has the right addresses free.
func retrying(launch func() (paused bool, err error)) (paused bool, err error) {
	for range restoreAttempts {
		if paused, err = launch(); !errors.Is(err, process.ErrRetry) {
			break
		}
	}
	return paused, err
}

// meterNow is the meter of a process that takes over from the present one.
func (j *job) meterNow() control.Meter {
	meter := j.meterFrom(j.usage())
	meter.Restore, meter.PauseAt = 1, j.limitAt()
	return meter
}

// depart lets the caller move a job that is to start on another host. Any other would run here.
func (j *job) depart() {
	source := j.process
	j.Depart(Control{j})
	if j.departing = false; j.process == source {
		j.process.Resume(j.pauseAt())
	}
}
