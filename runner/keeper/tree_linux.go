package keeper

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner/queue"
)

// A process is a row of the system's table.
type process struct{ pid, parent, session int }

func listProcesses() (all []process) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // it may have ended
		p, state, group := process{pid: pid}, "", 0
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
		if _, err := fmt.Sscan(string(afterName), &state, &p.parent, &group, &p.session); err == nil {
			all = append(all, p)
		}
	}
	return all
}

// family returns the processes that isRoot picks, with all their descendants.
func family(isRoot func(process) bool) (members []int) {
	children := make(map[int][]int)
	for _, p := range listProcesses() {
		if isRoot(p) {
			members = append(members, p.pid)
		} else {
			children[p.parent] = append(children[p.parent], p.pid)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i]]...)
	}
	return members
}

func signalDescendants(signal unix.Signal) {
	self := os.Getpid()
	for _, pid := range family(func(p process) bool { return p.parent == self }) {
		_ = unix.Kill(pid, signal)
	}
}

// reapDescendants kills what a job has left behind. A process that forks in the
// meantime gains nothing, since its children become the keeper's.
func reapDescendants() {
	for pause := time.Millisecond; ; {
		switch pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil); {
		case err == unix.ECHILD:
			return
		case pid == 0:
			signalDescendants(unix.SIGKILL)
			time.Sleep(pause)
			pause = min(2*pause, time.Second) // one that changed its user cannot be killed
		}
	}
}

// reapOrphans collects the adopted processes that have ended, and leaves the
// job's own to the runner.
func reapOrphans(own int) {
	var info unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil || info.Signo == 0 {
		return
	}
	for _, p := range listProcesses() {
		if p.parent == os.Getpid() && p.pid != own {
			_, _ = unix.Wait4(p.pid, nil, unix.WNOHANG, nil)
		}
	}
}

// killSession kills the user's processes in a session, and their descendants.
func killSession(leader int, user queue.UID) {
	for _, pid := range family(func(p process) bool { return p.session == leader }) {
		if info, err := os.Stat(fmt.Sprint("/proc/", pid)); err == nil && queue.UID(info.Sys().(*syscall.Stat_t).Uid) == user {
			_ = unix.Kill(pid, unix.SIGKILL)
		}
	}
}
