package patch

// An edit changes one place in the standard library.
type edit struct {
	pkg string
	// in is the function ("f" or "T.m") or type that holds the place.
	in string
	// anchor is a statement, expression or field, which must occur exactly once.
	anchor string
	// to replaces it, on one line. In it, $ stands for the anchor.
	to   string
	when need
}

// need says which builds take an edit.
type need uint8

const (
	always need = iota
	forMemory
	forMoving
)

const (
	mapsPackage  = "internal/runtime/maps"
	noteMapType  = "$; m.accType = uintptr(unsafe.Pointer(typ))"
	exemptBefore = "defer runtime.AccEndExempt(runtime.AccExempt()); $"
)

var edits = []edit{
	// Accounts.
	{"runtime", "g", "sched gobuf", "$; acc accAccount", always},
	{"runtime", "gdestroy", "gp.labels = nil", "$; accGoroutineEnds(gp)", always},
	{"runtime", "gopark", "mp.waitlock = lock", "$; accParking(gp)", always},
	{"runtime", "mallocgc", "lockRankMayQueueFinalizer()", "$; accChargeBytes(size)", forMemory},
	{"runtime", "runExitHooks", "exithook.Run(code)", "$; accFinish()", always},
	{"runtime", "fatalpanic", "var docrash bool", "$; accFinish()", always},
	{"runtime", "fatalthrow", "gp := getg()", "$; accFinish()", always},

	// Start-up and signals.
	{"runtime", "sighandler", "gsignal := getg()", "$; if accIgnores(sig) { return }", always},
	{"runtime", "main", "doInit(m.inittasks)", "accMainGoroutine = getg(); accInit(m.inittasks)", always},
	{"runtime", "main", "fn := main_main", "fn := accMain(main_main)", always},

	// Frames.
	{"runtime", "gopark", "gp.waitreason = reason", "$; gp.acc.parkedAt = cputicks()", forMoving},
	{"runtime", "_panic.nextDefer", "p.retpc = d.pc", "$; gp.acc.deferSP, gp.acc.deferPC = d.sp, d.pc", always},
	{"runtime", "coroswitch", "gp := getg()", "$; if gp.acc.parkInCoro { accParkInCoroutine(c); return }", forMoving},
	{"runtime", "moduledata.funcName", "md.funcnametab[nameOff]", "md.funcnametab[accRenamed(nameOff)]", forMoving},

	// Every object that holds pointers has a known type.
	{"runtime", "mspan", "largeType *_type", "$; accTypes *accSpanTable; accMarks uintptr; accRoom uint16", always},
	{"runtime", "mspan.initHeapBits", "s.initInlineMarkBits()", "$ }; { accPrepareSpan(s)", forMoving},
	{"runtime", "mallocgcSmallScanNoHeader", "x := unsafe.Pointer(v)", "$; accNoteType(span, x, typ)", forMoving},
	{"runtime", "makechan", "mem == 0", "false", forMoving},
	{"runtime", "makechan", "!elem.Pointers()", "false", forMoving},
	{"runtime", "makechan", "c.buf = mallocgc(mem, elem, true)", "if c.buf = c.raceaddr(); mem != 0 { $ }", forMoving},
	{"runtime", "Cleanup.Stop", "span := spanOfHeap(c.ptr)", "c.ptr = accCleanupAddress(c); $", forMoving},

	// So has every map that has entries. The compiler knows the size of these structs.
	{mapsPackage, "Map", "clearSeq uint64", "clearSeq uint32; accType uintptr", always},
	{mapsPackage, "Iter", "clearSeq uint64", "clearSeq, _ uint32", always},
	{mapsPackage, "Iter.Next", "it.dirIdx < 0", "it.dirIdx == accListing { it.accNextListed(); return }; if $", forMoving},
	{mapsPackage, "Map.PutSlot", "hash := typ.Hasher(key, m.seed)", noteMapType, forMoving},
	{mapsPackage, "runtime_mapassign", "hash := typ.Hasher(key, m.seed)", noteMapType, forMoving},
	{mapsPackage, "runtime_mapassign_fast32", "k := key", noteMapType, forMoving},
	{mapsPackage, "runtime_mapassign_fast32ptr", "k := key", noteMapType, forMoving},
	{mapsPackage, "runtime_mapassign_fast64", "k := key", noteMapType, forMoving},
	{mapsPackage, "runtime_mapassign_fast64ptr", "k := key", noteMapType, forMoving},
	{mapsPackage, "runtime_mapassign_faststr", "k := key", noteMapType, forMoving},

	// Hash tables of the library's own.
	{"internal/sync", "HashTrieMap.init", "ht.inited.Load() == 0", "ht.inited.Load() != runtime.AccEpoch", forMoving},
	{"internal/sync", "HashTrieMap.initSlow", "ht.inited.Load() != 0",
		"$ && ht.inited.Load() != runtime.AccEpoch { ht.accRehash(); ht.inited.Store(runtime.AccEpoch) }; if $", forMoving},
	{"internal/sync", "HashTrieMap.initSlow", "ht.inited.Store(1)", "ht.inited.Store(runtime.AccEpoch)", forMoving},
	{"unique", "canonMap", "seed uintptr", "$; accEpoch atomic.Uint32; accMu sync.Mutex", always},
	{"unique", "canonMap.Load", "hash := m.hash(abi.NoEscape(unsafe.Pointer(&key)), m.seed)", "m.accRehash(); $", forMoving},
	{"hash/maphash", "comparableHash", "s := seed.s", "$; accNoteAddresses(abi.TypeFor[T](), abi.NoEscape(unsafe.Pointer(&v)))", forMoving},

	// Each process makes its own reflected types.
	{"reflect", "rtype.ptrTo", "at := &t.t", exemptAfterStatic, forMoving},
	{"reflect", "ChanOf", "typ := t.common()", exemptBefore, forMoving},
	{"reflect", "MapOf", "ktyp := key.common()", exemptBefore, forMoving},
	{"reflect", "SliceOf", "typ := t.common()", exemptBefore, forMoving},
	{"reflect", "ArrayOf", "typ := elem.common()", exemptBefore, forMoving},
	{"reflect", "FuncOf", "n := len(in) + len(out)", exemptBefore, forMoving},
	{"reflect", "StructOf", "lastzero := uintptr(0)", exemptBefore, forMoving},
	{"reflect", "funcLayout", "k := layoutKey{t, rcvr}", exemptBefore, forMoving},

	// Memory that the program maps for itself.
	{"syscall", "Syscall", "runtime_exitsyscall()", "$; accNoteCall(trap, a1, a2, a3, 0, r1, err)", forMoving},
	{"syscall", "Syscall6", "runtime_exitsyscall()", "$; accNoteCall(trap, a1, a2, a3, a4, r1, err)", forMoving},
}

const exemptAfterStatic = "$; if at.PtrToThis == 0 { defer runtime.AccEndExempt(runtime.AccExempt()) }"
