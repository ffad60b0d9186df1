package randprog

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	maxNesting        = 4 // of blocks
	maxOperandDepth   = 3
	statementsPerFunc = 16
)

// A generator holds the state of one program while it is written.
type generator struct {
	Options
	random *rand.Rand
	serial int // numbers fresh names

	groups [][]rule           // of statements; a repeated group is more likely
	calls  map[*goType][]rule // of the functions declared so far, by result
	budget int                // statements left to the current top-level function
	scope  []variable         // outermost first

	context
}

// context describes the place being written. Whoever changes it restores it.
type context struct {
	function
	nesting      int
	operandDepth int
	blockStart   int // where the innermost block's variables start in scope

	// mayWrite admits calls that write variables to the current statement.
	// With fenceReads, its reads then move into calls, which orders them.
	mayWrite, fenceReads bool
}

func (g *generator) restore(saved context) { g.context = saved }

func newGenerator(seed uint64, o Options) *generator {
	g := &generator{Options: o, random: rand.New(rand.NewPCG(seed, 0)), calls: map[*goType][]rule{}}
	// Each program leaves out some groups and favours others. That reaches deep
	// nests of a few constructs, which an even mix hardly ever does.
	g.groups = [][]rule{assignments, assignments}
	for _, group := range statementGroups {
		for range g.random.IntN(3) {
			g.groups = append(g.groups, group)
		}
	}
	return g
}

func (g *generator) oneIn(n int) bool { return g.random.IntN(n) == 0 }

func pick[T any](g *generator, list []T) T { return list[g.random.IntN(len(list))] }

func (g *generator) fresh(stem string) string {
	g.serial++
	return fmt.Sprint(stem, g.serial)
}

// pickRule chooses among the rules that fit here. Every list has one that fits anywhere.
func (g *generator) pickRule(list []rule) rule {
	return pick(g, slices.DeleteFunc(slices.Clone(list), func(r rule) bool { return !g.fits(r) }))
}

func (g *generator) fits(r rule) bool {
	switch {
	case r.access == writes && !g.mayWrite,
		r.access == unspecified && !g.UnspecifiedOrder,
		g.flat && r.hasLiteral(),
		(g.budget <= 0 || g.nesting >= maxNesting) && r.nests():
		return false
	}
	return !slices.ContainsFunc(g.scope, func(v variable) bool { return v.hidesBuiltin() && r.mentions(v.name) })
}

// expression returns an operand of exactly type t.
func (g *generator) expression(t *goType) string {
	defer g.restore(g.context)
	g.operandDepth++
	var r rule
	switch {
	case g.random.IntN(maxOperandDepth) >= g.operandDepth-1 && !g.oneIn(4):
		r = g.pickRule(pick(g, [][]rule{expressions[t.name], expressions[t.name], slices.Concat(anyTypeExpressions, g.calls[t])}))
	case g.oneIn(4):
		return pick(g, t.literals)
	default:
		r = rule{g.variable(t, false), reads}
	}
	code := g.expand(r, t)
	if r.access == reads && g.fenceReads {
		return fmt.Sprintf("func() %s { return %s }()", t.spelling, code)
	}
	return code
}

// startStatement decides how the next statement keeps its order defined: it
// makes no call that writes, or it reads only inside calls.
func (g *generator) startStatement(a access) {
	g.operandDepth = 0
	g.fenceReads = !g.UnspecifiedOrder && !g.flat && a != reads && g.oneIn(3)
	g.mayWrite = g.UnspecifiedOrder || g.fenceReads
}

func (g *generator) statement() string {
	defer g.restore(g.context)
	g.budget--
	group := pick(g, g.groups)
	switch n := g.random.IntN(12); {
	case n < 3:
		group = declarations
	case n < 4:
		group = callStatements(g.calls)
	case n < 6 && g.nesting > 1:
		return g.jump()
	case n < 7 && g.mayPanic:
		group = panics
	}
	if !slices.ContainsFunc(group, g.fits) {
		group = assignments
	}
	r := g.pickRule(group)
	g.startStatement(r.access)
	if slices.Contains(declarations, r) {
		return g.expandInScope(r, pick(g, types))
	}
	return g.expand(r, pick(g, types))
}

// statements returns the inside of a block whose variables start at blockStart.
// It ends by observing them, which keeps them live across its calls.
func (g *generator) statements(blockStart int) string {
	defer g.restore(g.context)
	g.nesting++
	g.blockStart = blockStart
	own := len(g.scope)
	length := 1 + g.random.IntN(3)
	if g.nesting == 1 {
		length += 4
	}
	var out strings.Builder
	for i := 0; i < length && (i == 0 || g.budget > 0 || g.nesting == 1); i++ {
		out.WriteString(g.statement() + "\n")
	}
	return strings.TrimSpace(out.String() + g.observe(g.scope[own:]))
}
