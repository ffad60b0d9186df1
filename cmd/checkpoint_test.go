package cmd_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/acc/acc/rewrite/acctest"
	"github.com/acc/acc/runner"
)

// An array is a job of testdata/array, in a folder of its own.
type array struct {
	testing.TB
	dir     string
	command []string
	accrun  *exec.Cmd
	lines   *bufio.Reader
}

func newArray(t testing.TB, binary string, floats int) *array {
	return &array{TB: t, dir: t.TempDir(), command: []string{
		"run", "--continue", "--image", "image", "--report", "report", binary, strconv.Itoa(floats),
	}}
}

func (a *array) check(err error) {
	if a.Helper(); err != nil {
		a.Fatal(err)
	}
}

func (a *array) start() {
	a.accrun = exec.CommandContext(a.Context(), "accrun", a.command...)
	output, err := a.accrun.StdoutPipe()
	a.accrun.Dir, a.accrun.Stderr, a.lines = a.dir, a.accrun.Stdout, bufio.NewReader(output)
	a.check(errors.Join(err, a.accrun.Start()))
}

func (a *array) await(prefix string) {
	a.Helper()
	for passed := ""; ; {
		line, err := a.lines.ReadString('\n')
		if passed += line; strings.HasPrefix(line, prefix) {
			return
		} else if err != nil {
			a.Fatalf("no %q in %q", prefix, passed)
		}
	}
}

func (a *array) order(order string) {
	draft := filepath.Join(a.dir, "draft")
	a.check(errors.Join(os.WriteFile(draft, []byte(order), 0o666), os.Rename(draft, filepath.Join(a.dir, "order"))))
	if order != "exit" {
		a.await("ready")
	}
}

func (a *array) saveAndGoOn() {
	a.check(a.accrun.Process.Signal(syscall.SIGUSR1))
	a.await("accrun: saved")
}

func (a *array) end(exitCode int) (report runner.Report) {
	a.Helper()
	_ = a.accrun.Wait() // the report has its status
	text, err := os.ReadFile(filepath.Join(a.dir, "report"))
	if a.check(errors.Join(err, json.Unmarshal(text, &report))); report.ExitCode != exitCode {
		a.Fatalf("the run ended thus: %s", text)
	}
	return report
}

// twoSaves returns the size of the first, and the report of the second. With no order, there is only the first.
func (a *array) twoSaves(order string) (first int64, second runner.Report) {
	a.start()
	a.await("ready")
	a.saveAndGoOn()
	info, err := os.Stat(filepath.Join(a.dir, "image"))
	if a.check(err); order != "" {
		a.order(order)
		a.saveAndGoOn()
	}
	a.check(a.accrun.Process.Signal(syscall.SIGHUP))
	return info.Size(), a.end(128 + int(syscall.SIGHUP))
}

func TestCheckpointsWriteOnlyWhatChanged(t *testing.T) {
	a := newArray(t, acctest.Build(t, "accbuild", acctest.Path("testdata/array")), 8<<20)
	first, goingOn := a.twoSaves("pages")

	a.start()
	a.order("run")
	a.check(a.accrun.Process.Signal(syscall.SIGTERM))
	for how, report := range map[string]runner.Report{"that goes on": goingOn, "after a restore": a.end(runner.ExitStopped)} {
		if report.WrittenBytes < first/100 || report.WrittenBytes > first*3/100 {
			t.Errorf("with 1%% of %d bytes changed, a save %s wrote %d", first, how, report.WrittenBytes)
		}
	}

	// Damage to the newest checkpoint alone, at its end.
	image := filepath.Join(a.dir, "image")
	info, err := os.Stat(image)
	a.check(errors.Join(err, os.Truncate(image, info.Size()-1)))
	a.start()
	a.await("accrun: image: the image is cut short")
	a.order("exit")
	if report := a.end(0); report.Checkpoints != 2 {
		t.Errorf("it went on from checkpoint %d", report.Checkpoints)
	}
}

// BenchmarkCheckpointBytes changes 1% of a 1 GB array between two checkpoints.
func BenchmarkCheckpointBytes(b *testing.B) {
	binary, figures := acctest.Build(b, "accbuild", acctest.Path("testdata/array")), medians{}
	for b.Loop() {
		for _, order := range []string{"run", "pages"} {
			a := newArray(b, binary, 1e9/8)
			first, second := a.twoSaves(order)
			figures.add(order+"-%", 100*float64(second.WrittenBytes)/float64(first))
			a.check(os.RemoveAll(a.dir))
		}
	}
	figures.report(b)
}

// BenchmarkCheckpointPause holds the pause of a save that goes on, for 268 MB of
// floats, against a plain write of as many bytes, without fsync, in the same round.
func BenchmarkCheckpointPause(b *testing.B) {
	const floats = 32 << 20
	binary, figures := acctest.Build(b, "accbuild", acctest.Path("testdata/array")), medians{}
	data := []byte(strings.Repeat("8 bytes.", floats))
	for b.Loop() {
		for name, order := range map[string]string{"first": "", "all": "all", "pages": "pages"} {
			a := newArray(b, binary, floats)
			began := time.Now()
			a.check(os.WriteFile(filepath.Join(a.dir, "plain"), data, 0o666))
			plain := milliseconds(time.Since(began))
			a.check(os.Remove(filepath.Join(a.dir, "plain")))
			_, report := a.twoSaves(order)
			figures.add("write-ms", plain)
			figures.add(name+"-ms", report.PauseMS)
			figures.add(name+"/write", report.PauseMS/plain)
			a.check(os.RemoveAll(a.dir))
		}
	}
	figures.report(b)
}
