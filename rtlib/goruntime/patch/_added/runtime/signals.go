package runtime

// Signals that arrive while the program is between two processes. A set of them has 1<<(n-1) for n.

import (
	"internal/runtime/atomic"
	"unsafe"
)

// A process that has taken the deputy's place holds its signals back until the
// program has said again which of them it handles.
var accSignals struct {
	holding atomic.Bool
	held    atomic.Uint64
}

// accHoldsSignal reports whether it has put off a signal that another process has sent.
//
//go:nosplit
func accHoldsSignal(signal uint32, c *sigctxt) bool {
	if !accSignals.holding.Load() || signal == sigPreempt || c.sigcode() != _SI_USER {
		return false
	}
	atomic.Or64((*uint64)(unsafe.Pointer(&accSignals.held)), 1<<(signal-1))
	return true
}

// accTakeSignals returns the signals that the program has not seen, and forgets them. The world is stopped.
//
//go:linkname accTakeSignals
func accTakeSignals() uint64 {
	set := accSignals.held.Swap(0)
	for n := uint32(1); n < _NSIG; n++ {
		word, bit := n/32, uint32(1)<<(n%32)
		if (atomic.And32(&sig.mask[word], ^bit)|sig.recv[word])&bit != 0 {
			sig.recv[word] &^= bit
			set |= 1 << (n - 1)
		}
	}
	return set
}

// accRaiseSignals delivers the signals that were put off, and those of the set.
//
//go:linkname accRaiseSignals
func accRaiseSignals(set uint64) {
	accSignals.holding.Store(false)
	set |= accSignals.held.Swap(0)
	for n := uint32(1); n < _NSIG; n++ {
		if set&(1<<(n-1)) != 0 {
			raiseproc(n)
		}
	}
}
