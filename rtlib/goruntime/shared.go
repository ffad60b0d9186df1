package goruntime

// This file is also compiled into package runtime, so that both sides agree
// on these types. It must import nothing but unsafe.

import "unsafe"

// accCounters are the words through which a hosted program and its runner
// agree on usage. See control.Meter.
type accCounters struct {
	Units, AllocBytes, PeakLive        *uint64
	MemWanted, GoroutinesWanted        *uint64
	PauseAt, IgnoreTerm, Watcher       *uint64
	MemLimit, CPULimit, GoroutineLimit *uint64

	Samples     unsafe.Pointer // nil unless a profile is wanted
	SampleCount int
}

type accLocker = interface{ Unlock() }

// accMember is a goroutine's place in its domain.
type accMember struct {
	Domain    unsafe.Pointer
	Stack     int64 // bytes charged for it
	Locks     []accLocker
	Abandoned bool
	New       bool // the domain does not count it yet
}

// An AccPackage is what the rewriter records about each package.
type AccPackage struct {
	Path    string
	Imports string // as in the original source, with spaces between
	Globals func(AccAddGlobal)
	// Linked marks acc's own packages, which every process initialises first.
	Linked bool

	// The rest is for moves between CPUs.
	Sources      string // a control.SourceRecord, which the runner finds in the executable
	DescribesCPU bool   // all its variables do
	PerCPUFiles  string // those that another CPU's build may lack, each between slashes
	PerCPUFrames bool   // a goroutine can be saved in one of their functions
	// Initialisers lists those of their variables, in order.
	Initialisers func(AccAddInitialiser)
	Blocker      string // a variable for which that cannot be done
}

// An AccAddInitialiser takes a function that sets the named variable.
type AccAddInitialiser = func(variable string, initialise func())

// An AccAddGlobal takes the name and address of a package-level variable.
type AccAddGlobal = func(name string, pointer any, role AccRole)

// An AccRole says what a restore does with a variable. Above its low byte is a
// digest of the declaration, if that is in a per-CPU file.
type AccRole = uint32

// The roles of a variable.
const (
	AccSaved   AccRole = iota
	AccSettled         // saved, and never changed once its package has been initialised
	AccPerCPU          // saved, but left behind by a move to another CPU
	AccKept            // it belongs to the process, so a restore leaves it alone
)

// An AccFrame is the first field of every frame type.
type AccFrame struct {
	_      [0]func() // or the compiler would write an equality function for each frame type
	Resume any       // the function that carries on from this frame
	At     int       // the save point, counted from 1; 0 while deferred calls run
}

// An AccGuard lets a function be saved while its deferred calls run, when it
// stands at no save point.
type AccGuard struct {
	Exiting bool
	Frame   any // a nil pointer to the frame type
	Resume  any
	Results []any // pointers to the results
	Out     []any // in a resume function, where the results must end up
}

// accCapture is what a save point has handed over.
type accCapture struct {
	Frame  any // a pointer to the frame type; nil unless the frame is filled in
	Resume any
	At     int
	Depth  int    // how many functions its own is inlined in
	Values []byte // the live variables in order, each padded to 8 bytes
}

// accGoroutineState says what a goroutine is doing while the world is stopped.
type accGoroutineState uint8

// The states of a goroutine.
const (
	AccRunning     accGoroutineState = iota // it will move on by itself
	AccInSyscall                            // or in C
	AccBlocked                              // in the scheduler
	AccHeld                                 // at a poll, by the stop
	AccInCoroutine                          // waiting to be switched to
)

// accGoroutine describes one goroutine of the program.
type accGoroutine struct {
	G            unsafe.Pointer
	ID           uint64
	State        accGoroutineState
	Reason       string
	Main         bool
	Initializing bool
	InCallback   bool    // from C
	Unsteady     bool    // being restored, or in a synctest bubble
	PinnedAt     uintptr // the PC of a function that pins it, if any
	ParkedAt     int64   // orders the goroutines by when they blocked
	SleepUntil   int64
	Locked       int            // calls of LockOSThread in force
	Thread       int            // the kernel's id of the thread that it has locked
	Unstarted    unsafe.Pointer // its coroutine, if that has yet to start
	Ghosts       []accGhost
	Member       accMember
	Doomed       bool    // it is being killed
	WaitsOn      uintptr // the lock, WaitGroup or Cond that it is blocked on
	StackLo      uintptr
	StackHi      uintptr
}

// accStackFrame is one physical frame of a stopped goroutine.
type accStackFrame struct {
	PC, SP, FP, Varp, Argp, ArgBytes uintptr
	ArgsVary                         bool // from one call to the next
}

// accCall describes the code at a return address.
type accCall struct {
	Entry     uintptr
	Function  string
	InRuntime bool
	Wrapper   bool // generated by the compiler; passes its results through
	Assembly  bool
	// Calls holds a return address for the function, last, and for each that is inlined there.
	Calls  []uintptr
	Defers bool
}

// accStackObject is a variable on a stack that holds pointers and has its address taken.
type accStackObject struct {
	Address, Size, PointerBytes uintptr
	Mask                        *byte
}

// accPanic is a panic or a Goexit in progress.
type accPanic struct {
	Value             any
	Recovered, Goexit bool
	Origin            uintptr // the SP of the frame of panic or Goexit itself
	DeferrerSP        uintptr // the frame whose deferred call it is running
}

// accObject is an allocation in the heap.
type accObject struct {
	Base, Size uintptr
	Type       unsafe.Pointer // of its elements; nil if it holds no pointers
	Mark       *uint32        // scratch space, zero when a save begins
}

// accSpan is a run of slots for small objects that hold pointers.
type accSpan struct {
	Base, Size, Slot uintptr
	Reciprocal       uint64  // of Slot, times 2³²
	Types, Marks     uintptr // arrays of uint32, one for each slot. Types is 0 if they are all alike
	Type             uint32  // the number in Types of the object that was asked about
}

// AccSpanSize is the size and alignment of such a span.
const AccSpanSize = 8192

// accResumeFrame is one frame of a goroutine that is being restored.
type accResumeFrame struct {
	Resume  any
	Frame   unsafe.Pointer
	Defers  []func() // oldest first
	Callers accGhost
}

// An accGhost stands for the frames of forwarding functions, which a restore
// does not rebuild, so that runtime.Callers and recover still count them.
type accGhost struct {
	Calls []uintptr // innermost first
	// WithHost is set if they were inlined, and then the last of Calls is the frame that held them.
	WithHost bool

	// The resume function that they called, and how far its frame is from the top of the stack.
	Entry, Depth uintptr
}

// accResumePlan is a goroutine that is being restored.
type accResumePlan struct {
	ID          uint64
	Main        bool
	Locked      int
	OnLocked    func()         // prepares its thread
	Blocked     bool           // it is expected to block again at once
	InCoroutine bool           // it was waiting to be switched to
	Coroutine   unsafe.Pointer // the coroutine whose body it runs
	Member      accMember
	Start       func()
	Frames      []accResumeFrame // outermost first
	Next        int
}

// accSpecialKind is a kind of record that the collector keeps for an object.
type accSpecialKind uint8

// The kinds of record.
const (
	AccFinalizer accSpecialKind = iota
	AccCleanup
	AccWeakHandle
)

// accSpecial is a finalizer, a cleanup or a weak handle.
type accSpecial struct {
	Kind     accSpecialKind
	Number   uint64 // a finalizer's result size, or a cleanup's id
	Object   unsafe.Pointer
	Function func()
	// A finalizer's parameter and object types, a cleanup's caller and
	// argument, or the handle.
	First, Second unsafe.Pointer
}

// accPollState is the poller's view of a descriptor.
type accPollState struct {
	ReadDeadline, WriteDeadline int64 // nanoseconds left; 0 for none, -1 if passed
	Closing                     bool
}

// accProcess is the state of the runtime that a program can set or observe.
type accProcess struct {
	Now            int64
	Epoch          uint32
	UsesAES        bool
	UsesPoller     bool
	HashKeys       [128 + 32]byte
	CPU            [accCPUKinds]accCPUFeatureSet // what the job relies on
	CPUKind        uint8
	Wanted         [3]uint32 // signals
	Ignored        [3]uint32
	GCPercent      int32
	MaxProcs       int32 // 0 unless the program has set it
	MemoryLimit    int64
	MemProfileRate int
	MaxStack       uint64
	LastGoroutine  uint64
	LastCleanup    uint64
	HashedPointers bool
	MadeSeeds      bool // of hash/maphash
}

// The kinds of CPU are amd64 and arm64, in that order.
const accCPUKinds = 2

// accCPUFeatureSet has a byte for each feature of a kind of CPU.
type accCPUFeatureSet [512]byte

// accLayout is where the parts of the executable lie in memory.
type accLayout struct {
	Start, End              uintptr
	Text, EndText           uintptr
	Types, EndTypes         uintptr
	Writable                [4][2]uintptr
	Zero, ModuleData        uintptr
	Zeros, EndZeros         uintptr // what interfaces and reflect point to for any small zero value
	Arguments, EndArguments uintptr // the text of os.Args, which the kernel put on the first stack
	Plugins                 bool
}

// accMapping is memory that the program has mapped for itself.
type accMapping struct {
	Address, Size uintptr
	Protection    uintptr
	Flags         uintptr
	Touched       bool // it has been writable
}

// accRename makes one function appear under another's name.
type accRename struct{ From, To int32 }
