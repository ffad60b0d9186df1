package load

import (
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// families knows each process's first parent, so that it reads about a process only once.
type families struct {
	parents  map[int]int
	children map[int][]int
}

func (f *families) update(s system) {
	known := f.parents
	f.parents, f.children = make(map[int]int, len(known)), make(map[int][]int)
	for _, pid := range s.numbered("proc") {
		parent, seen := known[pid]
		if _, living := known[parent]; !seen || !living && parent != 0 { // an orphan has a new one
			stat := s.read("proc/" + strconv.Itoa(pid) + "/stat")
			parent = int(field(stat[strings.LastIndexByte(stat, ')')+1:], 1))
		}
		f.parents[pid], f.children[parent] = parent, append(f.children[parent], pid)
	}
}

func (f *families) descendants(parent int) []int {
	found := slices.Clone(f.children[parent])
	for i := 0; i < len(found) && len(found) <= len(f.parents); i++ { // reused ids can make a loop
		found = append(found, f.children[found[i]]...)
	}
	return found
}

// numbered lists the processes or threads in a folder.
func (s system) numbered(dir string) (ids []int) {
	entries, _ := fs.ReadDir(s, dir)
	for _, entry := range entries {
		if id, err := strconv.Atoi(entry.Name()); err == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// counters are the kernel's for the processes of one job.
type counters struct {
	threads   map[int]threadTimes
	transfers map[int]transfers
	resident  uint64
}

type (
	threadTimes struct{ ran, waited time.Duration }
	transfers   struct{ calls, bytes uint64 }
)

func (s system) counters(pids []int) counters {
	c := counters{threads: make(map[int]threadTimes), transfers: make(map[int]transfers)}
	for _, pid := range pids {
		dir := "proc/" + strconv.Itoa(pid)
		for _, thread := range s.numbered(dir + "/task") {
			times := s.read(dir + "/task/" + strconv.Itoa(thread) + "/schedstat")
			c.threads[thread] = threadTimes{time.Duration(field(times, 0)), time.Duration(field(times, 1))}
		}
		io, pages := s.read(dir+"/io"), s.read(dir+"/statm")
		c.transfers[pid] = transfers{labelled(io, "syscr:") + labelled(io, "syscw:"), labelled(io, "rchar:") + labelled(io, "wchar:")}
		resident, shared := field(pages, 1), field(pages, 2)
		c.resident += (resident - min(resident, shared)) * uint64(os.Getpagesize())
	}
	return c
}

// since returns the job's use between two readings, unless they have no process in common.
func (c counters) since(before counters, elapsed time.Duration) (j Job, ok bool) {
	seconds := elapsed.Seconds()
	for pid, now := range c.transfers {
		if then, seen := before.transfers[pid]; seen {
			ok = true
			j.Calls += float64(now.calls-min(now.calls, then.calls)) / seconds
			j.Bytes += float64(now.bytes-min(now.bytes, then.bytes)) / seconds
		}
	}
	var busiest threadTimes
	for thread, now := range c.threads {
		then := before.threads[thread]
		times := threadTimes{max(0, now.ran-then.ran), max(0, now.waited-then.waited)}
		if j.CPU += times.ran.Seconds() / seconds; times.ran > busiest.ran {
			busiest = times
		}
	}
	// A thread that wakes for a moment waits far longer than it runs, so only the busiest is asked.
	if busiest.ran > 0 {
		j.Demand = j.CPU * max(1, min(busiest.ran+busiest.waited, elapsed).Seconds()/busiest.ran.Seconds())
	}
	j.Resident = c.resident
	return j, ok
}
