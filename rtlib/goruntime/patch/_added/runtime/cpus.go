package runtime

// Moving between CPUs.

import (
	"internal/bytealg"
	"internal/goarch"
	"internal/stringslite"
	"unsafe"
)

// accFeatures holds, for each kind of CPU that the job has run on, the features that it relies on there.
var accFeatures [accCPUKinds]accCPUFeatureSet

const accCPUKind = goarch.IsArm64

func accReadFeatures(p *accProcess) {
	p.CPU, p.CPUKind = accFeatures, accCPUKind
	copy(p.CPU[accCPUKind][:], accCPUFeatures())
}

// accAdoptFeatures hides from libraries what this CPU has and the job's first
// lacked, so that the job can go back there. A job that comes from another kind
// of CPU looks at this one afresh, and so relies on all of it.
func accAdoptFeatures(p *accProcess) {
	if accFeatures = p.CPU; p.CPUKind == accCPUKind {
		copy(accCPUFeatures(), p.CPU[accCPUKind][:])
		useAeshash = p.UsesAES
	}
}

// accTasks holds the initialisation task of each of accPackages that has one.
var accTasks []*initTask

// accInitialise runs all of the nth package's initialisation, or only the init functions of its per-CPU files.
//
//go:linkname accInitialise
func accInitialise(n int, whole bool) {
	t := accTasks[n]
	if t == nil || whole && t.state != 0 {
		return
	}
	for i := range uintptr(t.nfns) {
		code := add(unsafe.Pointer(t), 8+i*goarch.PtrSize)
		entry := *(*uintptr)(code)
		if whole || !stringslite.HasSuffix(funcname(findfunc(entry)), ".init") && accInPerCPUFile(accPackages[n], entry) {
			(*(*func())(unsafe.Pointer(&code)))()
		}
	}
}

func accInPerCPUFile(p *AccPackage, pc uintptr) bool {
	f := findfunc(pc)
	if p.PerCPUFiles == "" || !f.valid() {
		return false
	}
	file, _ := funcline1(f, pc, false)
	file = file[bytealg.LastIndexByteString(file, '/')+1:]
	for name, rest, _ := stringslite.Cut(p.PerCPUFiles[1:], "/"); name != ""; name, rest, _ = stringslite.Cut(rest, "/") {
		if name == file {
			return true
		}
	}
	return false
}

// accPerCPUPolls remembers some polls that lie in per-CPU files. accHost's lock guards it.
var accPerCPUPolls [61]uintptr

// accLeavesPerCPUCode gives a goroutine a moment to get out of a function that
// the build for another CPU lacks, so that the image can be restored there too.
func accLeavesPerCPUCode(gp *g, spent int64, poll uintptr) bool {
	// The moment must be short in time as well, so each look counts for at least what it takes.
	const moment, quickLook, fullLook = 32 * accLastSlice, 8, 1024
	known := &accPerCPUPolls[poll%uintptr(len(accPerCPUPolls))]
	switch {
	case gp.acc.declined >= moment:
		return false
	case *known == poll:
		gp.acc.declined += max(spent, quickLook)
		return true
	}
	var buffer [16]uintptr
	calls := buffer[:0]
	for _, p := range accPackages {
		if !p.PerCPUFrames {
			continue
		}
		if len(calls) == 0 {
			calls = buffer[:callers(1, buffer[:])]
		}
		for _, pc := range calls {
			if accInPerCPUFile(p, pc-1) {
				if pc == poll {
					*known = poll
				}
				gp.acc.declined += max(spent, fullLook)
				return true
			}
		}
	}
	return false
}

// accFindCall returns a return address within the function at entry that
// tracebacks show as a line of the named function, which may be inlined there. It is 0 if there is none.
//
//go:linkname accFindCall
func accFindCall(entry uintptr, name string, line int32) uintptr {
	f := findfunc(entry)
	if !f.valid() {
		return 0
	}
	table, end, lineHere := f.datap.pctab[f.pcln:], entry, int32(-1)
	for more := true; more; {
		start := end
		table, more = step(table, &end, &lineHere, start == entry)
		for pc := start; lineHere == line && pc < end; pc++ {
			if u, inlined := newInlineUnwinder(f, pc); u.srcFunc(inlined).name() == name {
				return pc + 1
			}
		}
	}
	return 0
}

//go:linkname accRawName
func accRawName(number int32) string { return firstmoduledata.funcName(number) }
