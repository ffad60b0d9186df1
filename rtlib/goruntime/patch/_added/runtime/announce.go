package runtime

// What package syscall needs for announcing changes to files. Unlike its own variables, these are not saved.

import "internal/runtime/atomic"

var (
	accWatcherLost atomic.Bool
	// accOverwriting has a bit for each descriptor that has been announced as used for more than appending.
	accOverwriting [32]uint32
)

// AccWatcher returns the name of the socket that announcements go to, or 0.
//
//go:nosplit
func AccWatcher() uint64 {
	if !accHosted || accWatcherLost.Load() {
		return 0
	}
	return *accMeter.Watcher
}

// AccLoseWatcher is for when the watcher does not answer. Most likely the runner has been
// killed, and this process must change nothing in the moment that it has left.
//
//go:nosplit
func AccLoseWatcher() {
	for range 1000 { // a signal cuts each short
		usleep(1000)
	}
	accWatcherLost.Store(true)
}

//go:nosplit
func AccIsOverwriting(fd uintptr) bool {
	return fd/32 < uintptr(len(accOverwriting)) && atomic.Load(&accOverwriting[fd/32])&(1<<(fd%32)) != 0
}

//go:nosplit
func AccSetOverwriting(fd uintptr, is bool) {
	switch {
	case fd/32 >= uintptr(len(accOverwriting)):
	case is:
		atomic.Or(&accOverwriting[fd/32], 1<<(fd%32))
	default:
		atomic.And(&accOverwriting[fd/32], ^(1 << (fd % 32)))
	}
}
