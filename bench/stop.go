package bench

import (
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/acc/acc/bench/results"
)

// measureStops asks each workload for a checkpoint, at another moment in each
// round, and records how long it took to come to a stop.
func (h *harness) measureStops(ctx context.Context, suite *results.Suite) error {
	programs, err := h.modulePrograms("workloads")
	if err != nil {
		return err
	}
	suite.Args = programs[0].args
	return h.measureEach(programs, func(p program, dir string) error {
		plain, movable, err := h.buildBoth(ctx, p, dir)
		if err != nil {
			return err
		}
		want, err := h.reference(ctx, p, plain)
		if err != nil {
			return err
		}
		if want.firstOutput.IsZero() {
			return errors.New("it prints nothing: a checkpoint is requested after the first output")
		}
		// Half of the remaining time leaves room for a run that is faster than this one.
		window := want.ended.Sub(want.firstOutput) / 2
		for round := range h.Runs {
			h.progress("stopping %s, round %d of %d", p.name, round+1, h.Runs)
			request := trigger{syscall.SIGUSR1, window * time.Duration(round) / time.Duration(h.Runs)}
			err := h.inFolder(func(dir string) error {
				got, err := h.execute(ctx, h.underAccrun(p.runCommand(movable, dir), dir, "--image", imagePath(dir)), &request)
				if err != nil || !p.agrees(suite, DefaultDomain, want, got) {
					return err
				}
				return recordStop(suite, p, got, dir)
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func recordStop(suite *results.Suite, p program, got outcome, dir string) error {
	r, err := readReport(dir)
	switch {
	case err != nil:
		return err
	case r.Checkpoints == 0 && len(got.stderr) > 0:
		return fmt.Errorf("no checkpoint was taken%s", got.complaint())
	case r.Checkpoints == 0:
		return errors.New("it ended before a checkpoint was taken: raise --size")
	case r.StopMS == nil:
		return errors.New("accrun's report has no stop_ms: use the accrun that came with this accbench")
	}
	suite.Add(p.key(DefaultDomain, results.StopTime), *r.StopMS/1e3)
	suite.Add(p.key(DefaultDomain, results.PauseTime), r.PauseMS/1e3)
	return nil
}
