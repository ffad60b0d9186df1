package control

// A Meter lies at the start of the shared memory, so the runner can read it
// however the program ends. Both sides use atomic loads and stores.
type Meter struct {
	// The runner sets these before it starts the program.
	Restore uint64 // 1 or RestoreTranslated if the process is to read an image rather than run main
	Profile uint64 // 1 if the program is to fill in the Samples
	Watcher uint64 // the name of the socket to which it announces changes to files; 0 for none

	// It may change these at any time.
	CPULimit       uint64 // thousandths of one core; 0 for no limit
	GoroutineLimit uint64 // most goroutines at once; 0 for no limit
	MemLimit       uint64 // most live bytes; 0 for no limit
	PauseAt        uint64 // the program sends Reached once it has used more units; 0 for never

	// The program adds to these. A restore starts them from the saved values.
	Units      uint64
	AllocBytes uint64
	PeakLive   uint64

	// MemWanted is the live memory that would have passed MemLimit. The program
	// sets it and exits.
	MemWanted uint64
	// GoroutinesWanted is the same for GoroutineLimit.
	GoroutinesWanted uint64

	// IgnoreTerm is 1 while the runner answers SIGTERM with a save. The program
	// then drops that signal: Slurm and systemd send it to every process of a job.
	IgnoreTerm uint64

	// TiedChildren is 1 if a stopped program has ever started a child with a
	// parent-death signal, which an exec by another thread would set off.
	TiedChildren uint64
}

// A Sample totals what was used under one call stack.
type Sample struct {
	Units, Bytes uint64
	// Stack holds return addresses, innermost first, as offsets from the start
	// of the executable's text. It ends at the first zero. The first sample has
	// none, and takes what there is no room for.
	Stack [30]uint64
}
