// Package goruntime gives the agent and the heap codec what they need from
// inside Go's runtime. Its functions are defined in patch/_added, so they link
// only in a program that accbuild has built.
//
// Addresses are passed as uintptr where they may point into another
// goroutine's stack. That is safe because the world is stopped meanwhile.
package goruntime

import (
	"reflect"
	"unsafe"

	"github.com/acc/acc/rtlib/internal/bridge"
)

// These types are declared, with their comments, in shared.go.
type (
	Counters       = accCounters
	Member         = accMember
	Capture        = accCapture
	Goroutine      = accGoroutine
	GoroutineState = accGoroutineState
	StackFrame     = accStackFrame
	Call           = accCall
	StackObject    = accStackObject
	Panic          = accPanic
	Ghost          = accGhost
	Span           = accSpan
	Object         = accObject
	ResumeFrame    = accResumeFrame
	ResumePlan     = accResumePlan
	Special        = accSpecial
	PollState      = accPollState
	Process        = accProcess
	Layout         = accLayout
	Mapping        = accMapping
	Rename         = accRename
)

// Hosting.

//go:linkname ControlEnv runtime.accControlEnv
func ControlEnv() string

//go:linkname Attach runtime.accAttach
func Attach(meter Counters, socket int, restoring bool, serve func())

//go:linkname Await runtime.accAwait
func Await() (reached bool, request string)

//go:linkname BeginStop runtime.accBeginStop
func BeginStop()

//go:linkname Release runtime.accRelease
func Release(want func(g unsafe.Pointer) bool)

//go:linkname RearmPause runtime.accRearmPause
func RearmPause()

//go:linkname IgnorePause runtime.accIgnorePause
func IgnorePause()

//go:linkname StopWorld runtime.accStopWorld
func StopWorld()

//go:linkname StartWorld runtime.accStartWorld
func StartWorld()

//go:linkname Interrupt runtime.accInterrupt
func Interrupt(g unsafe.Pointer)

//go:linkname OwnDescriptors runtime.accOwnDescriptors
func OwnDescriptors() []int

//go:linkname Packages runtime.accAllPackages
func Packages() []*AccPackage

//go:linkname Now runtime.accNow
func Now() int64

//go:linkname Sleep time.Sleep
func Sleep(nanoseconds int64)

//go:linkname Program runtime.accProgramState
func Program() **bridge.AccProgram

//go:linkname Hooks runtime.accHookTable
func Hooks() *bridge.AccHooks

//go:linkname Vanish runtime.accVanish
func Vanish(d *bridge.AccDomain)

//go:linkname TimersOf runtime.accTimersOf
func TimersOf(d *bridge.AccDomain, list []unsafe.Pointer) []unsafe.Pointer

//go:linkname GoExempt runtime.accGoExempt
func GoExempt(work func())

//go:linkname GoInRoot runtime.accGoInRoot
func GoInRoot(work func())

//go:linkname ClaimStop runtime.accClaimStop
func ClaimStop()

//go:linkname YieldStop runtime.accYieldStop
func YieldStop()

// Reading goroutines.

//go:linkname Goroutines runtime.accGoroutines
func Goroutines(list []Goroutine, withBlocked bool) []Goroutine

//go:linkname Stack runtime.accStack
func Stack(g unsafe.Pointer, previous []StackFrame) []StackFrame

//go:linkname PrefetchStack runtime.accPrefetchStack
func PrefetchStack(g unsafe.Pointer)

//go:linkname DescribeCall runtime.accDescribeCall
func DescribeCall(pc uintptr) Call

//go:linkname StackObjects runtime.accStackObjects
func StackObjects(frame *StackFrame, list []StackObject) []StackObject

//go:linkname Defers runtime.accDefers
func Defers(g unsafe.Pointer, yield func(sp uintptr, call func()))

//go:linkname OpenDefers runtime.accOpenDefers
func OpenDefers(frame *StackFrame, list []func()) []func()

//go:linkname DeferredArgument runtime.accDeferredArgument
func DeferredArgument(call func(), coroutine bool) unsafe.Pointer

//go:linkname Panics runtime.accPanics
func Panics(g unsafe.Pointer, list []Panic) []Panic

//go:linkname CaptureFrame runtime.accCaptureFrame
func CaptureFrame(frame *StackFrame) []Capture

// Rebuilding goroutines.

//go:linkname Launch runtime.accLaunch
func Launch(plan *ResumePlan) (g unsafe.Pointer)

//go:linkname EndMain runtime.accEndMain
func EndMain()

//go:linkname Progress runtime.accProgress
func Progress(g unsafe.Pointer) (blocked, polled bool)

//go:linkname Enter runtime.AccEnter
func Enter() unsafe.Pointer

//go:linkname NextResume runtime.accNextResume
func NextResume() *any

//go:linkname ResultBytes runtime.accResultBytes
func ResultBytes(closure unsafe.Pointer) int

//go:linkname TakeDefer runtime.accTakeDefer
func TakeDefer() func()

//go:linkname SetRenames runtime.accSetRenames
func SetRenames(sorted []Rename)

//go:linkname Function runtime.accFunction
func Function(n int) (entry uintptr, name string, line int32)

//go:linkname FunctionAt runtime.accFunctionAt
func FunctionAt(pc uintptr) (entry uintptr, name string, number int32)

//go:linkname CalledName runtime.accCalledName
func CalledName(pc uintptr) (number int32)

//go:linkname NameNumbered runtime.accNameNumbered
func NameNumbered(number int32) string

//go:linkname CoroutineLocked runtime.accCoroutineLocked
func CoroutineLocked(coroutine unsafe.Pointer) bool

//go:linkname ReflectCall reflect.accCall
func ReflectCall(resume any) []reflect.Value

//go:linkname MadeFuncType reflect.accMadeFuncType
func MadeFuncType(closure unsafe.Pointer) reflect.Type

// Memory.

//go:linkname FindObject runtime.accFindObject
//go:noescape
func FindObject(address uintptr, object *Object) bool

//go:linkname SpanOf runtime.accSpanOf
func SpanOf(address uintptr) Span

//go:linkname AllocateMany runtime.accAllocateMany
func AllocateMany(typ unsafe.Pointer, wanted int) (first, end, stride uintptr)

//go:linkname ClearMarks runtime.accClearMarks
func ClearMarks()

//go:linkname Allocate runtime.accAllocate
func Allocate(size uintptr, typ unsafe.Pointer) unsafe.Pointer

//go:linkname PointerMask runtime.accPointerMask
func PointerMask(typ unsafe.Pointer) *byte

//go:linkname Executable runtime.accExecutable
func Executable() Layout

//go:linkname IsStaticType runtime.accIsStaticType
func IsStaticType(address uintptr) bool

//go:linkname Itab runtime.accItab
func Itab(inter, typ unsafe.Pointer) uintptr

//go:linkname Itabs runtime.accItabs
func Itabs(yield func(uintptr))

//go:linkname MapType runtime.accMapType
func MapType(m uintptr) (typ uintptr, entries int)

//go:linkname NewMap runtime.accNewMap
func NewMap(typ unsafe.Pointer, entries int, m unsafe.Pointer) unsafe.Pointer

//go:linkname MapSlot runtime.accMapSlot
func MapSlot(typ, m, key unsafe.Pointer) unsafe.Pointer

//go:linkname MapEntries runtime.accMapEntries
func MapEntries(typ, m, iterator uintptr, yield func(key, elem uintptr))

//go:linkname ListIterator runtime.accListIterator
func ListIterator(iterator uintptr, keys, elems unsafe.Pointer, n int)

//go:linkname StaticWeakTarget runtime.accStaticWeakTarget
func StaticWeakTarget(handle uintptr) uintptr

//go:linkname WeakHandle runtime.accWeakHandle
func WeakHandle(target uintptr) uintptr

//go:linkname Mappings runtime.accMappings
func Mappings() *[]Mapping

// The process.

//go:linkname ReadProcess runtime.accReadProcess
func ReadProcess(p *Process)

//go:linkname AdoptIdentity runtime.accAdoptIdentity
func AdoptIdentity(p *Process)

//go:linkname AdoptSettings runtime.accAdoptSettings
func AdoptSettings(p *Process)

//go:linkname CountAsLive runtime.accCountAsLive
func CountAsLive(goroutines int)

//go:linkname Filled runtime.accFilled
func Filled()

//go:linkname Threads runtime.accThreads
func Threads() []int

//go:linkname TunedThreads runtime.accTunedThreads
func TunedThreads() *bool

//go:linkname OwnedByGo runtime.accOwnedByGo
func OwnedByGo(address uintptr) bool

//go:linkname Sanitized runtime.accSanitized
func Sanitized() bool

//go:linkname Sweep runtime.accSweep
func Sweep()

//go:linkname CollectorIdle runtime.accCollectorIdle
func CollectorIdle() bool

//go:linkname Specials runtime.accSpecials
func Specials(list []Special) []Special

//go:linkname AddSpecial runtime.accAddSpecial
func AddSpecial(special *Special)

//go:linkname Timers runtime.accTimers
func Timers(list []unsafe.Pointer) []unsafe.Pointer

//go:linkname ShiftTimer runtime.accShiftTimer
func ShiftTimer(timer uintptr, by int64)

//go:linkname StartTimer runtime.accStartTimer
func StartTimer(timer uintptr)

//go:linkname ReadPoll runtime.accReadPoll
func ReadPoll(poll uintptr) PollState

//go:linkname OpenPoll runtime.accOpenPoll
func OpenPoll(fd int, state PollState) uintptr
