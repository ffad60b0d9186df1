package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/acc/acc/bench/results"
)

// heapShapes are the states that the heaps program builds; its doc comment gives
// the protocol. Only data can be saved without acc, so goroutines has no baseline.
var (
	heapShapes     = []string{"floats", "nodes", "goroutines"}
	hasBaseline    = map[string]bool{"floats": true, "nodes": true}
	restoredOutput = outcome{stdout: []byte("resumed\nintact true\n")}
)

// measureCheckpoints times a save and a restore from outside, as a user waits for them.
func (h *harness) measureCheckpoints(ctx context.Context, suite *results.Suite) error {
	shapes, err := h.selected(heapShapes)
	if err != nil {
		return err
	}
	module, err := h.unpack("heaps")
	if err != nil {
		return err
	}
	plain, movable, err := h.buildBoth(ctx, program{name: "heaps", pkg: ".", module: module}, h.scratch)
	if err != nil {
		return err
	}
	for _, shape := range shapes {
		p := program{name: shape, module: module, args: []string{shape}}
		for round := range h.Runs {
			h.progress("saving %s, round %d of %d", shape, round+1, h.Runs)
			err := h.inFolder(func(dir string) error {
				if hasBaseline[shape] {
					if err := h.timeBaseline(ctx, suite, p, plain, dir); err != nil {
						return err
					}
				}
				return h.timeCheckpoint(ctx, suite, p, movable, dir)
			})
			if err != nil {
				return fmt.Errorf("%s: %w", shape, err)
			}
		}
	}
	return nil
}

func (h *harness) timeBaseline(ctx context.Context, suite *results.Suite, p program, binary, dir string) error {
	run := p.runCommand(binary, dir)
	run.args = append(run.args, "baseline")
	got, err := h.succeed(ctx, run)
	if err != nil {
		return err
	}
	milliseconds, err := strconv.ParseFloat(strings.TrimSpace(string(got.stdout)), 64)
	if err != nil {
		return fmt.Errorf("%v did not print milliseconds: %w", run, err)
	}
	suite.Add(p.key(results.Plain, results.RoundTrip), milliseconds/1e3)
	return nil
}

func (h *harness) timeCheckpoint(ctx context.Context, suite *results.Suite, p program, binary, dir string) error {
	run := h.underAccrun(p.runCommand(binary, dir), dir, "--image", imagePath(dir))
	saved, err := h.execute(ctx, run, &trigger{signal: syscall.SIGTERM})
	if err != nil {
		return err
	}
	if saved.status != exitStopped {
		return fmt.Errorf("SIGTERM gave exit status %d, not %d%s", saved.status, exitStopped, saved.complaint())
	}
	r, err := readReport(dir)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(dir, "go"), nil, 0o666); err != nil {
		return err
	}
	restored, err := h.execute(ctx, command{args: []string{h.accrun, "restore", "--quiet", imagePath(dir)}, dir: dir}, nil)
	if err != nil || !p.agrees(suite, DefaultDomain, restoredOutput, restored) {
		return err
	}

	save, restore := saved.ended.Sub(saved.firstOutput), restored.firstOutput.Sub(restored.started)
	record := func(m results.Metric, d time.Duration) { suite.Add(p.key(DefaultDomain, m), d.Seconds()) }
	if hasBaseline[p.name] {
		record(results.RoundTrip, save+restore)
	}
	record(results.SaveTime, save)
	record(results.RestoreTime, restore)
	suite.Add(p.key(DefaultDomain, results.ImageBytes), r.ImageBytes)
	return nil
}
