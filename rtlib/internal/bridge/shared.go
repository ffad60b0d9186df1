package bridge

// This file is also compiled into package runtime, so that both sides agree
// on these types. It must import nothing.

// AccBridgeVersion changes whenever anything in this file does.
const AccBridgeVersion = 1

// The kinds of resource.
const (
	AccCPU = iota
	AccMemory
	AccGoroutines
	AccGoroutinesTotal
	AccDomains
	AccDomainsTotal
	AccFuel
	AccKinds
)

// Why a domain ended.
const (
	AccReturned = iota + 1
	AccPanicked
	AccKilled
	AccWrapped
	AccOverLimit // plus the kind of resource
)

// AccWholeCPU is the share of the CPU that a program starts with.
const AccWholeCPU = 1_000_000

// An AccRes is the runtime's side of a resource. Limit and Used are atomic.
type AccRes struct {
	Limit int64
	Used  int64 // of the CPU, in nanoseconds

	// Clock is CPU time divided by share. Those that run ahead of the others wait.
	Clock  int64
	Listed uint32  // the process in whose list of competitors it is
	Last   uintptr // the goroutine that last used it, while it is listed

	// Samples stand for the memory that it has allocated.
	Samples *AccSample
	Checked uint32 // the collection after which they were last looked at
}

// An AccSample is an object that stands for Weight bytes for as long as it lives.
type AccSample struct {
	Handle *uintptr // weak
	Weight int64
	Next   *AccSample
}

// An AccDomain is the runtime's side of a domain.
type AccDomain struct {
	Res    [AccKinds]*AccRes
	Parent *AccDomain // nil for the root
	Owner  any
	// Live counts its goroutines and children. Ended is called when none is left.
	Live  int32
	Ended func()
	// Cause is set once, and dooms its goroutines.
	Cause uint32
	Panic any
	Stack []uintptr
}

// An AccProgram is the state of a program that uses package rtlib. It is saved with it.
type AccProgram struct {
	Root *AccDomain
	// CPUSplits counts the shares of the CPU that have been split off.
	CPUSplits int32
	// BeforeSave, if set, runs before the program is stopped.
	BeforeSave func() error
	// Resumed returns what to run once the program goes on, here or elsewhere.
	Resumed func(AccOutcome) func()
}

// An AccOutcome says why the program was stopped, and what came of it.
type AccOutcome = struct {
	Restored bool
	Answered bool   // the runner has dealt with the program's request
	Refusal  string // and could not grant it
}

// AccHooks is what the runtime offers to package rtlib.
type AccHooks struct {
	Version int
	// Metered, CountsMemory and Movable are the features that the program was built with.
	Metered, CountsMemory, Movable bool

	Adopt   func(*AccProgram) // puts every goroutine in the root domain
	Current func() *AccDomain
	Go      func(*AccDomain, func())
	Kill    func(d *AccDomain, cause uint32)
	Leave   func(*AccDomain)      // takes one from Live
	Hold    func(*AccDomain) bool // adds one to Live, unless the domain is ending
	// Between Enter and Exit the goroutine is not charged, stopped or killed.
	Enter func() int64
	Exit  func(int64)

	LiveMemory   func(*AccRes) int64
	MergeMemory  func(from, into *AccRes)
	ProcessLimit func(kind int) int64 // 0 for none

	// Ask sends a request to the runner, which answers by way of Resumed. It reports false if there is none.
	Ask func(request string) bool
	// Wrap and Unwrap work in the background, and call done. Pointers to bound
	// objects are not followed, and come back as the new domain's.
	Wrap   func(d *AccDomain, bound []any, done func([]byte, error))
	Unwrap func(wrapped []byte, into *AccDomain, bound []any, done func(error))
}
