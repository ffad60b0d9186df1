package runner

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyLongTasksShowProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for length, want := range map[time.Duration]int{time.Second: 0, 5 * time.Second: 2} {
			lines := 0
			j := &job{Config: Config{Progress: func(string) { lines++ }}}
			stop := j.showProgress(func() string { return "working" })
			time.Sleep(length)
			stop()
			if time.Sleep(time.Hour); lines != want {
				t.Errorf("a task of %v showed %d lines, want %d", length, lines, want)
			}
		}
	})
}
