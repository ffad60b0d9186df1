package cmd_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// BenchmarkQueue takes each measurement once a round, and reports the medians.
// A ratio is of two measurements from the same round.
func BenchmarkQueue(b *testing.B) {
	if _, err := exec.LookPath("tsp"); err != nil {
		b.Skip("it needs task-spooler's tsp")
	}
	const submitEach = `i=0; while [ $i -lt 200 ]; do %s true; i=$((i+1)); done >/dev/null`
	l := newLab(b).serve("--slots", "2")
	l.shell("tsp -S 2")
	defer l.shell("tsp -K")
	figures := medians{}
	for b.Loop() {
		spooler := l.shell(fmt.Sprintf(submitEach, "tsp") + "; tsp -w")
		array := l.shell("accrun submit --array 1-200 true >/dev/null; accrun wait")
		each := l.shell(fmt.Sprintf(submitEach, "accrun submit") + "; accrun wait")
		figures.add("tsp-ms", spooler)
		figures.add("array-ms", array)
		figures.add("each-ms", each)
		figures.add("array/tsp", array/spooler)
		figures.add("each/tsp", each/spooler)
		l.shell("tsp -C; accrun clean")
	}
	figures.report(b)
}

// BenchmarkQueueIdle times a submission to a queue that has no keeper ready,
// until the job reads the clock, and weighs the daemon before it.
func BenchmarkQueueIdle(b *testing.B) {
	l := newLab(b).serve()
	l.do("wait", l.submit("true"))
	figures := medians{}
	for b.Loop() {
		l.awaitNoKeepers()
		figures.add("resident-MB", l.resident())
		before := time.Now()
		started, err := strconv.ParseInt(strings.TrimSpace(l.do("logs", "-f", l.submit("date", "+%s%N"))), 10, 64)
		l.check(err)
		figures.add("start-ms", milliseconds(time.Unix(0, started).Sub(before)))
	}
	figures.report(b)
}

// BenchmarkQueueLong compares a queue of 100,000 jobs with an empty one.
func BenchmarkQueueLong(b *testing.B) {
	empty, long := newLab(b).serve("--slots", "1"), newLab(b).serve("--slots", "1")
	empty.block("never")
	long.block("never")
	long.submit("--array", "1-100000", "true")
	const submit20 = "for i in $(seq 20); do accrun submit true; done >/dev/null"
	figures := medians{}
	for b.Loop() {
		figures.add("submit-long/empty", long.shell(submit20)/empty.shell(submit20))
		figures.add("ls-ms", long.shell("accrun ls >/dev/null"))
		figures.add("ls-json-ms", long.shell("accrun ls --json >/dev/null"))
	}
	figures.report(b)
}

// shell runs a script, and returns how many milliseconds it took.
func (l *lab) shell(script string) float64 {
	cmd := l.command()
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-ec", script}
	cmd.Env = append(cmd.Env, "TS_SOCKET="+l.path("tsp"), "TMPDIR="+l.home)
	start := time.Now()
	l.check(cmd.Run())
	return milliseconds(time.Since(start))
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }

func (l *lab) resident() (megabytes float64) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", l.daemon.Process.Pid))
	l.check(err)
	kibibytes, err := strconv.Atoi(string(regexp.MustCompile(`VmRSS:\s*(\d+)`).FindSubmatch(status)[1]))
	l.check(err)
	return float64(kibibytes) * 1024 / 1e6
}

type medians map[string][]float64

func (m medians) add(unit string, value float64) { m[unit] = append(m[unit], value) }

func (m medians) report(b *testing.B) {
	b.ReportMetric(0, "ns/op") // leaves it out
	for unit := range m {
		b.ReportMetric(m.of(unit), unit)
	}
}

func (m medians) of(unit string) float64 {
	return slices.Sorted(slices.Values(m[unit]))[len(m[unit])/2]
}
