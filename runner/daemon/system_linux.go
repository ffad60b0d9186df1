package daemon

import (
	"golang.org/x/sys/unix"
)

func totalMemory() (uint64, error) {
	var system unix.Sysinfo_t
	err := unix.Sysinfo(&system)
	return system.Totalram * uint64(system.Unit), err
}
