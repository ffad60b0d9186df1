package away

// AccAwayEnv is set for a process that is started away from home. It has the
// bell, a stream socket, and the mailbox, a memory file, as these descriptors.
//
// Its first message on the bell is one byte, which carries two
// descriptors: its own memory and its poller.
const (
	AccAwayEnv   = "ACC_AWAY"
	AccBellFD    = 3
	AccMailboxFD = 4
)

// AccCalls is more than the number of any system call.
const AccCalls = 512

// An AccMailbox is the shared memory.
type AccMailbox struct {
	// Local has a bit for each call that does not depend on the host.
	Local [AccCalls / 64]uint64
	// Spin is how many nanoseconds a thread waits for its answer before it sleeps.
	Spin int64
	_    [7]uint64
	// There are more slots than Go allows threads.
	Slots [1 << 14]AccSlot
}

// An AccSlot holds one call.
type AccSlot struct {
	State uint32 // also a futex
	// Caller tells goroutines apart, for AccInterruptCall.
	Caller uintptr
	Call   uintptr
	Args   [6]uintptr
	Result int64 // as the kernel gives it: an error is negative
	_      [6]uint64
}

// Results that have the program make the call itself, with the arguments that are now in the slot.
const (
	AccCallItYourself = -4096 - iota
	// AccCallAndReport is followed by AccReportCall, in the same slot.
	AccCallAndReport
)

// The states of a slot.
const (
	AccSlotFree = iota
	AccSlotTaken
	AccSlotAsleep // and its thread needs waking
	AccSlotDone
)

// Requests that take the place of a call's number, with their arguments.
const (
	// AccWatchCall (descriptor, data, known) has the poller report data whenever
	// the descriptor may have become ready. If it is known that the descriptor
	// can be polled, the answer does not wait for the deputy.
	AccWatchCall = AccCalls + iota
	// AccUnwatchCall (descriptor) ends that.
	AccUnwatchCall
	// AccInterruptCall (caller) makes that goroutine's call fail with EINTR, if it waits.
	AccInterruptCall
	// AccSpawnCall (address, length) starts the child that the text describes:
	// see accSpawn in package syscall. The result is pid | (pidfd+1)<<32.
	AccSpawnCall
	// AccStoppedCall (signals) returns once home is up to date. It hands back
	// the signals that the program has not yet seen, as a set with 1<<(n-1) for n.
	AccStoppedCall
	// AccRunningCall () says that the program can take signals.
	AccRunningCall
	// AccReportCall (result) gives the relay the last word on a call.
	AccReportCall
)
