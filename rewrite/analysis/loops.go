package analysis

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
)

// A LoopKind says how a loop is charged.
type LoopKind uint8

// The kinds of loop.
const (
	// Free loops are short, and the block around them pays.
	Free LoopKind = iota
	// Polled loops pay and poll on every trip.
	Polled
	// Counted loops know their number of trips when they start, and pay for them all at once.
	Counted
	// Yielded loops range over a function, which does the polling.
	Yielded
	// Scanning loops are the standard library's quick searches of a slice. They
	// pay on every trip, but like copy they never poll, and so they still inline.
	Scanning
	// Clearing loops set a slice to zero, which the compiler does at once. They pay by size.
	Clearing
)

// A Loop is the plan for a for or range statement.
type Loop struct {
	Kind LoopKind
	Cost int // of one trip
	// Step is what a trip adds to the counter of a Counted loop.
	Step int
}

// Strip is how many trips a Counted loop may make between polls.
func (l *Loop) Strip() int { return max(longestRun/l.Cost, 1) }

// freeLimit is the most that a Free loop costs.
const freeLimit = 1024

func (w *walker) forStmt(s *ast.ForStmt) cost {
	c := w.stmt(s.Init)
	trip := w.exprs(s.Cond)
	trip.then(w.stmt(s.Post))
	step, trips := w.counter(s)
	c.then(w.loop(s, s.Body, trip, step, trips))
	return c
}

func (w *walker) rangeStmt(s *ast.RangeStmt) cost {
	c := w.exprs(s.X)
	trip := w.exprs(s.Key, s.Value)
	trip.then(units(2 * costOperation))
	step, trips := 1, int64(-1)
	switch t := Core(w.Info.TypeOf(s.X)).(type) {
	case *types.Signature:
		w.mayCycle()
		trip.then(w.list(s.Body.List))
		w.Loops[s] = &Loop{Kind: Yielded, Cost: trip.entry + costOperation}
		c.then(blocking(costDynamicCall))
		c.charged, c.special, c.exits = true, true, trip.exits&byJump
		return c
	case *types.Chan:
		trip.then(blocking(costChannel))
	case *types.Map:
		trip.then(units(costMapAccess))
		step = 0
	case *types.Basic:
		if n := w.Info.Types[s.X].Value; n != nil && t.Info()&types.IsInteger != 0 {
			trips, _ = constant.Int64Val(n)
		}
		if !wideEnough(w.Info.TypeOf(s.X)) {
			step = 0
		}
	case *types.Pointer:
		trips = Core(t.Elem()).(*types.Array).Len()
	case *types.Array:
		trips = t.Len()
	case *types.Slice:
		if w.clears(s) && w.metered {
			w.Loops[s] = &Loop{Kind: Clearing}
			c.then(units(costCall))
			return c
		}
	}
	c.then(w.loop(s, s.Body, trip, step, trips))
	return c
}

// loop plans a loop whose header costs trip each time round. step is 0 if it
// has no counter, and trips is negative unless it is constant.
func (w *walker) loop(s ast.Stmt, body *ast.BlockStmt, trip cost, step int, trips int64) cost {
	// A call that may lead back here may stop, and then the loop is polled.
	w.polledLoops++
	trip.then(w.list(body.List))
	w.polledLoops--
	trip.then(units(costOperation))

	loop := &Loop{Kind: Polled, Cost: trip.entry, Step: step}
	w.Loops[s] = loop
	c := cost{special: trip.special, exits: trip.exits & byJump, stops: trip.stops, charged: trip.charged}
	switch {
	case !w.metered:
		loop.Kind = Free
		return c
	case !trip.stops && trips >= 0 && trips <= freeLimit && int(trips)*trip.worst <= freeLimit:
		loop.Kind = Free
		c.entry, c.average, c.worst = int(trips)*trip.entry, int(trips)*trip.average, int(trips)*trip.worst
		return c
	case !trip.stops && step != 0 && !trip.special && trip.exits&^byContinue == 0 && trip.worst <= 8*trip.entry+cheapRest:
		loop.Kind = Counted
	case w.Standard && !trip.stops && trip.worst <= cheapBranch && w.rangesOverSlice(s):
		loop.Kind = Scanning
		c.charged, c.average, c.worst = true, foreignRun, foreignRun
		return c
	}
	c.stops, c.charged = true, true
	return c
}

func (w *walker) rangesOverSlice(s ast.Stmt) bool {
	loop, ok := s.(*ast.RangeStmt)
	return ok && IsSlice(w.Info.TypeOf(loop.X))
}

// counter recognises "for ...; i < n; i += step", and the other comparisons,
// where nothing but the post statement changes i or n.
func (w *walker) counter(s *ast.ForStmt) (step int, trips int64) {
	test, ok := s.Cond.(*ast.BinaryExpr)
	if !ok {
		return 0, -1
	}
	i := w.localVariable(test.X)
	if step = w.stepOf(s.Post, i); step == 0 || !wideEnough(i.Type()) {
		return 0, -1
	}
	changed := w.AssignedIn(s.Body)
	if !w.Private(i) || changed[i] {
		return 0, -1
	}
	changed[i] = true
	if !w.invariant(test.Y, changed) || !cannotWrap(i.Type(), test.Op, step) {
		return 0, -1
	}
	init, ok := s.Init.(*ast.AssignStmt)
	// The trips of a counted loop share its variables, which a pointer to one would show.
	if ok && init.Tok == token.DEFINE && slices.ContainsFunc(init.Lhs, func(name ast.Expr) bool { return !w.Private(w.localVariable(name)) }) {
		return 0, -1
	}
	if !ok || len(init.Lhs) != 1 || w.localVariable(init.Lhs[0]) != i || init.Tok != token.DEFINE && init.Tok != token.ASSIGN {
		return step, -1
	}
	from, fromKnown := w.smallConstant(init.Rhs[0])
	to, toKnown := w.smallConstant(test.Y)
	if !fromKnown || !toKnown {
		return step, -1
	}
	span, stride := to-from, step
	if step < 0 {
		span, stride = -span, -step
	}
	if test.Op == token.LEQ || test.Op == token.GEQ {
		span++
	}
	return step, int64(max(span+stride-1, 0) / stride)
}

func (w *walker) localVariable(e ast.Expr) *types.Var {
	if name, ok := ast.Unparen(e).(*ast.Ident); ok {
		if v, ok := w.Info.ObjectOf(name).(*types.Var); ok && IsLocal(v) {
			return v
		}
	}
	return nil
}

func (w *walker) smallConstant(e ast.Expr) (int, bool) {
	value := w.Info.Types[e].Value
	if value == nil {
		return 0, false
	}
	n, exact := constant.Int64Val(constant.ToInt(value))
	return int(n), exact && n > -1<<30 && n < 1<<30
}

func (w *walker) stepOf(post ast.Stmt, i *types.Var) int {
	const longestStep = 1 << 10
	switch s := post.(type) {
	case *ast.IncDecStmt:
		if i != nil && w.localVariable(s.X) == i {
			return map[token.Token]int{token.INC: 1, token.DEC: -1}[s.Tok]
		}
	case *ast.AssignStmt:
		if n, ok := w.smallConstant(s.Rhs[0]); ok && i != nil && w.localVariable(s.Lhs[0]) == i && n > 0 && n <= longestStep {
			return map[token.Token]int{token.ADD_ASSIGN: n, token.SUB_ASSIGN: -n}[s.Tok]
		}
	}
	return 0
}

func (w *walker) invariant(e ast.Expr, changed map[*types.Var]bool) bool {
	if w.Info.Types[e].Value != nil {
		return true
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.Ident:
		v := w.localVariable(e)
		return v != nil && !changed[v] && (w.Private(v) || w.Steady(v))
	case *ast.BinaryExpr:
		return (e.Op == token.ADD || e.Op == token.SUB || e.Op == token.MUL) && w.invariant(e.X, changed) && w.invariant(e.Y, changed)
	case *ast.CallExpr:
		if BuiltinName(w.Info, e) == "len" {
			_, isSlice := Core(w.Info.TypeOf(e.Args[0])).(*types.Slice)
			return (isSlice || IsString(w.Info.TypeOf(e.Args[0]))) && w.invariant(e.Args[0], changed)
		}
	}
	return false
}

// wideEnough reports whether t is an integer type that can hold the length of a strip.
func wideEnough(t types.Type) bool {
	basic, ok := t.Underlying().(*types.Basic)
	if !ok {
		return false
	}
	switch basic.Kind() {
	case types.UntypedInt, types.Int, types.Int32, types.Int64, types.Uint, types.Uint32, types.Uint64, types.Uintptr:
		return true
	}
	return false
}

// cannotWrap reports whether a counter reaches its bound rather than stepping over the end of its type.
func cannotWrap(t types.Type, test token.Token, step int) bool {
	kind := t.Underlying().(*types.Basic).Kind()
	roomy := kind == types.Int || kind == types.Int64
	switch test {
	case token.LSS:
		return step == 1 || step > 0 && roomy
	case token.GTR:
		return step == -1 || step < 0 && roomy
	case token.LEQ:
		return step > 0 && roomy
	case token.GEQ:
		return step < 0 && roomy
	}
	return false
}

// clears recognises "for i := range s { s[i] = 0 }".
func (w *walker) clears(s *ast.RangeStmt) bool {
	if s.Key == nil || s.Value != nil || s.Tok != token.DEFINE || len(s.Body.List) != 1 {
		return false
	}
	store, ok := s.Body.List[0].(*ast.AssignStmt)
	if !ok || store.Tok != token.ASSIGN || len(store.Lhs) != 1 {
		return false
	}
	element, ok := store.Lhs[0].(*ast.IndexExpr)
	if !ok || w.localVariable(element.Index) != w.localVariable(s.Key) || types.ExprString(element.X) != types.ExprString(s.X) || !IsPath(s.X) {
		return false
	}
	value := w.Info.Types[store.Rhs[0]]
	return value.IsNil() || value.Value != nil && (value.Value.String() == "0" || value.Value.String() == "false" || value.Value.String() == `""`)
}
