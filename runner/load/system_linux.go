package load

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// affinity lists the CPUs that this process, and so its jobs, may run on.
func affinity() (cpus []int) {
	var set unix.CPUSet
	if unix.SchedGetaffinity(unix.Getpid(), &set) != nil { // there are more than a set holds
		for cpu := range runtime.NumCPU() {
			cpus = append(cpus, cpu)
		}
		return cpus
	}
	for cpu := 0; len(cpus) < set.Count(); cpu++ {
		if set.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}
