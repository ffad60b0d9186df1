package goruntime

import (
	"reflect"
	"unsafe"
)

// WordSize is the size of a pointer on every supported CPU.
const WordSize = 8

// Pointer turns an address into a pointer. The world must be stopped.
func Pointer(address uintptr) unsafe.Pointer {
	return *(*unsafe.Pointer)(unsafe.Pointer(&address))
}

// At returns the value at an address.
func At[T any](address uintptr) *T { return (*T)(Pointer(address)) }

// Bytes returns the memory at an address.
func Bytes(address, size uintptr) []byte { return unsafe.Slice(At[byte](address), size) }

// An Interface is the two words of an interface value.
type Interface struct{ Type, Data unsafe.Pointer }

// Words returns the two words of *value.
func Words(value *any) *Interface { return (*Interface)(unsafe.Pointer(value)) }

// TypeAt returns the type whose descriptor lies at an address.
func TypeAt(address uintptr) reflect.Type {
	var value any
	Words(&value).Type = Pointer(address)
	return reflect.TypeOf(value)
}

// Descriptor is the inverse of TypeAt.
func Descriptor(t reflect.Type) unsafe.Pointer { return (*Interface)(unsafe.Pointer(&t)).Data }

// A TypeHeader is the start of a type's descriptor.
type TypeHeader struct {
	Size, PointerBytes uintptr
	Hash               uint32
	Flags              uint8
}

// Header returns the start of t's descriptor.
func Header(t reflect.Type) *TypeHeader { return (*TypeHeader)(Descriptor(t)) }

// Direct reports whether an interface holds values of the type in its own data word.
func (h *TypeHeader) Direct() bool { return h.Flags&(1<<5) != 0 }

// An ItabHeader is the start of an itab.
type ItabHeader struct{ Interface, Type uintptr }

// The runtime's own types, by package path and name, that the heap codec treats specially.
const (
	TypeDescriptor = "internal/abi.Type"
	MapHeader      = "internal/runtime/maps.Map"
	MapIterator    = "internal/runtime/maps.Iter"
	RangeIterator  = "runtime.AccMapIter"
	FrameHeader    = "runtime.AccFrame"
	Timer          = "runtime.timer"
	Pool           = "sync.Pool"
	PollFD         = "internal/poll.FD"
)

// ProcessFields lists the fields that mean something only to the process
// that set them. They are restored as zero: goroutines queue up again by
// themselves, and timers are started anew.
var ProcessFields = map[string][]string{
	"runtime.hchan":   {"recvq", "sendq", "lock"},
	"runtime.coro":    {"gp", "mp"},
	Timer:             {"mu", "astate", "state", "blocked", "ts", "sendLock", "isSending"},
	PollFD:            {"pd"},
	"sync.notifyList": {"lock", "head", "tail"},
	"sync.Cond":       {"checker"},
}

// Unsaveable describes the runtime's objects that a program may reach but that cannot be saved.
var Unsaveable = map[string]string{
	"runtime.g":                   "a goroutine's descriptor",
	"runtime.m":                   "a thread",
	"runtime.sudog":               "the runtime's record of a wait",
	"runtime.synctestBubble":      "a synctest bubble",
	"runtime.pinner":              "a runtime.Pinner",
	"internal/runtime/maps.table": "the inside of a map",
}

// A map's header is MapSize bytes, with one pointer.
const (
	MapSize = 6 * WordSize
	MapMask = 0b100
)

// An Iterator is the start of a map iterator, which is IteratorSize bytes.
type Iterator struct{ Key, Elem, Type, Map uintptr }

// IteratorSize is the size of a map iterator.
const IteratorSize = 12 * WordSize

// Variables of the standard library that a restore adjusts.
const (
	ClockBase = "time.startNano" // an int64, from which monotonic readings count
	AllPools  = "sync.allPools"  // a []*sync.Pool, which each collection thins
)

// BlockingCalls are the runtime's functions in which a goroutine can wait
// through a save. Rewritten code calls them only from save points.
var BlockingCalls = map[string]bool{
	"runtime.AccRefill": true, "runtime.AccBlock": true, "runtime.block": true,
	"runtime.chanrecv1": true, "runtime.chanrecv2": true, "runtime.chansend1": true, "runtime.selectgo": true,
	"runtime.coroswitch": true, SleepCall: true, SignalCall: true,
	"reflect.chanrecv": true, "reflect.chansend0": true, "reflect.rselect": true,
	"internal/poll.runtime_Semacquire": true, "internal/poll.runtime_pollWait": true,
	"internal/sync.runtime_SemacquireMutex": true, "sync.runtime_notifyListWait": true,
	"sync.runtime_Semacquire": true, "sync.runtime_SemacquireWaitGroup": true,
	"sync.runtime_SemacquireRWMutex": true, "sync.runtime_SemacquireRWMutexR": true,
}

// Functions that the agent looks for on a stack.
const (
	SleepCall        = "time.Sleep"
	SignalCall       = "os/signal.signal_recv"
	RetriesEINTRCall = "internal/poll.ignoringEINTRIO"
	DeferReturnCall  = "runtime.deferreturn"
	CoroutineCall    = "runtime.corostart"
	MainCall         = "runtime.main"
	BottomCall       = "runtime.goexit"
	ReflectedCall    = "reflect.Value.call"
	MadeFuncBody     = "reflect.callReflect"
	MadeFuncCall     = "reflect.accCallMade"
	MadeFuncStub     = "reflect.makeFuncStub"
	MethodValueBody  = "reflect.callMethod"
	MethodValueStub  = "reflect.methodValueCall"
	ReflectCallAgain = "reflect.accCall"
	// TrampolinePrefix starts the names of the assembly through which reflect calls a function.
	TrampolinePrefix = "runtime.call"
)

// MadeFunc returns the closure that a frame of MadeFuncStub is running.
func MadeFunc(stub *StackFrame) unsafe.Pointer {
	return *At[unsafe.Pointer](stub.SP + stub.Argp - stub.FP)
}
