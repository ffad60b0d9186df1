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
	Time           = "time.Time"
	HashTrie       = "internal/sync.HashTrieMap[" // and its type arguments
	Pool           = "sync.Pool"
	PollFD         = "internal/poll.FD"
)

// The tables below are not maps, because a restore changes the process's hash
// keys, after which no map made before can be used.

// ProcessFields lists the fields of a type that mean something only to the
// process that set them. They are restored as zero: goroutines queue up again
// by themselves, and timers are started anew.
func ProcessFields(typeName string) []string {
	switch typeName {
	case "runtime.hchan":
		return []string{"recvq", "sendq", "lock"}
	case "runtime.coro":
		return []string{"gp", "mp"}
	case Timer:
		return []string{"mu", "astate", "state", "blocked", "ts", "sendLock", "isSending"}
	case PollFD:
		return []string{"pd"}
	case "sync.notifyList":
		return []string{"lock", "head", "tail"}
	case "sync.Cond":
		return []string{"checker"}
	}
	return nil
}

// Unsaveable describes an object of the runtime that a program may reach but that cannot be saved.
func Unsaveable(typeName string) string {
	switch typeName {
	case "runtime.g", "runtime.m", "runtime.sudog":
		return "the scheduler's own state"
	case "runtime.synctestBubble":
		return "a synctest bubble"
	case "runtime.pinner":
		return "a runtime.Pinner"
	case "internal/runtime/maps.table":
		return "the inside of a map"
	}
	return ""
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

// ShiftMonotonic adds to the monotonic reading of the time.Time at an address, if it has one.
func ShiftMonotonic(address uintptr, by int64) {
	if t := At[struct{ wall, ext int64 }](address); t.wall < 0 {
		t.ext += by
	}
}

// MarkStale makes the HashTrieMap at an address hash its keys again, if it has any.
func MarkStale(address uintptr) {
	if epoch := At[uint32](address); *epoch != 0 {
		*epoch = ^uint32(0)
	}
}

// Variables of the standard library that a restore adjusts.
const (
	ClockBase = "time.startNano" // an int64, from which monotonic readings count
	AllPools  = "sync.allPools"  // a []*sync.Pool, which each collection thins
)

// Blocks reports whether a goroutine can wait through a save in a function of
// the runtime. Rewritten code calls those only from save points.
func Blocks(function string) bool {
	switch function {
	case "runtime.AccRefill", "runtime.AccBlock",
		"runtime.chanrecv1", "runtime.chanrecv2", "runtime.chansend1", "runtime.selectgo", "runtime.block",
		"runtime.coroswitch", SleepCall, SignalCall,
		"reflect.chanrecv", "reflect.chansend0", "reflect.rselect",
		"internal/poll.runtime_Semacquire", "internal/poll.runtime_pollWait",
		"internal/sync.runtime_SemacquireMutex", "sync.runtime_notifyListWait",
		"sync.runtime_Semacquire", "sync.runtime_SemacquireWaitGroup",
		"sync.runtime_SemacquireRWMutex", "sync.runtime_SemacquireRWMutexR":
		return true
	}
	return false
}

// Functions that the agent looks for on a stack.
const (
	SleepCall        = "time.Sleep"
	SignalCall       = "os/signal.signal_recv"
	DeferReturnCall  = "runtime.deferreturn"
	CoroutineCall    = "runtime.corostart"
	MainCall         = "runtime.main"
	BottomCall       = "runtime.goexit"
	ReflectedCall    = "reflect.Value.call"
	MadeFuncBody     = "reflect.callReflect"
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

// FileIsOpen reports whether package os or net has an object for a descriptor.
// Each of those has a finalizer or a cleanup, and starts with a poll.FD.
func FileIsOpen(number int) bool {
	defer ClearMarks()
	for _, special := range Specials(nil) {
		var object Object
		if !FindObject(uintptr(special.Object), &object) || object.Type == nil {
			continue
		}
		if t := TypeAt(uintptr(object.Type)); t.String() == "os.file" || t.String() == "net.netFD" {
			field, _ := t.Field(0).Type.FieldByName("Sysfd")
			if *At[int](object.Base + field.Offset) == number {
				return true
			}
		}
	}
	return false
}
