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
	{"runtime", "mallocgc", "lockRankMayQueueFinalizer()", "$; accWeight := accChargeBytes(size)", forMemory},
	{"runtime", "runExitHooks", "exithook.Run(code)", "$; accFinish()", always},
	{"runtime", "fatalpanic", "var docrash bool", "$; accFinish()", always},
	{"runtime", "fatalthrow", "gp := getg()", "$; accFinish()", always},

	{"testing", "B", "netBytes uint64", "$; accStart, accUnits uint64", always},
	{"testing", "B.StartTimer", "b.timerOn = true", "$; b.accStart = runtime.AccUnits()", always},
	{"testing", "B.StopTimer", "b.timerOn = false", "$; b.accUnits += runtime.AccUnits() - b.accStart", always},
	{"testing", "B.ResetTimer", "b.netBytes = 0", "$; b.accStart, b.accUnits = runtime.AccUnits(), 0", always},
	{"testing", "B.launch", "b.result = BenchmarkResult{b.N, b.duration, b.bytes, b.netAllocs, b.netBytes, b.extra}",
		`if b.accUnits > 0 { b.extra["units/op"] = float64(b.accUnits) / float64(b.N) }; $`, always},

	// Domains.
	{"runtime", "newproc1", "newg.parentGoid = callergp.goid", "$; newg.startpc = fn.fn; accInherit(newg, callergp)", always},
	{"runtime", "newproc", "pc := sys.GetCallerPC()", "$; accSpawning(gp, fn)", always},
	{"runtime", "goexit1", "raceenabled", "accExiting(getg()); $", always},
	{"runtime", "coroexit", "gp := getg()", "$; accExiting(gp)", always},
	{"runtime", "gopanic", "preprintpanics(&p)", "accPanicked(&p); $", always},
	{"runtime", "gopark", "mcall(park_m)", "$; accWoken(gp)", always},
	{"runtime", "coroswitch", "mcall(coroswitch_m)", "$; accWoken(gp)", forMoving},
	{"runtime", "execute", "gp.waitsince = 0", "$; accScheduled(gp)", always},
	{"runtime", "dropg", "gp := getg()", "$; accChargeCPU(gp.m.curg)", always},
	{"runtime", "mallocgc", "postMallocgcDebug(x, elemsize, typ)", "$ }; if accWeight != 0 { accKeepSample(x, accWeight, size, elemsize)", forMemory},
	{"runtime", "semacquire1", "root.queue(addr, s, lifo)", "$; gp.acc.waitsOn = uintptr(unsafe.Pointer(addr))", always},
	{"runtime", "semacquire1", "s.ticket != 0 || cansemacquire(addr)", "accSemaphoreWoken(gp, $)", always},
	{"runtime", "notifyListWait", "s.g = getg()", "$; s.g.acc.waitsOn = uintptr(unsafe.Pointer(l))", always},
	{"runtime", "poll_runtime_pollWait", "errcode := netpollcheckerr(pd, int32(mode))", "$; getg().acc.waitsOn = uintptr(unsafe.Pointer(pd))", always},
	{"runtime", "poll_runtime_pollWait", "errcode = netpollcheckerr(pd, int32(mode))", "if getg().acc.doomed() { return pollErrTimeout }; $", always},
	{"internal/sync", "Mutex.lockSlow", "runtime_SemacquireMutex(&m.sema, queueLifo, 2)", "$; if runtime.AccInterrupted() { m.accGiveUp() }", always},
	{"sync", "WaitGroup.Wait", "runtime_SemacquireWaitGroup(&wg.sema, synctestDurable)", "$; if runtime.AccInterrupted() { wg.accGiveUp() }", always},
	{"sync", "Mutex.Lock", "m.mu.Lock()", "$; " + locked("m"), always},
	{"sync", "Mutex.TryLock", "return m.mu.TryLock()", "if !m.mu.TryLock() { return false }; " + locked("m") + "; return true", always},
	{"sync", "Mutex.Unlock", "m.mu.Unlock()", unlocking("m") + "; $", always},
	{"sync", "RWMutex.Lock", "r != 0 && rw.readerWait.Add(r) != 0", "runtime.AccInDomain() { runtime.AccLocked(rw) }; if $", always},
	{"sync", "RWMutex.TryLock", "return true", locked("rw") + "; $", always},
	{"sync", "RWMutex.Unlock", "r := rw.readerCount.Add(rwmutexMaxReaders)", unlocking("rw") + "; $", always},
	{"sync", "RWMutex.RLock", "rw.readerCount.Add(1) < 0", "runtime.AccInDomain() { runtime.AccLocked((*rlocker)(rw)) }; if $", always},
	{"sync", "RWMutex.TryRLock", "return true", locked("(*rlocker)(rw)") + "; $", always},
	{"sync", "RWMutex.RUnlock", "r := rw.readerCount.Add(-1)", "runtime.AccInDomain() && !runtime.AccUnlocking((*rlocker)(rw)) { return }; if $", always},
	{"time", "AfterFunc", "newTimer(when(d), 0, goFunc, f, nil)", "newTimer(when(d), 0, goFunc, accInDomain(f), nil)", always},
	{"hash/maphash", "MakeSeed", "var s uint64", "$; runtime.AccMadeSeeds = true", forMoving},

	// Start-up and signals.
	{"runtime", "sighandler", "gsignal := getg()", "$; if accIgnores(sig) { return }", always},
	{"runtime", "main", "doInit(m.inittasks)", "accMainGoroutine = getg(); accInit(m.inittasks)", always},
	{"runtime", "main", "fn := main_main", "fn := accMain(main_main)", always},

	// Frames.
	{"runtime", "gopark", "gp.waitreason = reason", "$; gp.acc.parkedAt = cputicks()", forMoving},
	{"runtime", "_panic.nextDefer", "p.retpc = d.pc", "$; gp.acc.deferDepth, gp.acc.deferPC = gp.stack.hi-d.sp, d.pc", always},
	{"runtime", "coroswitch", "gp := getg()", "$; if gp.acc.parkInCoro { accParkInCoroutine(c); return }", forMoving},
	{"runtime", "tracebackPCs", "n := 0", "$; hidden := false", forMoving},
	{"runtime", "tracebackPCs", "skip > 0", "hidden { hidden = false } else if $", forMoving},
	{"runtime", "tracebackPCs", "skip == 0", "u.g.ptr().acc.ghosts != nil && !hidden { n, skip, hidden = accAddGhost(u, pcBuf, n, skip) }; if $", forMoving},
	{"runtime", "gorecover", "nonWrapperFrames++", "$; if accGhostAt(&u) != nil { break loop }", forMoving},
	{"runtime", "moduledata.funcName", "md.funcnametab[nameOff]", "md.funcnametab[accRenamed(nameOff)]", forMoving},

	// Every object that holds pointers has a known type.
	{"runtime", "mspan", "largeType *_type", "$; accTypes *accSpanTable; accMarks uintptr; accType uint32; accRoom uint16", always},
	{"runtime", "mspan.initHeapBits", "s.initInlineMarkBits()", "$ }; { s.accType = accEmptySpan", forMoving},
	{"runtime", "mallocgcSmallScanNoHeader", "x := unsafe.Pointer(v)", "$; accNoteType(span, x, typ)", forMoving},
	{"runtime", "mheap.grow", "h.pages.grow(v, nBase-v)", "$; accGrowing(v, nBase-v)", forMoving},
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

	// A FileInfo, and the hashes of hash/maphash, can move between CPUs.
	{"runtime", "initAlgAES", "useAeshash = true", "$; accSeedPortableHash()", forMoving},
	{"hash/maphash", "rthash", "maps.Use64BitHash", "$ { return runtime.AccHashBytes(buf, seed) }; if $", forMoving},
	{"hash/maphash", "comparableHash", "maps.Use64BitHash",
		"$ { return uint64(runtime.AccHashValue(abi.TypeFor[T](), abi.NoEscape(unsafe.Pointer(&v)), uintptr(s))) }; if $", forMoving},
	{"os", "fileStat", "sys syscall.Stat_t", "$; accPadding accStatPadding", forMoving},

	// Each process makes its own reflected types.
	{"reflect", "rtype.ptrTo", "at := &t.t", exemptAfterStatic, forMoving},
	{"reflect", "ChanOf", "typ := t.common()", exemptBefore, forMoving},
	{"reflect", "MapOf", "ktyp := key.common()", exemptBefore, forMoving},
	{"reflect", "SliceOf", "typ := t.common()", exemptBefore, forMoving},
	{"reflect", "ArrayOf", "typ := elem.common()", exemptBefore, forMoving},
	{"reflect", "FuncOf", "n := len(in) + len(out)", exemptBefore, forMoving},
	{"reflect", "StructOf", "lastzero := uintptr(0)", exemptBefore, forMoving},
	{"reflect", "funcLayout", "k := layoutKey{t, rcvr}", exemptBefore, forMoving},

	// Changes to files are announced.
	{"syscall", "Syscall", "runtime_entersyscall()", "$; accAnnounceCall(trap, a1, a2, a3, 0, 0)", forMoving},
	{"syscall", "Syscall6", "runtime_entersyscall()", "$; accAnnounceCall(trap, a1, a2, a3, a4, a5)", forMoving},

	// Memory that the program maps for itself.
	{"syscall", "RawSyscall6", "err = Errno(errno)", "$; accNoteRawCall(trap, a1, a2, a3, a4, r1, err)", forMoving},
	{"syscall", "Syscall", "runtime_exitsyscall()", "$; accNoteCall(trap, a1, a2, a3, 0, r1, err)", forMoving},
	{"syscall", "Syscall6", "runtime_exitsyscall()", "$; accNoteCall(trap, a1, a2, a3, a4, r1, err)", forMoving},
}

const exemptAfterStatic = "$; if at.PtrToThis == 0 { defer runtime.AccEndExempt(runtime.AccExempt()) }"

func locked(locker string) string {
	return "if runtime.AccInDomain() { runtime.AccLocked(" + locker + ") }"
}

func unlocking(locker string) string {
	return "if runtime.AccInDomain() && !runtime.AccUnlocking(" + locker + ") { return }"
}
