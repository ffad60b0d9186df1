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
	// Inheritable lists the program's descriptors that are not close-on-exec.
	// All the others have lost that flag only for the exec.
	Inheritable []int
}

func (h Handover) String() string {
	text := strconv.AppendUint(nil, h.Signals, 10)
	for _, fd := range h.Inheritable {
		text = strconv.AppendInt(append(text, ','), int64(fd), 10)
	}
	return string(text)
}

// ParseHandover is the inverse of String.
func ParseHandover(text string) (h Handover) {
	fields := strings.Split(text, ",")
	h.Signals, _ = strconv.ParseUint(fields[0], 10, 64)
	for _, field := range fields[1:] {
		if fd, err := strconv.Atoi(field); err == nil {
			h.Inheritable = append(h.Inheritable, fd)
		}
	}
	return h
}
