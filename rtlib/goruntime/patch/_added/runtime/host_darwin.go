package runtime

// On macOS no runner hosts a program, so it is never saved or moved.

func accPoll(int32, *timespec) bool { return false }

func accStartPrefaulting() {}

func accGrowing(_, _ uintptr) {}

func accHugePages(_, _ uintptr) bool { return false }

// accCPUTime stands in for the clocks of CPU time, so shares go by the time for which a goroutine is scheduled.
//
//go:nosplit
func accCPUTime(uintptr) int64 { return nanotime() }
