package passes

import (
	"slices"

	"github.com/dave/dst"
)

// findCaptures boxes the variables that func literals share with their function.
//
// A literal gets its own copy of a variable that never changes afterwards, and
// then saving a copy is right. Otherwise both use one variable, and a restore
// must give both the same address. The rule is the compiler's own, so that
// taking that address moves nothing to the heap that was not there.
func (u *unit) findCaptures() {
	c := &captures{unit: u, declaredAt: map[*variable]int{}, assigned: map[*variable]bool{}, entered: map[*function]int{}}
	c.walk(u.tree)
}

type captures struct {
	*unit
	current    *function
	loops      int
	declaredAt map[*variable]int // in how many loops
	entered    map[*function]int // likewise
	assigned   map[*variable]bool
}

func (c *captures) walk(root dst.Node) {
	dst.Inspect(root, func(n dst.Node) bool {
		switch n := n.(type) {
		case *dst.FuncDecl:
			c.function(c.about(n).function)
		case *dst.FuncLit:
			c.function(c.about(n).function)
		case *dst.AssignStmt:
			for _, e := range slices.Concat(n.Rhs, n.Lhs) {
				c.walk(e)
			}
		case *dst.ForStmt:
			c.loop([]dst.Node{n.Init}, n.Post, n.Cond, n.Body)
		case *dst.RangeStmt:
			c.loop([]dst.Node{n.X, n.Key, n.Value}, n.Key, n.Value, n.Body)
		default:
			if known := c.about(n); known.variable != nil {
				c.mention(known)
			}
			return true
		}
		return false
	})
}

func (c *captures) function(f *function) {
	outer := c.current
	c.current, c.entered[f] = f, c.loops
	for _, v := range slices.Concat(f.inputs, c.variablesIn(f.typ.Results)) {
		v.owner, c.declaredAt[v] = f, c.loops
	}
	c.walk(f.body)
	for _, v := range c.variablesIn(f.typ.Results) {
		v.boxed = v.boxed || v.captured // a return assigns it
	}
	c.current = outer
}

func (c *captures) loop(once []dst.Node, repeated ...dst.Node) {
	for i, n := range slices.Concat(once, repeated) {
		if i == len(once) {
			c.loops++
		}
		if n == nil {
			continue
		}
		c.walk(n)
		// Before Go 1.22, each trip assigns the same range variables.
		if known := c.about(n); known.declares && known.variable != nil && c.sharesLoopVariables() {
			c.assigned[known.variable] = true
		}
	}
	c.loops--
}

func (c *captures) mention(known *note) {
	v := known.variable
	if known.declares {
		v.owner, c.declaredAt[v] = c.current, c.loops
		return
	}
	if v.owner != c.current && v.owner != nil {
		literal := c.current
		for literal.outer != v.owner {
			literal = literal.outer
		}
		repeats := c.entered[literal] != c.declaredAt[v] || v.owner.hasGoto
		v.captured, v.boxed = true, v.boxed || c.assigned[v] && repeats
	}
	if known.stores {
		c.assigned[v], v.boxed = true, v.boxed || v.captured
	}
}
