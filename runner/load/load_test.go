package load

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"testing"
	"testing/fstest"
	"time"

	"github.com/acc/acc/runner/queue"
)

// A machine has two CPUs, of which the host may use the second. Process 10 is the parent of job 1.
type machine struct {
	files fstest.MapFS
	meter Meter
	now   time.Time
}

func newMachine() *machine {
	m := &machine{files: make(fstest.MapFS), now: time.Unix(1e9, 0)}
	m.meter.system = system{m.files}
	m.set("proc/meminfo", "MemTotal:       8000 kB\nMemFree: 1 kB\nMemAvailable:   6000 kB\n")
	m.set("proc/10/stat", "10 (keeper) S 1 10")
	m.cpus(0, 0, 0, 1)
	return m
}

func (m *machine) set(path, content string) { m.files[path] = &fstest.MapFile{Data: []byte(content)} }

func (m *machine) cpus(otherBusy, busy, idle, running int) {
	m.set("proc/stat", fmt.Sprintf("cpu  9 9 9 9\ncpu0 %d 0 0 0 0 0 0 0\ncpu1 %d 0 0 %d 0 0 0 0\nintr 5 0\nprocs_running %d\n", otherBusy, busy, idle, running))
}

func (m *machine) job(ran, waited time.Duration, calls int) {
	m.set("proc/11/stat", "11 (a) b) R 10 10")
	m.set("proc/11/task/11/schedstat", fmt.Sprint(int64(ran), int64(waited), 7))
	m.set("proc/11/task/12/schedstat", fmt.Sprint(int64(ran/1000), int64(waited/2), 7))
	m.set("proc/11/io", fmt.Sprintf("rchar: %d\nwchar: 0\nsyscr: %d\nsyscw: 0\n", 100*calls, calls))
	m.set("proc/11/statm", "900 30 20 1 0 5 0")
}

func (m *machine) read() *Report {
	m.now = m.now.Add(time.Second)
	return m.meter.read(m.now, []int{1}, map[queue.ID]int{1: 10})
}

func near(t *testing.T, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 0.01*max(1, want) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestAJobAmongStrangers(t *testing.T) {
	m := newMachine()
	m.job(0, 0, 0)
	if r := m.read(); r != nil {
		t.Fatalf("one reading gave %+v", r)
	}
	m.cpus(100, 100, 0, 9)
	m.job(250*time.Millisecond, 750*time.Millisecond, 40)
	r := m.read()
	near(t, "Others", r.Others, 3)
	near(t, "CPU", r.Jobs[1].CPU, 0.25)
	near(t, "Demand", r.Jobs[1].Demand, 1)
	near(t, "Calls", r.Jobs[1].Calls, 40)
	near(t, "Bytes", r.Jobs[1].Bytes, 4000)
	near(t, "Resident", float64(r.Jobs[1].Resident), float64(10*os.Getpagesize()))
	near(t, "Free", float64(r.Free), 6000<<10)
}

func TestStrangersAlone(t *testing.T) {
	for _, test := range []struct {
		name                           string
		otherBusy, busy, idle, running int
		want                           float64
	}{
		{"on the other CPU", 100, 1, 99, 9, 0},
		{"now and then", 100, 40, 60, 9, 0.4},
		{"in a queue", 0, 100, 0, 4, 3},
		{"on both CPUs", 100, 100, 0, 19, 5},
	} {
		m := newMachine()
		m.read()
		m.meter.probe.stretched, m.meter.probe.stretchDue = 6, m.now.Add(time.Hour)
		m.cpus(test.otherBusy, test.busy, test.idle, test.running)
		near(t, test.name, m.read().Others, test.want)
	}
}

func TestANewJobIsNoStranger(t *testing.T) {
	m := newMachine()
	m.read()
	m.cpus(0, 100, 0, 2)
	m.job(time.Second, 0, 0)
	if r := m.read(); r.Others != 0 || len(r.Jobs) != 0 {
		t.Errorf("got %+v", r)
	}
}

func TestCgroupLimits(t *testing.T) {
	m := newMachine()
	m.read()
	unlimited := m.read().Processors
	m.set("proc/self/cgroup", "1:cpu:/x\n0::/a/b\n")
	m.set("sys/fs/cgroup/a/b/cpu.max", "max 100000\n")
	m.set("sys/fs/cgroup/a/b/memory.max", "max\n")
	m.set("sys/fs/cgroup/a/cpu.max", "50000 100000\n")
	m.set("sys/fs/cgroup/a/memory.max", "5000\n")
	m.set("sys/fs/cgroup/a/memory.current", "4000\n")
	m.set("sys/fs/cgroup/a/memory.stat", "anon 3000\ninactive_file 600\nactive_file 400\n")
	if r := m.read(); r.Cores != 0.5 || r.Memory != 5000 || r.Free != 2000 || r.Processors == unlimited {
		t.Errorf("got %+v", r)
	}
}

func TestThisHost(t *testing.T) {
	if _, err := os.Stat("/proc/self/schedstat"); err != nil {
		t.Skip("this kernel keeps no times for threads")
	}
	spinner := exec.Command("sh", "-c", "while :; do :; done")
	if err := spinner.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = spinner.Process.Kill(), spinner.Wait() }()
	var r *Report
	for m, began := NewMeter(), time.Now(); time.Since(began) < time.Minute; time.Sleep(50 * time.Millisecond) {
		if r = m.Measure(map[queue.ID]int{1: os.Getpid()}); r != nil && math.Abs(r.Jobs[1].Demand-1) < 0.1 {
			break
		}
	}
	if r == nil || math.Abs(r.Jobs[1].Demand-1) >= 0.1 || r.Jobs[1].Resident == 0 || r.Speed <= 0 || r.Cores <= 0 || r.Free == 0 {
		t.Fatalf("got %+v", r)
	}
	t.Logf("%+v", r)
}

func FuzzProc(f *testing.F) {
	f.Add("cpu1 5 0 0 5\nprocs_running 0\n", "11 (x) R 11", "0::/../..\n")
	f.Fuzz(func(t *testing.T, stat, process, other string) {
		m := newMachine()
		m.job(0, 0, 0)
		m.read()
		m.set("proc/stat", stat)
		m.set("proc/13/stat", process)
		for _, path := range []string{"proc/self/cgroup", "proc/11/io", "proc/11/task/11/schedstat", "sys/fs/cgroup/cpu.max"} {
			m.set(path, other)
		}
		r := m.read()
		if sum := r.Others + r.Cores + r.Jobs[1].Demand; math.IsNaN(sum) || math.IsInf(sum, 0) || r.Others < 0 {
			t.Errorf("JSON could not carry %+v", r)
		}
	})
}
