package passes

import (
	"go/token"
	"math/big"
	"slices"

	"github.com/dave/dst"
)

// A flow is a flat body with the variables that its steps share.
type flow struct {
	*flattener
	variables []*variable
	index     map[*variable]int
	next      [][]int // each step's successors
	// Where each save point's placeholder is, and its operation if it has one.
	after, before map[*savePoint]int
}

// findLive sets what is live at each save point: what is still read after it,
// and for an operation that is tried again, what that reads.
func (x *flattener) findLive() *flow {
	g := &flow{flattener: x, index: map[*variable]int{}, after: map[*savePoint]int{}, before: map[*savePoint]int{}}
	for _, v := range slices.Concat(x.f.results, x.f.inputs, x.declared) {
		g.track(v)
	}
	reads := g.connect()

	live := make([]big.Int, len(x.steps)) // before each step
	var now big.Int
	for changed := true; changed; {
		changed = false
		for i, s := range slices.Backward(x.steps) {
			now.SetInt64(0)
			for _, next := range g.next[i] {
				now.Or(&now, &live[next])
			}
			for _, v := range s.kills {
				now.SetBit(&now, g.index[v], 0)
			}
			if now.Or(&now, &reads[i]).Cmp(&live[i]) != 0 {
				live[i].Set(&now)
				changed = true
			}
		}
	}
	for _, p := range x.points {
		now.Set(&live[g.after[p]])
		for _, v := range p.results {
			if v != nil {
				now.SetBit(&now, g.index[v], 0)
			}
		}
		if p.retried() {
			now.Or(&now, &reads[g.before[p]])
		}
		for i, v := range g.variables {
			if now.Bit(i) != 0 || g.livesThroughout(v) {
				p.live = append(p.live, v)
			}
		}
	}
	return g
}

func (g *flow) livesThroughout(v *variable) bool {
	return g.f.defers && slices.Contains(g.f.results, v)
}

func (g *flow) track(v *variable) {
	if _, known := g.index[v]; !known {
		g.index[v], g.variables = len(g.variables), append(g.variables, v)
	}
}

// shared reports whether v is declared outside of the step that mentions it.
func (g *flow) shared(v *variable) bool {
	if _, known := g.index[v]; known {
		return true
	}
	for outer := g.f.outer; outer != nil; outer = outer.outer {
		if v.owner == outer {
			g.track(v)
			return true
		}
	}
	return false
}

// connect finds the successors of each step, and returns the variables that each reads.
func (g *flow) connect() []big.Int {
	labels := map[string]int{}
	for i, s := range g.steps {
		labels[s.label] = i
	}
	reads := make([]big.Int, len(g.steps))
	g.next = make([][]int, len(g.steps))
	for i, s := range g.steps {
		_, returns := s.stmt.(*dst.ReturnStmt)
		if _, jumps := s.stmt.(*dst.BranchStmt); !returns && !jumps && i+1 < len(g.steps) {
			g.next[i] = append(g.next[i], i+1)
		}
		if s.stmt == nil {
			continue
		}
		if p := g.about(s.stmt).savePoint; p != nil {
			if _, isPlaceholder := s.stmt.(*dst.EmptyStmt); isPlaceholder {
				g.after[p] = i
			} else {
				g.before[p] = i
			}
		}
		outwardBranches(s.stmt, func(branch *dst.BranchStmt) { g.next[i] = append(g.next[i], labels[branch.Label.Name]) })
		g.read(s.stmt, &reads[i])
	}
	return reads
}

func (g *flow) read(root dst.Node, reads *big.Int) {
	dst.Inspect(root, func(n dst.Node) bool {
		switch n := n.(type) {
		case *dst.AssignStmt:
			for _, e := range n.Rhs {
				g.read(e, reads)
			}
			for _, target := range n.Lhs {
				v := g.about(target).variable
				if v == nil || v.boxed || n.Tok != token.ASSIGN && n.Tok != token.DEFINE {
					g.read(target, reads)
				}
			}
			return false
		case *dst.Ident:
			if v := g.about(n).variable; v != nil && g.shared(v) {
				reads.SetBit(reads, g.index[v], 1)
			}
		}
		return true
	})
}

// reachable reports which steps can run after a restore.
func (g *flow) reachable() []bool {
	reached := make([]bool, len(g.steps))
	var work []int
	for _, p := range g.points {
		if work = append(work, g.after[p]); p.retried() {
			work = append(work, g.before[p])
		}
	}
	for len(work) > 0 {
		i := work[len(work)-1]
		if work = work[:len(work)-1]; !reached[i] {
			reached[i], work = true, append(work, g.next[i]...)
		}
	}
	return reached
}
