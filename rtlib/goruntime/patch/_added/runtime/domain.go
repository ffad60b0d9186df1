package runtime

// Domains. Package rtlib keeps their tree; this is what enforces it. Until a
// program uses that package, no goroutine has a domain and none of this runs.

import (
	"internal/abi"
	"internal/runtime/atomic"
	"internal/stringslite"
	"unsafe"
)

// An accMembership is the part of an account that concerns its domain.
type accMembership struct {
	domain *AccDomain
	into   *AccDomain // where the next goroutine that it starts goes
	stack  int64      // bytes charged for its stack
	locks  []accLocker

	waitsOn     uintptr // the semaphore, notify list or poll descriptor
	dieOnWake   bool
	interrupted bool
	abandoned   bool // the domain has ended without it
	deaths      uint8
	doomedAt    int64
	reprieve    int32 // polls that it has passed since

	throttled bool
	ranSince  int64 // its thread's CPU time when it was last charged
}

var accProgram *AccProgram

//go:linkname accHooks
var accHooks = &AccHooks{
	Version: AccBridgeVersion,
	Metered: accMetered, CountsMemory: accCountsMemory, Movable: accMovable,
}

func accConnectHooks() {
	h := accHooks
	h.Adopt, h.Go, h.Kill, h.Leave = accAdopt, accGo, accKill, accLeave
	h.Current = func() *AccDomain { return getg().acc.domain }
	h.Enter, h.Exit = AccExempt, AccEndExempt
	h.LiveMemory, h.MergeMemory = accLiveMemory, accMergeMemory
	h.Ask, h.ProcessLimit, h.Hold = accAsk, accProcessLimit, accKeepAlive
}

//go:linkname accHookTable
func accHookTable() *AccHooks { return accHooks }

//go:linkname accProgramState
func accProgramState() **AccProgram { return &accProgram }

func accProcessLimit(kind int) int64 {
	switch kind {
	case AccMemory:
		return int64(atomic.Load64(accMeter.MemLimit))
	case AccGoroutines:
		return int64(atomic.Load64(accMeter.GoroutineLimit))
	}
	return 0
}

func accAdopt(program *AccProgram) {
	world := stopTheWorld(stwAllGoroutinesStack)
	accProgram = program
	for _, gp := range allgs {
		if readgstatus(gp)&^_Gscan != _Gdead && !gp.acc.exempt && !isSystemGoroutine(gp, true) {
			accJoin(gp, program.Root)
		}
	}
	startTheWorld(world)
}

func accUse(r *AccRes, amount int64) (over bool) {
	return atomic.Xaddint64(&r.Used, amount) > atomic.Loadint64(&r.Limit)
}

// accJoin makes a goroutine one of d's.
func accJoin(gp *g, d *AccDomain) {
	gp.acc.domain = d
	atomic.Xaddint32(&d.Live, 1)
	for _, kind := range [...]int{AccGoroutines, AccGoroutinesTotal} {
		if accUse(d.Res[kind], 1) {
			accDoom(d, uint32(AccOverLimit+kind))
		}
	}
	accChargeStack(gp)
}

// accInherit is called for every new goroutine, on the system stack.
func accInherit(gp, parent *g) {
	d := parent.acc.domain
	switch {
	case accProgram == nil || parent.acc.exempt && parent.acc.into == nil || isSystemGoroutine(gp, true):
		return
	case parent.acc.into != nil:
		d = parent.acc.into
	case d == nil || parent.acc.abandoned || d.Parent != nil && accServesAll(findfunc(gp.startpc)):
		d = accProgram.Root
	}
	accJoin(gp, d)
}

// accServesAll reports whether a goroutine is one that the standard library
// starts for whoever needs it first, and then shares.
func accServesAll(f funcInfo) bool {
	name := funcname(f)
	for _, prefix := range [...]string{
		"os/signal.", "net.", "internal/singleflight.", "database/sql.",
		"net/http.(*Transport)", "net/http.(*persistConn)", "net/http.(*http2Transport)", "net/http.(*http2client",
	} {
		if stringslite.HasPrefix(name, prefix) {
			return true
		}
	}
	return false
}

// accSpawning is called before each go statement starts its goroutine.
func accSpawning(gp *g, fn *funcval) {
	if gp.acc.domain == nil && atomic.Load64(accMeter.GoroutineLimit) == 0 || accInRuntime(findfunc(fn.fn)) {
		return
	}
	if limit := atomic.Load64(accMeter.GoroutineLimit); limit != 0 && uint64(gcount(false)) >= limit && !gp.acc.exempt {
		atomic.Store64(accMeter.GoroutinesWanted, uint64(gcount(false))+1)
		accFinish()
		exit(124)
	}
	a := &gp.acc
	if a.domain == nil || a.domain.Parent == nil || a.into != nil || a.pins > 0 || a.deaths > 0 {
		return
	}
	for _, kind := range [...]int{AccGoroutines, AccGoroutinesTotal} {
		if r := a.domain.Res[kind]; atomic.Loadint64(&r.Used) >= atomic.Loadint64(&r.Limit) {
			accKill(a.domain, uint32(AccOverLimit+kind))
		}
	}
	if a.doomed() && canPreemptM(gp.m) {
		AccDie()
	}
}

func accGo(d *AccDomain, main func()) {
	gp := getg()
	gp.acc.into = d
	newproc(*(**funcval)(unsafe.Pointer(&main)))
	gp.acc.into = nil
}

// AccTimerDomain returns the domain in which the function that is given to time.AfterFunc must run, or nil.
func AccTimerDomain(f func()) *AccDomain {
	d := getg().acc.domain
	// A context's deadline must come even if it outlives the domain that set it.
	if d == nil || d.Parent == nil || f == nil || stringslite.HasPrefix(funcname(findfunc(abi.FuncPCABIInternal(f))), "context.") {
		return nil
	}
	return d
}

// accKeepAlive adds one to d.Live, unless d is ending.
func accKeepAlive(d *AccDomain) bool {
	for {
		live := atomic.Loadint32(&d.Live)
		if d.Parent != nil && (live == 0 || atomic.Load(&d.Cause) != 0) {
			return false
		}
		if atomic.Casint32(&d.Live, live, live+1) {
			return true
		}
	}
}

// AccMoveTo moves a timer's goroutine to d, and reports false if that has ended.
func AccMoveTo(d *AccDomain) bool {
	if !accKeepAlive(d) {
		return false
	}
	gp := getg()
	accDepart(gp)
	accJoin(gp, d)
	accLeave(d)
	return true
}

// accExiting is called by a goroutine as it ends.
func accExiting(gp *g) {
	accMeetLater()
	if gp.acc.domain == nil {
		return
	}
	if gp.acc.deaths > 0 {
		accReleaseLocks(gp)
	}
	accDepart(gp)
	gp.acc.domain = nil
}

// accDepart gives back what a goroutine holds of its domain's resources.
func accDepart(gp *g) {
	a := &gp.acc
	if a.domain == nil || a.abandoned {
		return
	}
	accSettle(a)
	accChargeCPU(gp)
	accUse(a.domain.Res[AccGoroutines], -1)
	accUse(a.domain.Res[AccMemory], -a.stack)
	a.stack = 0
	accLeave(a.domain)
}

func accLeave(d *AccDomain) {
	for ; d.Parent != nil && atomic.Xaddint32(&d.Live, -1) == 0; d = d.Parent {
		atomic.Cas(&d.Cause, 0, AccReturned)
		fuel := AccExempt()
		d.Ended()
		AccEndExempt(fuel)
	}
}

// accEnforce holds the running goroutine to its domain's limits, at a poll.
// It returns the most fuel that the goroutine may have next.
func accEnforce(gp *g, poll uintptr) int64 {
	a := &gp.acc
	d := a.domain
	left := int64(accUnlimited)
	if d.Parent != nil && !a.doomed() {
		fuel := d.Res[AccFuel]
		if left = atomic.Loadint64(&fuel.Limit) - atomic.Loadint64(&fuel.Used); left < 0 {
			accKill(d, AccOverLimit+AccFuel)
		}
		left /= int64(2 * max(atomic.Loadint32(&d.Live), 1))
		accChargeStack(gp)
		// The next doubling of the stack would end the whole program.
		if uintptr(a.stack) > maxstacksize/4 || accOverMemory(gp, 0) {
			accKill(d, AccOverLimit+AccMemory)
		}
	}
	if !a.doomed() {
		accShareCPU(gp)
	}
	if a.doomed() && a.pins == 0 {
		return accDieSoon(gp, poll)
	}
	if accReaping.Load() != 0 {
		Gosched() // the doomed need a processor to end on
	}
	return left
}

// accRejoin puts a restored goroutine back in its domain, whose counts include it already.
func accRejoin(gp *g, plan *accResumePlan) {
	gp.acc.accMembership = accMembership{
		domain: (*AccDomain)(plan.Member.Domain), stack: plan.Member.Stack, locks: plan.Member.Locks, abandoned: plan.Member.Abandoned,
	}
	if plan.Member.New {
		gp.acc.stack = 0
		accJoin(gp, gp.acc.domain)
	}
}

// accTimersOf appends the timers whose functions are to run in d.
//
//go:linkname accTimersOf
func accTimersOf(d *AccDomain, list []unsafe.Pointer) []unsafe.Pointer {
	for _, t := range accTimers(nil) {
		f, ok := (*timer)(t).arg.(func())
		if !ok || stringslite.Index(funcname(findfunc(abi.FuncPCABIInternal(f))), "accInDomain.") < 0 {
			continue
		}
		if closure := *(**[3]*AccDomain)(unsafe.Pointer(&f)); closure[1] == d || closure[2] == d {
			list = append(list, t)
		}
	}
	return list
}
