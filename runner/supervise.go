package runner

import (
	"errors"
	"fmt"
	"time"

	"github.com/acc/acc/runner/process"
	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/remote"
)

// supervise answers events until the run is over, and completes the report.
// Paused says that the program is waiting for a decision already.
func (j *job) supervise(paused bool) {
	save, stop := j.Save, j.Stop
	if j.store == nil {
		save, stop = nil, nil
	}
	j.paused = paused
	var hungUp body
	for due := j.nextSave(); j.report.Status == ""; {
		if j.paused {
			j.paused = false
			j.onPause()
			continue
		}
		pauses := j.process.Pauses()
		if j.process == hungUp {
			pauses = nil
		}
		select {
		case <-j.process.Done():
			j.onExit()
		case message, open := <-pauses:
			if message.Text != "" {
				j.onRequest(message.Text)
			} else if open {
				j.onPause()
			} else {
				hungUp = j.process
			}
		case <-due:
			j.saveAndGoOn()
			due = j.nextSave()
		case <-save:
			if j.saveAndGoOn() {
				j.notef("saved %s", j.Image)
			}
		case <-stop:
			j.onStopRequest()
		case request := <-j.Requests:
			request(Control{j})
		}
	}
	j.report.Usage = j.usage()
}

// nextSave counts from the end of a save, so that the job advances however slow saves are.
func (j *job) nextSave() <-chan time.Time {
	if j.Limits.Every == 0 {
		return nil
	}
	return time.After(j.Limits.Every)
}

func (j *job) onPause() {
	switch units := j.usage().Units; {
	case units >= j.fuelAt:
		j.onFuelSpent()
	case j.departing:
		j.depart()
	case units >= j.stopAt:
		j.stopAt = never
		if err := j.saveAndStop(); err != nil {
			j.runOn(err)
		}
	default: // a Resume has overtaken the message
		j.process.Resume(j.pauseAt())
	}
}

func (j *job) onFuelSpent() {
	if j.store == nil {
		j.endAtFuel("")
	} else if err := j.checkpoint(lastChance); err != nil {
		j.endAtFuel(fmt.Sprintf("; cannot save: %v", err))
	} else {
		j.endAtFuel(fmt.Sprintf("; saved: go on with accrun restore --fuel MORE %s", j.Image))
	}
}

func (j *job) endAtFuel(detail string) {
	j.process.Kill()
	j.report.passLimit(LimitFuel, fmt.Sprintf("out of fuel: the limit is %v units%s", quantity.Count(j.fuelAt), detail))
}

func (j *job) onStopRequest() {
	err := j.saveAndStop()
	if err == nil {
		return
	}
	select {
	case <-j.Stop: // it came during the save, so it is no answer to the refusal
	default:
	}
	if j.stopRefused {
		if j.stillRuns(err) {
			j.Log.Error(fmt.Errorf("cannot save: %w; passing SIGTERM on to the program", err))
			j.process.Resume(j.pauseAt())
			j.process.Terminate()
		}
		return
	}
	j.stopRefused = true
	if j.runOn(err) {
		j.notef("one more SIGTERM will end the program, saved or not")
	}
}

func (j *job) saveAndStop() error {
	err := j.checkpoint(thenStop)
	if err == nil {
		j.reportStop()
	}
	return err
}

func (j *job) reportStop() {
	j.report.stop(fmt.Sprintf("saved and stopped after %v units: go on with accrun restore %s",
		quantity.Count(j.manifest.Usage.Units), j.Image))
}

func (j *job) saveAndGoOn() (saved bool) {
	err := j.checkpoint(thenGoOn)
	if err != nil {
		j.runOn(err)
	}
	return err == nil
}

// runOn lets the program go on after a failed save, if it can.
func (j *job) runOn(err error) bool {
	if !j.stillRuns(err) {
		return false
	}
	j.Log.Error(fmt.Errorf("cannot save: %w; the program runs on", err))
	j.process.Resume(j.pauseAt())
	return true
}

// stillRuns tells a save that failed from one that the program's end cut short.
func (j *job) stillRuns(saveErr error) bool {
	if errors.Is(saveErr, process.ErrNoAnswer) {
		j.endAtFuel(fmt.Sprintf("; cannot save: %v", saveErr))
		return false
	}
	return !j.hasEnded(saveErr)
}

// hasEnded reports whether the process has ended, given an error in talking to it.
func (j *job) hasEnded(err error) bool {
	// A dying process closes its descriptors a moment before it can be waited for.
	const grace = 2 * time.Second
	if errors.Is(err, process.ErrHungUp) {
		select {
		case <-j.process.Done():
		case <-time.After(grace):
		}
	}
	select {
	case <-j.process.Done():
		return true
	default:
		return false
	}
}

func (j *job) onExit() {
	status := j.process.Wait()
	if a, isAway := j.process.(*away); isAway && j.lost == nil && a.Lost() {
		j.lost = remote.LostError{Host: a.Host}
	}
	if j.lost != nil {
		j.report.fail(j.lost)
		j.report.Lost = true
		return
	}
	if err := j.watcher.Conflict(); err != nil {
		j.report.fail(err)
		return
	}
	if wanted := j.process.Meter().MemWanted; wanted != 0 {
		j.report.passLimit(LimitMem, fmt.Sprintf("out of memory: the program wanted %v live, and the limit is %v",
			quantity.Size(wanted), quantity.Size(j.Limits.Mem)))
		return
	}
	if wanted := j.process.Meter().GoroutinesWanted; wanted != 0 {
		j.report.passLimit(LimitGoroutines, fmt.Sprintf("too many goroutines: the program wanted %v, and the limit is %v",
			quantity.Count(wanted), quantity.Count(j.Limits.Goroutines)))
		return
	}
	j.report.exit(status)
	// A program that crashed, or wound up because it was told to, has not done its work.
	const crashed = 2
	if j.store != nil && status.Exited() && status.ExitStatus() != crashed && !j.process.Interrupted() {
		j.markFinished(status.ExitStatus())
	}
}
