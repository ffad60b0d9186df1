// Package control is the protocol between accrun and the program that it hosts.
//
// The two share a stream socket, which carries messages, and a memory file,
// which holds the [Meter] and the slots through which saved state travels.
// The runner names both in the environment variable [Env].
//
// A save:
//
//	runner                         program
//	                               Reached      only if it passed Meter.PauseAt
//	Stop                           Stopped, or Refused
//	Save                           Block ...    each answered by Ack
//	                               Saved, or Refused
//	Resume, or SIGKILL
//
// After Reached or Stopped the program stays still until Resume. A Refused
// that answers Save leaves it stopped too. After a Refused that answers Stop
// it runs on, so the runner sends Resume whichever way a save has failed.
// The program may exit at any moment at which it is not stopped.
//
// A restore, in a process started with Meter.Restore set:
//
//	Block ...                      Ack for each
//	End                            Restored, Refused or Retry
//
// Blocks take the slots in turn, starting from slot 0 in each save or restore.
// The sender fills a slot only once the block that last held it has been
// acknowledged, and collects every Ack before it sends Saved, Refused or End.
// A program that sends Refused or Retry during a restore, which it may do at
// any time, then exits.
//
// This package is linked into every program, so it imports next to nothing.
package control

// Version changes whenever the protocol does.
const Version = 2

// Env holds "SOCKET,MEMORY", two descriptor numbers. The program hides the
// variable from itself and marks both descriptors close-on-exec.
const Env = "ACC_CONTROL"

// accbuild records these settings in a program's build information.
const (
	// FeaturesSetting is "none", or a list such as "cpu,mem,move".
	FeaturesSetting = "-acc"
	// VersionSetting is Version, in decimal.
	VersionSetting = "acc.protocol"
	// CostModelSetting is the version of the cost model, in decimal.
	CostModelSetting = "acc.costmodel"
)

// The shared memory is a Meter, then Slots slots of SlotSize bytes, then a hash table of Samples.
const (
	SlotsOffset   = 1 << 16
	SlotSize      = 1 << 20
	Slots         = 8
	SamplesOffset = SlotsOffset + Slots*SlotSize
	Samples       = 1 << 16
	MemorySize    = SamplesOffset + Samples*256
)

// Slot returns the part of the shared memory that the nth block uses.
func Slot(memory []byte, n int) []byte {
	return memory[SlotsOffset+n%Slots*SlotSize:][:SlotSize:SlotSize]
}

// Kind says what a message is.
type Kind uint32

// Messages from the runner.
const (
	// Stop asks for every goroutine to be held at a save point. Its number is
	// how many milliseconds to keep trying. Time spent in package initialisation
	// does not count, unless the text is Urgent.
	Stop Kind = iota + 1
	// Save asks a stopped program for its state.
	Save
	// Explain asks a stopped program which value holds the descriptor with
	// this number. Explained answers.
	Explain
	// Resume lets the program go on. Set Meter.PauseAt first. Its number is
	// Answered if it answers a request, and then its text is any refusal.
	Resume
	// End follows the last Block of a restore.
	End
	// Become makes a stopped program exec its deputy, whose executable is the text.
	// Done answers. A process that was the deputy takes it at any step of its
	// restore, and waits for it after Refused or Retry.
	Become
)

// Messages from the program.
const (
	// Reached says that Meter.Units has passed Meter.PauseAt. It is sent once
	// for each Resume, and may cross a Stop on its way. With a text it is
	// instead a request, which comes again until a Resume has answered it.
	Reached Kind = iota + 16
	// Stopped lists in its text, with commas, the descriptors that belong to
	// Go's runtime or to this protocol. The others are the program's.
	Stopped
	// Saved ends a save. Its text is an encoded Summary.
	Saved
	// Refused gives the reason as its text.
	Refused
	// Explained has a path such as "main.server.conn" as its text, or none.
	Explained
	// Restored says that the program is running again.
	Restored
	// Retry says that an address which the image needs is taken in this
	// process. Another process will most likely have it free.
	Retry
)

// Messages between the runner and a deputy. Done answers each.
const (
	// Serve comes with a new connection to the program, or with none to take up the last one again.
	Serve Kind = iota + 48
	// Settle waits until all that the program has sent has been carried out.
	Settle
	// Return makes the deputy exec the program that the text describes. Done then
	// comes from the program.
	Return
	// Done has the number Failed and the reason as its text. Otherwise the text
	// of a deputy's is as that of Stopped.
	Done
)

// Failed is the number of a Done that reports an error.
const Failed = 1

// Messages that go both ways.
const (
	// Block says that the next slot holds this number of bytes of state.
	Block Kind = iota + 32
	// Ack frees the oldest slot in use.
	Ack
)

// What a program can request.
const (
	RequestCheckpoint = "checkpoint"
	RequestMove       = "move " // and the name of a host
)

// Answered is the number of a Resume that answers a request.
const Answered = 1

// Urgent is the text of a Stop that must not wait for main to start.
const Urgent = "urgent"
