//go:build linux

package agent

import (
	"runtime"
	"slices"
	"syscall"

	rt "github.com/acc/acc/rtlib/goruntime"
	"github.com/acc/acc/rtlib/heap"
)

// A job arrives when its state was saved by the build for another kind of CPU.

// checkCPU refuses a CPU that lacks anything that the job relies on, since
// libraries remember in their variables which instructions they may use.
func (a *agent) checkCPU(saved *rt.Process) {
	var here rt.Process
	rt.ReadProcess(&here)
	lacks := saved.UsesAES && !here.UsesAES
	for i, needed := range saved.CPU[here.CPUKind] {
		lacks = lacks || needed > here.CPU[here.CPUKind][i]
	}
	if lacks {
		a.abandon("this CPU lacks a feature that the job has relied on since it started; restore it on the kind that it started on, or a newer one")
	}
}

// checkArrival refuses a job that could go wrong on this CPU, whatever its heap holds.
func (a *agent) checkArrival(d *heap.Decoder) {
	for _, p := range rt.Packages() {
		if p.Blocker != "" && !d.IsNew(p.Path) {
			a.abandon("the variable " + p.Path + "." + p.Blocker + " is set up for one CPU, in a way that cannot be repeated once the program has started")
		}
	}
}

// settleIn adapts the state that d has read, and initialises what only this CPU's build has. The world is running.
func (a *agent) settleIn(d *heap.Decoder) {
	d.Adapt()
	for n, p := range rt.Packages() {
		whole := p.DescribesCPU || d.IsNew(p.Path)
		if !whole && p.Initialisers != nil {
			p.Initialisers(func(variable string, initialise func()) {
				if !d.Restored(p.Path + "." + variable) {
					initialise()
				}
			})
		}
		rt.Initialise(n, whole)
	}
}

// skipRest passes over what only the other CPU's build can use.
func (r *blockReceiver) skipRest() {
	for err := error(nil); err == nil; {
		_, err = r.Next()
	}
}

func (a *agent) checkMappedCode() {
	for _, m := range *rt.Mappings() {
		if m.Protection&syscall.PROT_EXEC != 0 {
			a.abandon("the program has mapped machine code, which is for another CPU")
		}
	}
}

// translateNames gives each frame's function its number in this build.
func (s *snapshot) translateNames(d *heap.Decoder) {
	for _, g := range s.goroutines {
		for i := range g.frames {
			frame := &g.frames[i]
			if frame.kind != rewritten {
				continue
			}
			if frame.name = d.FunctionName(frame.name); frame.name == 0 {
				_, _, frame.name = rt.FunctionAt(frame.resumeCode())
			}
		}
	}
}

func (f *savedFrame) resumeCode() uintptr {
	return *(*uintptr)(rt.Words(&(*rt.AccFrame)(f.variables).Resume).Data)
}

// A callSite describes a return address that a ghost holds, so that another executable can find its own.
type callSite struct {
	pc       uintptr
	host     uintptr // the place of the function whose code it is in
	function string  // that one, or one that is inlined there
	line     int32
}

func (s *snapshot) eachGhost(visit func(*rt.Ghost)) {
	for _, g := range s.goroutines {
		for i := range g.frames {
			if ghost := g.frames[i].callers; ghost != nil {
				visit(ghost)
			}
		}
	}
}

// describeGhosts fills in what placeGhosts needs.
func (s *snapshot) describeGhosts() {
	start := rt.Executable().Start
	seen, last := map[uintptr]bool{}, uintptr(0)
	s.eachGhost(func(ghost *rt.Ghost) {
		for _, pc := range ghost.Calls {
			if pc != last && !seen[pc] {
				seen[pc] = true
				host, _, _ := rt.FunctionAt(pc - 1)
				_, line := runtime.FuncForPC(pc - 1).FileLine(pc - 1)
				s.sites = append(s.sites, callSite{pc, host - start, rt.RawName(rt.CalledName(pc)), int32(line)})
			}
			last = pc
		}
	})
}

// placeGhosts gives the ghosts return addresses in this executable.
func (s *snapshot) placeGhosts(d *heap.Decoder) {
	sites, found := map[uintptr]*callSite{}, map[[2]uintptr]uintptr{}
	for i := range s.sites {
		sites[s.sites[i].pc] = &s.sites[i]
	}
	s.eachGhost(func(ghost *rt.Ghost) {
		inner := uintptr(0)
		for i, pc := range ghost.Calls {
			key := [2]uintptr{pc, inner}
			if found[key] == 0 {
				found[key] = sites[pc].find(d, inner)
			}
			inner = found[key]
			ghost.Calls[i] = inner
		}
	})
}

// find returns this build's return address for the site. inner is that of the call within, or 0.
func (c *callSite) find(d *heap.Decoder, inner uintptr) (pc uintptr) {
	// If that call is inlined here, tracebacks expect the very address that the compiler noted.
	if inner != 0 {
		if calls := rt.DescribeCall(inner).Calls; len(calls) > 1 && rt.RawName(rt.CalledName(calls[1])) == c.function {
			return calls[1]
		}
	}
	host := d.Function(c.host)
	if pc = rt.FindCall(host, c.function, c.line); pc == 0 {
		eachFunction(func(entry uintptr, name string, _ int32) {
			if name == c.function {
				pc = rt.FindCall(entry, name, c.line)
			}
		})
	}
	// Failing that, the caller is still counted, under another name.
	candidates := []uintptr{pc, host + 1, rt.Executable().Text + 1}
	return candidates[slices.IndexFunc(candidates, func(pc uintptr) bool { return pc > 1 })]
}
