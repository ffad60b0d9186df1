package goruntime

import (
	"strings"
	_ "unsafe" // for go:linkname
)

// Moving between hosts.

//go:linkname MoveState runtime.accMoveState
func MoveState() (away bool, filterError uintptr, returnEnv string)

//go:linkname Poller runtime.accPoller
func Poller() int

//go:linkname BeginForwarding runtime.accBeginForwarding
func BeginForwarding()

//go:linkname AskRelay runtime.AccAskRelay
func AskRelay(call, a1, a2, a3 uintptr) int64

//go:linkname TakeSignals runtime.accTakeSignals
func TakeSignals() uint64

//go:linkname RaiseSignals runtime.accRaiseSignals
func RaiseSignals(set uint64)

//go:linkname HasTiedChildren syscall.accHasTiedChildren
func HasTiedChildren() bool

// RetriesEINTR reports whether a function, by its name, makes a system call again when it is interrupted.
func RetriesEINTR(function string) bool {
	return strings.HasPrefix(function, "internal/poll.ignoringEINTR") || strings.HasPrefix(function, "os.ignoringEINTR")
}
