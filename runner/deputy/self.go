//go:build linux

package deputy

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/away"
	"github.com/acc/acc/rtlib/control"
)

// A guest is the program's process, and who it takes itself to be.
type guest struct {
	pid            int
	memory, poller int // descriptors of its own

	homePid    int
	executable string // at home
}

// read returns how much of the program's memory it could read.
func (g *guest) read(into []byte, address uint64) int {
	if len(into) == 0 {
		return 0
	}
	n, _ := unix.Pread(g.memory, into, int64(address))
	return max(n, 0)
}

// ignoredSignals returns the set that a child of the program would inherit.
func (g *guest) ignoredSignals() (set signalSet) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", g.pid)) // it fails only if the program has ended
	_, rest, _ := strings.Cut(string(status), "\nSigIgn:")
	_, _ = fmt.Sscanf(rest, "%x", &set)
	return set
}

// aboutItself answers the calls in which the deputy would speak of its own memory, threads or executable.
func (c *call) aboutItself() (result int64, answered bool) {
	stays := false
	switch first := int(int32(c.args[0])); c.number {
	case unix.SYS_GETPID:
		return int64(c.homePid), true
	case unix.SYS_KILL:
		// A process that is killed here counts as lost, and would be started again.
		stays = first == c.homePid && c.args[1] != uint64(unix.SIGKILL) && c.localize(0)
	case unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO:
		stays = first == c.homePid && c.localize(0)
	case unix.SYS_TKILL, unix.SYS_SCHED_GETAFFINITY, unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_GETPARAM, unix.SYS_SCHED_SETPARAM,
		unix.SYS_SCHED_GETSCHEDULER, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_GETATTR, unix.SYS_SCHED_SETATTR:
		stays = c.localize(0)
	case unix.SYS_GETPRIORITY, unix.SYS_SETPRIORITY:
		stays = first == unix.PRIO_PROCESS && c.localize(1)
	case unix.SYS_GETRUSAGE:
		stays = first != unix.RUSAGE_CHILDREN
	case unix.SYS_GETRLIMIT, unix.SYS_SETRLIMIT:
		stays = control.LimitFollows(first)
	case unix.SYS_PRLIMIT64:
		stays = control.LimitFollows(int(int32(c.args[1]))) && (first == 0 || first == c.homePid) && c.localize(0)
	case unix.SYS_PRCTL:
		stays = slices.Contains(localSettings, first)
	case unix.SYS_READLINKAT:
		if size := int(int32(c.args[3])); size > 0 && c.ownEntry(c.text(1)) == "exe" {
			link := []byte(c.executable)[:min(size, len(c.executable))]
			if c.store(link, c.args[2]); c.errno == 0 {
				return int64(len(link)), true
			}
		}
	case unix.SYS_OPENAT:
		c.openOwnEntry()
	}
	return away.AccCallItYourself, stays
}

var (
	localSettings = []int{unix.PR_GET_NAME, unix.PR_SET_NAME, unix.PR_SET_VMA, unix.PR_GET_TIMERSLACK, unix.PR_SET_TIMERSLACK,
		unix.PR_GET_THP_DISABLE, unix.PR_SET_THP_DISABLE, unix.PR_GET_DUMPABLE, unix.PR_GET_AUXV, unix.PR_CAPBSET_READ}

	// localEntries are the files of /proc/self that are read from this host, as they stand when they are opened.
	localEntries = []string{"auxv", "cmdline", "comm", "environ", "maps", "numa_maps", "sched", "schedstat", "smaps", "smaps_rollup", "stat", "statm", "status"}
	// missingEntries are those that cannot be had.
	missingEntries = []string{"map_files", "mem", "pagemap", "task"}
)

// localize reports whether an argument names the program or one of its threads, and makes it do so on this host.
func (c *call) localize(i int) bool {
	id := int(int32(c.args[i]))
	if id == c.homePid {
		c.slot.Args[i] = uintptr(c.pid)
		return true
	}
	return id == 0 || unix.Tgkill(c.pid, id, 0) == nil
}

// ownEntry returns what a path names beneath the program's folder in /proc, or "".
func (g *guest) ownEntry(path string) string {
	rest, inProc := strings.CutPrefix(path, "/proc/")
	process, entry, _ := strings.Cut(rest, "/")
	if inProc && (process == "self" || process == "thread-self" || process == strconv.Itoa(g.homePid)) {
		return entry
	}
	return ""
}

// resolve follows the link to the program's executable.
func (g *guest) resolve(path string) string {
	if g.ownEntry(path) == "exe" {
		return g.executable
	}
	return path
}

func (c *call) openOwnEntry() {
	entry := c.ownEntry(c.text(1))
	if top, _, _ := strings.Cut(entry, "/"); slices.Contains(missingEntries, top) {
		c.refuse(unix.EACCES)
	} else if slices.Contains(localEntries, entry) && c.args[2]&unix.O_ACCMODE == unix.O_RDONLY {
		content, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", c.pid, entry))
		c.fail(unix.Errno(-failure(err)))
		c.kind, c.number = provide, int64(int32(c.args[2]))
		c.carry(content)
	}
}
