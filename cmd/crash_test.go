package cmd_test

import (
	"bytes"
	"errors"
	"flag"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/acc/acc/rewrite/acctest"
)

var (
	crashSeed  = flag.Uint64("crash-seed", 1, "picks the moments at which accrun is killed")
	crashKills = flag.Int("crash-kills", 200, "how often each program's accrun is killed")
)

func TestKillsLeaveTheFilesOfAnUnbrokenRun(t *testing.T) {
	for _, dir := range []string{"bench/workloads/montecarlo", "testdata/crash"} {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			plain, movable := acctest.Build(t, "go", acctest.Path(dir)), acctest.Build(t, "accbuild", acctest.Path(dir))
			unbroken := t.TempDir()
			runUntilKilled(t, exec.Command(plain), unbroken, os.O_APPEND, time.Hour)
			want := filesIn(t, unbroken)

			random := rand.New(rand.NewPCG(*crashSeed, 0))
			// A kill before the first checkpoint is tried too, but does not count.
			for job, kills := 0, 0; kills < *crashKills; job++ {
				if job > 10**crashKills {
					t.Fatalf("only %d kills in %d jobs came after a checkpoint", kills, job)
				}
				dir, image := t.TempDir(), filepath.Join(t.TempDir(), "job.image")
				redirection := []int{os.O_APPEND, os.O_TRUNC}[job%2]
				// Lives grow, so that the job ends however slow the machine is.
				for life := 30 * time.Millisecond; ; life += life / 16 {
					every := time.Duration(1+random.IntN(20)) * time.Millisecond
					run := exec.Command("accrun", "run", "--quiet", "--continue", "--image", image, "--every", every.String(), movable)
					if !runUntilKilled(t, run, dir, redirection, time.Duration(random.Int64N(int64(life)))) {
						break
					}
					if _, err := os.Stat(image); err == nil {
						kills++
					}
				}
				got := filesIn(t, dir)
				for _, name := range slices.Concat(slices.Sorted(maps.Keys(want)), slices.Sorted(maps.Keys(got))) {
					if g, has := got[name]; !has || g != want[name] {
						t.Fatalf("job %d, after %d kills: %s has %d bytes that differ from the plain build's %d", job, kills, name, len(g), len(want[name]))
					}
				}
			}
		})
	}
}

// runUntilKilled reports whether the command lived long enough to be killed. If not, it must succeed in silence.
func runUntilKilled(t *testing.T, command *exec.Cmd, dir string, redirection int, life time.Duration) (killed bool) {
	t.Helper()
	stdout, err := os.OpenFile(filepath.Join(dir, "stdout"), os.O_WRONLY|os.O_CREATE|redirection, 0o666)
	if err != nil {
		t.Fatal(err)
	}
	defer stdout.Close() //nolint:errcheck // the command did the writing
	var stderr bytes.Buffer
	command.Dir, command.Stdout, command.Stderr = dir, stdout, &stderr
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(life, func() { _ = command.Process.Kill() }).Stop()
	err = command.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		killed = exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
	}
	if err != nil && !killed || stderr.Len() > 0 {
		t.Fatalf("%v: %v\n%s", command, err, &stderr)
	}
	return killed
}

// filesIn describes all in a folder but what has been set aside.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	found := make(map[string]string)
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || strings.HasPrefix(entry.Name(), "set-aside.") {
			return err
		}
		var content []byte
		if !entry.IsDir() {
			content, err = os.ReadFile(filepath.Join(dir, name))
		}
		found[name] = entry.Type().String() + string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}
