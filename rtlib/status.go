package rtlib

import (
	"fmt"
	"runtime"
	"strings"
	"sync/atomic"

	"github.com/acc/acc/rtlib/internal/bridge"
)

// An Ending is a way for a domain to end.
type Ending int

// The ways in which a domain ends.
const (
	Returned  Ending = bridge.AccReturned
	Panicked  Ending = bridge.AccPanicked
	Killed    Ending = bridge.AccKilled
	Wrapped   Ending = bridge.AccWrapped
	OverLimit Ending = bridge.AccOverLimit
)

// A Status says how a domain ended. It is the error that [Domain.Wait] returns.
type Status struct {
	Domain string
	Ending Ending
	// Limit is the resource that it ran out of, if it is OverLimit.
	Limit Kind
	// Panic is the value that it panicked with, and Stack is where.
	Panic any
	Stack string
	// Cause is why its context was done, if that killed it.
	Cause error

	usage [kinds]int64
}

// Usage returns the usage of one of the domain's resources at its end. That of
// a shared resource includes the other domains'.
func (s *Status) Usage(kind Kind) int64 { return s.usage[kind] }

func (s *Status) Error() string {
	switch {
	case s.Ending == Returned:
		return "domain " + s.Domain + " returned"
	case s.Ending == Panicked:
		return fmt.Sprintf("domain %s panicked: %v", s.Domain, s.Panic)
	case s.Ending == OverLimit:
		return fmt.Sprintf("domain %s passed its limit of %v", s.Domain, s.Limit)
	case s.Ending == Wrapped:
		return "domain " + s.Domain + " was wrapped"
	case s.Cause != nil:
		return fmt.Sprintf("domain %s was killed: %v", s.Domain, s.Cause)
	}
	return "domain " + s.Domain + " was killed"
}

// Unwrap returns the Cause.
func (s *Status) Unwrap() error { return s.Cause }

func (d *Domain) describe() *Status {
	s := &Status{Domain: d.name, Ending: Ending(atomic.LoadUint32(&d.raw.Cause)), Panic: d.raw.Panic}
	if s.Ending >= OverLimit {
		s.Ending, s.Limit = OverLimit, Kind(s.Ending-OverLimit)
	}
	if s.Ending == Killed {
		s.Cause = d.cause
	}
	for kind, r := range d.resources.members {
		s.usage[kind] = r.Usage()
	}
	if len(d.raw.Stack) > 0 {
		var stack strings.Builder
		for frames, more := runtime.CallersFrames(d.raw.Stack), true; more; {
			var frame runtime.Frame
			frame, more = frames.Next()
			fmt.Fprintf(&stack, "%s\n\t%s:%d\n", frame.Function, frame.File, frame.Line)
		}
		s.Stack = stack.String()
	}
	return s
}
