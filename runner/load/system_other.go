//go:build !linux

package load

import (
	"runtime"
)

// affinity lists every CPU, since only Linux ties a process to some.
func affinity() (cpus []int) {
	for cpu := range runtime.NumCPU() {
		cpus = append(cpus, cpu)
	}
	return cpus
}
