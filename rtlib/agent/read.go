//go:build linux

package agent

import (
	"cmp"
	"errors"
	"slices"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// A stackReader collects the frames of one goroutine, innermost first.
type stackReader struct {
	*saving
	g      *goroutine
	frames []savedFrame
	shown  *stackSummary
}

func (s *saving) readGoroutine(g *goroutine) (savedGoroutine, error) {
	saved := savedGoroutine{
		id: g.ID, locked: int32(g.Locked), main: g.Main, coroutine: g.coroutine,
		inCoroutine: g.State == rt.AccInCoroutine, blocked: g.State == rt.AccBlocked,
	}
	if g.Member.Domain != nil {
		saved.member = new(g.Member)
	}
	if g.coroutine != nil && g.Locked > 0 || g.State == rt.AccInCoroutine && rt.CoroutineLocked(g.coroutine) {
		return saved, errors.New(goroutineName(g.Goroutine) + " is an iter.Pull iterator made under runtime.LockOSThread")
	}
	r := stackReader{saving: s, g: g, frames: make([]savedFrame, 0, len(g.calls)), shown: s.summary.begin(g)}
	for i := range g.calls {
		if c := &g.calls[i]; c.deferring != nil && c.exiting && !r.innermostFits() {
			return saved, errLargeResults
		}
		r.read(&g.calls[i])
	}
	if !r.innermostFits() {
		return saved, errLargeResults
	}
	slices.Reverse(r.frames)
	saved.frames = r.frames
	return saved, nil
}

var errLargeResults = errors.New("a function called by go or defer returns more than 4 KiB")

// innermostFits reports whether the frame last read can be called with its results dropped.
func (r *stackReader) innermostFits() bool {
	if len(r.frames) == 0 || r.frames[len(r.frames)-1].kind != rewritten {
		return true
	}
	header := (*rt.AccFrame)(r.frames[len(r.frames)-1].variables)
	return rt.ResultBytes(rt.Words(&header.Resume).Data) <= largestDroppedResults
}

func (r *stackReader) read(c *call) {
	switch c.kind {
	case sleeping:
		r.frames = append(r.frames, savedFrame{kind: c.kind, variables: unsafe.Pointer(new(r.g.SleepUntil))})
	case madeFunc:
		r.frames = append(r.frames, savedFrame{kind: c.kind, variables: unsafe.Pointer(new(rt.MadeFuncType(rt.MadeFunc(&c.frame))))})
	case reflected:
		r.frames = append(r.frames, savedFrame{kind: c.kind})
	case rewritten:
		r.readRewritten(c)
	}
}

// readRewritten reads a physical frame, which may hold several functions.
func (r *stackReader) readRewritten(c *call) {
	calls := c.code.Calls
	if c.deferring != nil && c.exiting {
		r.add(r.layouts.exiting(c.guard), calls[len(calls)-1])
	} else {
		captures, forwarded := rt.CaptureFrame(&c.frame), false
		for i, pc := range calls {
			if len(captures) == 0 || captures[0].Depth != len(calls)-1-i {
				r.haunt([]uintptr{pc}, false)
				forwarded = true
				continue
			}
			if forwarded {
				r.haunt([]uintptr{pc}, true)
			}
			r.add(r.layouts.fill(c, captures[0]), pc)
			captures, forwarded = captures[1:], false
		}
	}
	if deferred := c.saved(); deferred != nil {
		r.frames[len(r.frames)-1].deferred = deferred
	}
	// The ghosts of an earlier restore live on for as long as the call that they made.
	i, found := slices.BinarySearchFunc(r.g.Ghosts, r.g.StackHi-c.frame.SP, func(g rt.Ghost, depth uintptr) int { return cmp.Compare(g.Depth, depth) })
	if found && r.g.Ghosts[i].Entry == c.code.Entry {
		r.haunt(r.g.Ghosts[i].Calls, r.g.Ghosts[i].WithHost)
	}
}

func (r *stackReader) add(value frameValue, pc uintptr) {
	r.frames = append(r.frames, savedFrame{variables: value.pointer, name: rt.CalledName(pc)})
	r.shown.add(pc, value, r.layouts)
}

// haunt records callers of the frame last read that will not be rebuilt.
func (r *stackReader) haunt(calls []uintptr, withHost bool) {
	frame := &r.frames[len(r.frames)-1]
	if frame.callers == nil {
		frame.callers = new(rt.Ghost)
	}
	frame.callers.Calls, frame.callers.WithHost = append(frame.callers.Calls, calls...), withHost
}

func (d *deferring) saved() *savedDefers {
	if d == nil || len(d.pending) == 0 && !d.exiting {
		return nil
	}
	saved := &savedDefers{pending: d.pending, exiting: d.exiting}
	for _, p := range d.panics {
		// Recovering the newest panic ends the older ones too, but never a Goexit.
		if p.Goexit || !d.panics[0].Recovered {
			saved.panics = append(saved.panics, savedPanic{p.Value, p.Goexit})
		}
	}
	return saved
}
