package control

import (
	"strconv"
	"strings"
)

// One process is in turn the program, its deputy, and the program again. Each
// execs the next with a Handover in one of these variables.
const (
	DeputyEnv = "ACC_DEPUTY"
	ReturnEnv = "ACC_RETURN"
)

// A Handover holds what an exec would lose.
type Handover struct {
	// Signals has 1<<(n-1) for each signal n that the program has yet to see.
	Signals uint64
	// Line is the descriptor of the deputy's connection, or 0. A program that is
	// coming home keeps it until it is sure to run.
	Line int
	// Inheritable lists the program's descriptors that are not close-on-exec.
	// All the others have lost that flag only for the exec.
	Inheritable []int
}

func (h Handover) String() string {
	text := strconv.AppendUint(nil, h.Signals, 10)
	for _, fd := range append([]int{h.Line}, h.Inheritable...) {
		text = strconv.AppendInt(append(text, ','), int64(fd), 10)
	}
	return string(text)
}

// ParseHandover is the inverse of String.
func ParseHandover(text string) (h Handover) {
	for i, field := range strings.Split(text, ",") {
		switch n, _ := strconv.ParseUint(field, 10, 64); i {
		case 0:
			h.Signals = n
		case 1:
			h.Line = int(n)
		default:
			h.Inheritable = append(h.Inheritable, int(n))
		}
	}
	return h
}
