package load

import (
	"fmt"
	"hash/fnv"
	"path"
	"slices"
	"strconv"
	"strings"
)

// ticks are the kernel's counts of where the CPUs' time has gone.
type ticks struct {
	// busy and idle are of the host's own CPUs.
	busy, idle uint64
	// queued is the machine's run queue at that moment, less the reader.
	queued uint64
}

func (s system) ticks(cpus []int) (t ticks) {
	for line := range strings.Lines(s.read("proc/stat")) {
		name, rest, _ := strings.Cut(line, " ")
		if name == "procs_running" {
			t.queued = max(1, field(rest, 0)) - 1
		}
		cpu, err := strconv.Atoi(strings.TrimPrefix(name, "cpu"))
		if err != nil {
			continue
		}
		const user, nice, system, idle, ioWait, irq, softIRQ, steal = 0, 1, 2, 3, 4, 5, 6, 7
		if _, ours := slices.BinarySearch(cpus, cpu); ours {
			t.busy, t.idle = t.busy+field(rest, user, nice, system, irq, softIRQ, steal), t.idle+field(rest, idle, ioWait)
		}
	}
	return t
}

// others estimates the threads of strangers. The CPUs' busy time shows what they
// got, even where their processes are hidden, but not how long they waited.
// For that it asks the jobs, or else stretch, which tells how a newcomer fares.
func (t ticks) others(before ticks, cores float64, jobs Job, stretch func() float64) float64 {
	busy, idle := float64(t.busy)-float64(before.busy), float64(t.idle)-float64(before.idle)
	if busy <= 0 || idle < 0 {
		return 0
	}
	// Ticks are coarse, and the daemon itself needs a little.
	const noise, saturated, telling = 0.05, 0.9, 0.25
	use := busy / (busy + idle)
	got := cores*use - jobs.CPU
	switch {
	case got < noise:
		return 0
	case use < saturated:
		return got
	case jobs.Demand >= telling: // they wait as the jobs do
		return got * jobs.Demand / jobs.CPU
	}
	// The run queue also counts other CPUs and nice work, and a newcomer can meet the worst core.
	return max(got, min(float64(t.queued), cores*stretch()-1))
}

// describe fills in a report's memory, names its cores, and holds both to the limits of the daemon's cgroups.
func (s system) describe(r *Report, cpus []int) {
	const kilobyte = 1 << 10
	info := s.read("proc/meminfo")
	r.Memory, r.Free = kilobyte*labelled(info, "MemTotal:"), kilobyte*labelled(info, "MemAvailable:")
	identity := fmt.Sprint(s.read("proc/sys/kernel/random/boot_id"), cpus)

	_, group, _ := strings.Cut("\n"+s.read("proc/self/cgroup"), "\n0::")
	group, _, _ = strings.Cut(group, "\n")
	for dir := path.Join("sys/fs/cgroup", group); strings.HasPrefix(dir, "sys/fs/cgroup"); dir = path.Dir(dir) {
		limit := s.read(dir + "/cpu.max")
		if quota := float64(field(limit, 0)) / float64(field(limit, 1)); quota > 0 && quota < r.Cores {
			// Strangers first fill the cores that the host may not use.
			r.Others, r.Cores = max(0, r.Others-(r.Cores-quota)), quota
			identity += dir + s.read("proc/sys/kernel/hostname")
		}
		if most := field(s.read(dir+"/memory.max"), 0); most > 0 {
			stat, used := s.read(dir+"/memory.stat"), field(s.read(dir+"/memory.current"), 0)
			used -= min(used, labelled(stat, "inactive_file")+labelled(stat, "active_file"))
			r.Memory, r.Free = min(r.Memory, most), min(r.Free, most-min(most, used))
		}
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(identity)) // it never fails
	r.Processors = strconv.FormatUint(hash.Sum64(), 36)
}

// field adds up the numbers in these columns of a line.
func field(line string, columns ...int) (sum uint64) {
	words := strings.Fields(line)
	for _, column := range columns {
		if column < len(words) {
			number, _ := strconv.ParseUint(words[column], 10, 64) // "max" is no limit, as 0 is
			sum += number
		}
	}
	return sum
}

// labelled returns the number on the line that starts with a label.
func labelled(text, label string) uint64 {
	for line := range strings.Lines(text) {
		if rest, found := strings.CutPrefix(line, label+" "); found {
			return field(rest, 0)
		}
	}
	return 0
}
