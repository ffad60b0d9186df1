package top

import (
	"strings"
	"testing"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/queue"
)

func TestFramesFitAndHoldNoControls(t *testing.T) {
	const hostile = "\x1b[2J\n\t"
	o := &api.Overview{Hosts: make([]api.HostLoad, 40), Moves: []api.MoveRecord{{Failure: hostile}}}
	for id := range queue.ID(100) {
		o.Jobs = append(o.Jobs, api.JobLoad{View: queue.View{ID: id, Name: hostile}})
	}
	for height := range 200 {
		for _, skip := range []int{0, 99, 500} {
			lines := frame(o, height, skip)
			if len(lines) > height {
				t.Fatalf("%d lines on a screen of %d", len(lines), height)
			}
			shown := false
			for _, l := range lines {
				if shown = shown || strings.HasPrefix(l.text, "99 "); strings.ContainsAny(l.text, "\x1b\n\t") {
					t.Fatalf("a line is %q", l.text)
				}
			}
			if skip == 99 && height >= 10 && !shown {
				t.Errorf("a screen of %d does not scroll to the last job", height)
			}
		}
	}
}

func TestFit(t *testing.T) {
	for text, want := range map[string]string{"ab": "ab   ", "abcdefg": "abcde", "日本語": "日本 ", "e\u0301bcdef": "e\u0301bcde"} {
		if got := fit(text, 5); got != want {
			t.Errorf("%q fits as %q, want %q", text, got, want)
		}
	}
}
