package cmd_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/acc/acc/rewrite/acctest"
)

var heapMegabytes = flag.Int("heap-mb", 128, "the size of the heaps of TestMovingNeedsLittleMemory")

func TestMovingNeedsLittleMemory(t *testing.T) {
	binary := acctest.Build(t, "accbuild", acctest.Path("testdata/shapes"))
	for _, shape := range []string{"floats", "tree", "list", "index", "map"} {
		t.Run(shape, func(t *testing.T) {
			dir := t.TempDir()
			run := exec.CommandContext(t.Context(), "accrun", "run", "--quiet", "--image", "image", binary, shape, strconv.Itoa(*heapMegabytes))
			live, saveTime := saveOnceReady(t, run, dir)
			if err := os.WriteFile(filepath.Join(dir, "go"), nil, 0o666); err != nil {
				t.Fatal(err)
			}
			restore, began := exec.CommandContext(t.Context(), "accrun", "restore", "--quiet", "image"), time.Now()
			restore.Dir = dir
			if out, err := restore.CombinedOutput(); err != nil || string(out) != "intact true\n" {
				t.Fatalf("restore: %v\n%s", err, out)
			}
			saving, restoring := peakBytes(run), peakBytes(restore)
			t.Logf("live %d MB; saving %d MB, %d ms; restoring and checking %d MB, %d ms",
				live/1e6, saving/1e6, saveTime.Milliseconds(), restoring/1e6, time.Since(began).Milliseconds())
			if most := live*5/4 + 32e6; max(saving, restoring) > most {
				t.Errorf("want at most %d MB", most/1e6)
			}
		})
	}
}

// saveOnceReady starts accrun, and has it save and exit when the program has printed a number.
func saveOnceReady(t *testing.T, run *exec.Cmd, dir string) (number int64, took time.Duration) {
	run.Dir, run.Stderr = dir, t.Output()
	out, err := run.StdoutPipe()
	if err == nil {
		err = run.Start()
	}
	if err == nil {
		_, err = fmt.Fscanln(out, &number)
	}
	if err == nil {
		err = run.Process.Signal(syscall.SIGTERM)
	}
	if err != nil {
		t.Fatal(err)
	}
	const stopped = 75
	began := time.Now()
	if err := run.Wait(); run.ProcessState.ExitCode() != stopped {
		t.Fatalf("SIGTERM gave %v, want exit status %d", err, stopped)
	}
	return number, time.Since(began)
}

// peakBytes is the most that was resident in a process or any of its children.
func peakBytes(ended *exec.Cmd) int64 {
	return ended.ProcessState.SysUsage().(*syscall.Rusage).Maxrss * 1024
}
