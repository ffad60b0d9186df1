package runtime

// What the agent needs to know about the process outside Go.

import _ "unsafe" // for go:linkname

// AccTunedThreads is set once the program has set a thread's CPUs or priority.
var AccTunedThreads bool

//go:linkname accTunedThreads
func accTunedThreads() *bool { return &AccTunedThreads }

// accThreads returns the kernel's ids of the runtime's threads.
//
//go:linkname accThreads
func accThreads() (ids []int) {
	for mp := allm; mp != nil; mp = mp.alllink {
		if mp.procid != 0 && !mp.isextra {
			ids = append(ids, int(mp.procid))
		}
	}
	return ids
}

// AccProgramCalls reports whether a raw system call is the program's own, and
// is made where Go code may run: not inside another call, nor in a forked child.
//
//go:nosplit
func AccProgramCalls() bool {
	gp := getg()
	return gp == gp.m.curg && gp.syscallsp == 0 && gp.stackguard0 != stackFork && !gp.acc.exempt
}

//go:linkname accOwnedByGo
func accOwnedByGo(address uintptr) bool {
	if i := arenaIndex(address); i < 1<<arenaBits && mheap_.arenas[i.l1()] != nil && mheap_.arenas[i.l1()][i.l2()] != nil {
		return true
	}
	return inPersistentAlloc(address)
}

// accSanitized reports whether a sanitizer's variables are among C's.
//
//go:linkname accSanitized
func accSanitized() bool { return raceenabled || msanenabled || asanenabled }
