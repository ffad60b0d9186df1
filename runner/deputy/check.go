//go:build linux

package deputy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/acc/acc/runner/process"
)

// bound lists the kernel's objects that belong to the memory or the threads of one process.
var bound = map[string]string{
	"anon_inode:[io_uring]":    "an io_uring",
	"anon_inode:[userfaultfd]": "a userfaultfd",
	"anon_inode:[signalfd]":    "a signalfd",
	"anon_inode:[perf_event]":  "a performance counter",
}

// Check refuses a stopped program that cannot be served from afar. It changes nothing.
func Check(p *process.Process) error {
	folder := fmt.Sprint("/proc/", p.Pid())
	entries, err := os.ReadDir(folder + "/fd")
	if err != nil {
		return fmt.Errorf("cannot list the program's descriptors: %w", err)
	}
	for _, entry := range entries {
		target, _ := os.Readlink(folder + "/fd/" + entry.Name()) // one that is gone is no obstacle
		if what := bound[target]; what != "" {
			fd, _ := strconv.Atoi(entry.Name())
			holder, err := p.Explain(fd)
			if err != nil {
				return err
			} else if holder == "" {
				holder = "descriptor " + entry.Name()
			}
			return fmt.Errorf("%s: %s, which works only in the process that made it", holder, what)
		}
	}
	// Either could keep the program from starting its deputy. A save refuses the other changes of standing.
	for link, what := range map[string]string{"/root": "root folder", "/ns/user": "user namespace"} {
		ours, err1 := os.Readlink("/proc/self" + link)
		theirs, err2 := os.Readlink(folder + link)
		if err1 == nil && err2 == nil && ours != theirs {
			return fmt.Errorf("the program has changed its %s", what)
		}
	}
	if p.Meter().TiedChildren != 0 && hasChildren(folder) {
		return errors.New("the program has a child process, and has used SysProcAttr.Pdeathsig, which a move would set off")
	}
	return nil
}

func hasChildren(folder string) bool {
	lists, _ := filepath.Glob(folder + "/task/*/children") // the pattern is sound
	for _, list := range lists {
		if children, _ := os.ReadFile(list); len(children) > 0 { // the thread may have ended
			return true
		}
	}
	return false
}
