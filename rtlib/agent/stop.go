//go:build linux

package agent

import (
	"errors"
	"runtime"
	"strconv"
	"syscall"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

const (
	microsecond = 1000
	millisecond = 1000 * microsecond

	// A goroutine that stays pinned this long may be waiting for one that is held.
	stuckAfter  = 2 * millisecond
	longestRest = 100 * millisecond

	lookAhead = 4 // goroutines, whose stacks are fetched into the cache
)

// A stopper brings the program to a stand. Its user must have claimed the right to.
type stopper struct {
	walker  walker
	all     []rt.Goroutine
	stopped []goroutine
	holding bool // the world is stopped
}

// A survey is one look at all the goroutines.
type survey struct {
	goroutines   []goroutine
	initializing bool
	obstacle     string // why the program cannot be saved as it stands, if it cannot
	stuck        bool   // the obstacle may need other goroutines to run
	holds        bool   // and some are held that could run
	release      map[unsafe.Pointer]bool
}

// stop brings every goroutine to a save point, and leaves the world stopped.
func (p *stopper) stop(patience int64, urgent bool) error {
	deadline, round, rest := rt.Now()+patience, rt.Now(), int64(millisecond)
	rt.BeginStop()
	for attempt := 0; ; attempt++ {
		runtime.Gosched()
		rt.Sweep()
		rt.StopWorld()
		s := p.survey(rt.Now() >= deadline)
		if s.obstacle == "" {
			p.stopped, p.holding = s.goroutines, true
			return nil
		}
		s.goroutines = nil // they point into stacks, which may now move
		p.walker.forget()
		rt.StartWorld()

		now := rt.Now()
		if s.initializing && !urgent {
			deadline = now + patience
		}
		switch {
		case now >= deadline+stuckAfter:
			rt.Release(nil)
			return errors.New(s.obstacle)
		case s.stuck && s.holds && now-round > stuckAfter:
			rt.Release(nil)
			sleep(rest)
			rest = min(2*rest, longestRest)
			rt.BeginStop()
			round = rt.Now()
		case len(s.release) > 0:
			rt.Release(func(g unsafe.Pointer) bool { return s.release[g] })
		default:
			sleep(min(int64(attempt)*20*microsecond, millisecond))
		}
	}
}

// sleep avoids timers, which would start the poller in a program that has none.
func sleep(nanoseconds int64) {
	duration := syscall.NsecToTimespec(nanoseconds)
	_ = syscall.Nanosleep(&duration, nil) // waking early does no harm
}

// survey leaves a crowd of blocked goroutines until the others are ready, since that may take several tries.
func (p *stopper) survey(last bool) survey {
	const crowd = 200
	if runtime.NumGoroutine() > crowd {
		if s := p.lookAt(false, last); s.obstacle != "" {
			return s
		}
	}
	return p.lookAt(true, last)
}

// lookAt looks at the stacks only once nothing is running, unless it is the last look.
func (p *stopper) lookAt(withBlocked, last bool) (s survey) {
	p.all = rt.Goroutines(p.all[:0], withBlocked)
	all := p.all
	running := ""
	for i := range all {
		g := &all[i]
		s.holds = s.holds || g.State == rt.AccHeld
		switch {
		case g.Initializing:
			return survey{initializing: true, obstacle: "the program is still initialising its packages"}
		case g.Doomed:
			s.stuck, running = true, goroutineName(g)+" is being ended, with its domain"
		case g.State == rt.AccRunning && g.PinnedAt != 0:
			s.stuck, running = true, pinnedBy(g, rt.DescribeCall(g.PinnedAt).Function)
		case g.State == rt.AccRunning:
			s.stuck, running = s.stuck || g.InCallback, p.walker.whereRunning(g, last)
		}
	}
	if s.obstacle = running; running != "" {
		return s
	}
	held := 0
	s.goroutines = make([]goroutine, len(all))
	for i := range all {
		g := &s.goroutines[i]
		g.Goroutine = &all[i]
		rt.PrefetchStack(all[min(i+lookAhead, len(all)-1)].G)
		if g.State == rt.AccHeld {
			held++
		}
		obstacle := p.walker.walk(g)
		switch {
		case obstacle == "":
			continue
		case g.State == rt.AccHeld:
			if s.release == nil {
				s.release = map[unsafe.Pointer]bool{}
			}
			s.release[g.G] = true
			held--
		case g.retriesEINTR:
			rt.Interrupt(g.G)
		}
		s.obstacle, s.stuck = obstacle, true
	}
	s.holds = held > 0
	if s.obstacle == "" && !rt.CollectorIdle() {
		s.obstacle, s.stuck = "finalizers or cleanups are still waiting to run", true
	}
	return s
}

func goroutineName(g *rt.Goroutine) string { return "goroutine " + strconv.FormatUint(g.ID, 10) }

func pinnedBy(g *rt.Goroutine, function string) string {
	return goroutineName(g) + " is inside " + function + ", which cannot be saved"
}

func (p *stopper) resume() {
	if p.holding {
		p.stopped, p.holding = nil, false
		p.walker.forget()
		rt.StartWorld()
	}
	p.all = nil
	rt.Release(nil)
}
