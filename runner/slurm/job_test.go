package slurm

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/program"
	"github.com/acc/acc/runner/store"
)

func TestAnUnfinishedJobKeepsItsProgramThroughDamage(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	check := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	digest, err := program.Digest(strings.NewReader("old"))
	check(err, os.WriteFile("old", []byte("old"), 0o700))
	s, err := store.Open("image")
	check(err)
	defer s.Close()
	for n := range 2 {
		save, err := s.Begin()
		check(err)
		old := image.Program{Path: dir + "/old", SHA256: digest, Protocol: control.Version}
		check(save.Commit(&image.Manifest{Args: []string{"job"}, Program: old, Checkpoints: 1 + n}))
		save.Close()
		s.GoOn()
	}
	if isFinished("image") {
		t.Error("the job counts as finished")
	}
	check(os.Truncate("image", 10))
	binary, checkpoints, err := openProgram("./rebuilt", "image")
	check(err)
	if binary.Close(); checkpoints != 1 {
		t.Errorf("the program is that of checkpoint %d", checkpoints)
	}
}
