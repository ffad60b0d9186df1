package analysis

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
)

// A block pays on entry for all of its own statements. Two things keep the
// charges few without letting the count drift far from the work done:
//
//   - A cheap branch has no charge. The block around it pays its share of it
//     whichever way the branch goes.
//   - What follows a statement that may leave the block is paid for separately,
//     unless it is cheap.
const (
	cheapBranch = 16
	cheapRest   = 24
)

// exits are the ways in which control can leave a statement other than by its end.
type exits uint8

const (
	byBreak exits = 1 << iota
	byContinue
	byJump // return, goto, or a branch to a label
)

// A walker costs the body of one function.
type walker struct {
	*Plan
	function    *Function
	metered     bool
	gotos       map[types.Object]token.Pos // the last goto to each label
	polledLoops int
	cycles      bool // it may be called again before it returns, with no poll between
	recurses    bool // by name
}

func (w *walker) findLabels(body *ast.BlockStmt) {
	for n := range ast.Preorder(body) {
		if branch, ok := n.(*ast.BranchStmt); ok && branch.Tok == token.GOTO {
			if w.gotos == nil {
				w.gotos = map[types.Object]token.Pos{}
			}
			w.gotos[w.Info.Uses[branch.Label]] = branch.Pos()
		}
	}
}

func (w *walker) list(list []ast.Stmt) (rest cost) {
	for i, s := range slices.Backward(list) {
		c := w.stmt(s)
		if c.exits != 0 && rest.entry > cheapRest {
			w.Charges[list[i+1]] = rest.entry
			rest.entry, rest.charged = 0, true
		}
		rest.then(c)
		for labeled, ok := s.(*ast.LabeledStmt); ok; labeled, ok = labeled.Stmt.(*ast.LabeledStmt) {
			if last := w.gotos[w.Info.Defs[labeled.Label]]; last.IsValid() && w.metered {
				label := Label{Cost: rest.entry + costOperation, Poll: last > labeled.Pos()}
				w.Labels[labeled] = label
				rest.entry, rest.charged, rest.stops = 0, true, rest.stops || label.Poll
			}
		}
	}
	return rest
}

func (w *walker) stmt(s ast.Stmt) (c cost) {
	switch s := s.(type) {
	case *ast.ExprStmt:
		return w.exprs(s.X)
	case *ast.AssignStmt:
		c = w.exprs(slices.Concat(s.Lhs, s.Rhs)...)
		c.then(units(costOperation * len(s.Lhs)))
	case *ast.IncDecStmt:
		c = w.exprs(s.X)
		c.then(units(costOperation))
	case *ast.DeclStmt:
		for _, spec := range s.Decl.(*ast.GenDecl).Specs {
			if spec, ok := spec.(*ast.ValueSpec); ok && s.Decl.(*ast.GenDecl).Tok == token.VAR {
				c.then(w.exprs(spec.Values...))
				c.then(units(costOperation * len(spec.Names)))
			}
		}
	case *ast.SendStmt:
		c = w.exprs(s.Chan, s.Value)
		c.then(blocking(costChannel))
	case *ast.ReturnStmt:
		c = w.exprs(s.Results...)
		c.then(units(costOperation))
		c.exits |= byJump
	case *ast.BranchStmt:
		return w.branch(s)
	case *ast.GoStmt:
		c, _ = w.postponed(s.Call, costGo)
	case *ast.DeferStmt:
		var stops bool
		c, stops = w.postponed(s.Call, costDefer)
		w.function.Guarded = w.function.Guarded || stops
		c.stops, c.special = c.stops || stops, true
	case *ast.LabeledStmt:
		c = w.stmt(s.Stmt)
		c.special = true
	case *ast.BlockStmt:
		return w.list(s.List)
	case *ast.IfStmt:
		return w.ifStmt(s)
	case *ast.SwitchStmt:
		c = w.clauses(s.Body, s.Init)
		c.then(w.exprs(s.Tag))
	case *ast.TypeSwitchStmt:
		return w.clauses(s.Body, s.Init, s.Assign)
	case *ast.SelectStmt:
		return w.selectStmt(s)
	case *ast.ForStmt:
		return w.forStmt(s)
	case *ast.RangeStmt:
		return w.rangeStmt(s)
	}
	return c
}

func (w *walker) branch(s *ast.BranchStmt) cost {
	c := units(costOperation)
	switch {
	case s.Label != nil:
		c.exits = byJump
	case s.Tok == token.BREAK:
		c.exits = byBreak
	case s.Tok == token.CONTINUE:
		c.exits = byContinue
	}
	return c
}

// postponed costs a go or defer statement, and reports whether its call may stop when it is made.
func (w *walker) postponed(call *ast.CallExpr, price int) (c cost, stops bool) {
	c = w.exprs(append([]ast.Expr{call.Fun}, call.Args...)...)
	callee := w.call(call)
	delete(w.Stops, call)
	c.then(units(price + callee.entry))
	return c, callee.stops
}

func (w *walker) ifStmt(s *ast.IfStmt) cost {
	c := w.stmt(s.Init)
	c.then(w.exprs(s.Cond))
	arms := [][]ast.Stmt{s.Body.List, nil}
	if block, ok := s.Else.(*ast.BlockStmt); ok {
		arms[1] = block.List
	} else if s.Else != nil {
		arms[1] = []ast.Stmt{s.Else}
	}
	c.then(w.choice(arms))
	return c
}

func (w *walker) clauses(body *ast.BlockStmt, header ...ast.Stmt) (c cost) {
	for _, s := range header {
		c.then(w.stmt(s))
	}
	var arms [][]ast.Stmt
	var tests cost
	for _, clause := range body.List {
		clause := clause.(*ast.CaseClause)
		tests.then(w.exprs(clause.List...))
		arms = append(arms, clause.Body)
	}
	tests.entry, tests.average = tests.entry/2, tests.average/2
	c.then(tests)
	c.then(w.choice(arms))
	c.exits &^= byBreak
	return c
}

func (w *walker) selectStmt(s *ast.SelectStmt) (c cost) {
	var arms [][]ast.Stmt
	for _, clause := range s.Body.List {
		clause := clause.(*ast.CommClause)
		c.then(w.stmt(clause.Comm))
		arms = append(arms, clause.Body)
	}
	c.then(w.choice(arms))
	c.stops = true
	c.exits &^= byBreak
	return c
}

// choice costs running one of several arms.
func (w *walker) choice(arms [][]ast.Stmt) cost {
	c := units(costOperation)
	cheap, average, worst := 0, 0, 0
	for _, arm := range arms {
		a := w.list(arm)
		c.include(a)
		worst = max(worst, a.worst)
		switch {
		case w.endsInPanic(arm) && !a.charged:
			continue // it all but never runs
		case a.entry > cheapBranch:
			w.Charges[arm[0]], c.charged = a.entry, true
		default:
			cheap += a.entry
		}
		average += a.average
	}
	if n := len(arms); n > 0 {
		c.entry += (cheap + n - 1) / n
		c.average += (average + n - 1) / n
		c.worst += worst
	}
	return c
}

func (w *walker) endsInPanic(list []ast.Stmt) bool {
	if len(list) == 0 {
		return false
	}
	last, ok := list[len(list)-1].(*ast.ExprStmt)
	if !ok {
		return false
	}
	call, ok := last.X.(*ast.CallExpr)
	return ok && BuiltinName(w.Info, call) == "panic"
}
