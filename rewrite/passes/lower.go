package passes

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/dave/dst"

	"github.com/acc/acc/rewrite/analysis"
)

// A savePoint is a place at which a goroutine can stand while it is saved: just
// after a poll, or in an operation that is a statement of its own.
type savePoint struct {
	stop    analysis.Stop // 0 for a poll
	results []*variable   // that the operation sets; nil for one that is dropped
	// For a call: the types of its results, and its place.
	isCall  bool
	returns *types.Tuple
	at      token.Pos

	// Set by liveness.
	number int
	live   []*variable
}

// placeholder returns a statement that stands for p until finish replaces it.
func (u *unit) placeholder(p *savePoint) dst.Stmt {
	return noted(u, &dst.EmptyStmt{}, note{savePoint: p})
}

// A lowerer rebuilds a function's statements so that every save point stands
// in a statement list, inside nothing but blocks, ifs, switches and three-clause loops.
type lowerer struct {
	*unit
	f   *function
	out []dst.Stmt
	at  token.Pos // of the statement that is being lowered
}

func (u *unit) lower(f *function) {
	l := &lowerer{unit: u, f: f}
	if f.saves {
		l.separateParameters()
	}
	f.body.List = l.list(f.body.List)
}

// separateParameters prepares the body for being put in a block of its own.
// There, "x, y := f()" would declare a new x rather than assign the parameter.
func (l *lowerer) separateParameters() {
	var list []dst.Stmt
	for _, s := range l.f.body.List {
		var after []dst.Stmt
		if s, ok := s.(*dst.AssignStmt); ok && s.Tok == token.DEFINE {
			for i, target := range s.Lhs {
				if v := l.about(target).variable; slices.Contains(l.f.inputs, v) || slices.Contains(l.f.results, v) {
					t := l.local("T", v.typ)
					list, after = append(list, l.zeroed(t)), append(after, assign(target, l.use(t)))
					s.Lhs[i] = l.use(t)
				}
			}
		}
		list = append(append(list, s), after...)
	}
	l.f.body.List = list
}

func (l *lowerer) local(hint string, t types.Type) *variable {
	v := l.newVariable(hint, t)
	v.owner = l.f
	return v
}

func (l *lowerer) emit(list ...dst.Stmt) {
	for _, s := range list {
		if s != nil && !l.position(s).IsValid() {
			l.annotate(s).at = l.at
		}
		if s != nil {
			l.out = append(l.out, s)
		}
	}
}

// collect returns what fill emits.
func (l *lowerer) collect(fill func()) []dst.Stmt {
	out, at := l.out, l.at
	l.out = nil
	fill()
	collected := l.out
	l.out, l.at = out, at
	return collected
}

// scoped emits what fill emits, in a block if that is more than one statement.
func (l *lowerer) scoped(fill func()) {
	if list := l.collect(fill); len(list) == 1 {
		l.emit(list[0])
	} else {
		l.emit(block(list...))
	}
}

func (l *lowerer) list(list []dst.Stmt) []dst.Stmt {
	return l.collect(func() {
		for _, s := range list {
			l.stmt(s)
		}
	})
}

// stops reports whether a goroutine may stop within n, and so whether n must be lowered.
func (l *lowerer) stops(n dst.Node) bool {
	return n != nil && l.f.saves && contains(n, func(n dst.Node) bool {
		switch n := n.(type) {
		case *dst.SendStmt, *dst.SelectStmt:
			return true
		case *dst.ForStmt:
			return l.counts(n)
		case *dst.RangeStmt:
			_, receives := analysis.Core(l.typeOf(n.X)).(*types.Chan)
			return receives || l.counts(n)
		case *dst.CallExpr, *dst.UnaryExpr, *dst.EmptyStmt:
			return l.about(n).stop != 0 || l.about(n).savePoint != nil
		}
		return false
	})
}

func (l *lowerer) stmt(labeled dst.Stmt) {
	s, label := unlabel(labeled)
	if at := l.position(s); at.IsValid() {
		l.at = at
	}
	switch s := s.(type) {
	case *dst.BlockStmt:
		s.List = l.list(s.List)
		l.emit(s)
	case *dst.IfStmt:
		l.scoped(func() { l.ifStmt(s) })
	case *dst.ForStmt:
		l.scoped(func() { l.forStmt(s, label) })
	case *dst.RangeStmt:
		l.scoped(func() { l.rangeStmt(s, label) })
	case *dst.SwitchStmt:
		l.scoped(func() { l.switchStmt(s, label) })
	case *dst.TypeSwitchStmt:
		l.scoped(func() { l.typeSwitch(s, label) })
	case *dst.SelectStmt:
		l.scoped(func() { l.selectStmt(s, label) })
	case *dst.DeclStmt:
		l.declStmt(s)
	case *dst.EmptyStmt, *dst.BranchStmt:
		l.emit(labeled)
	default:
		// A goto must not jump over the declaration of a temporary.
		if declaration, ok := s.(*dst.AssignStmt); l.f.hasGoto && (!ok || declaration.Tok != token.DEFINE) {
			l.scoped(func() { l.simple(s) })
		} else {
			l.simple(s)
		}
	}
}

func (l *lowerer) declStmt(s *dst.DeclStmt) {
	group := s.Decl.(*dst.GenDecl)
	if group.Tok != token.VAR || !l.stops(s) {
		l.emit(s)
		return
	}
	for _, spec := range group.Specs {
		spec := spec.(*dst.ValueSpec)
		l.at = l.position(spec)
		targets := make([]types.Type, len(spec.Names))
		for i, name := range spec.Names {
			targets[i] = l.typeOf(name)
		}
		l.order(l.values(&spec.Values, targets), false)
		l.emit(&dst.DeclStmt{Decl: &dst.GenDecl{Tok: token.VAR, Specs: []dst.Spec{spec}}})
	}
}

// header moves a statement's init in front of it, if that or what follows it may stop.
func (l *lowerer) header(init *dst.Stmt, following ...dst.Node) {
	if *init != nil && (l.stops(*init) || slices.ContainsFunc(following, l.stops)) {
		l.simple(*init)
		*init = nil
	}
}

func (l *lowerer) ifStmt(s *dst.IfStmt) {
	l.header(&s.Init, s.Cond)
	s.Cond = l.expr(s.Cond, false)
	s.Body.List = l.list(s.Body.List)
	if s.Else != nil {
		list := l.collect(func() { l.stmt(s.Else) })
		s.Else = list[0] // an if or a block
	}
	l.emit(s)
}

// forStmt moves a condition or post statement that may stop into the body.
// The init stays, since each trip gets its own copy of what that declares.
func (l *lowerer) forStmt(s *dst.ForStmt, label string) {
	if l.counts(s) {
		if s.Init != nil {
			l.simple(s.Init)
		}
		l.counted(s, l.loopPlan(s))
		return
	}
	if l.stops(s.Init) {
		s.Init = l.hoistFrom(s.Init)
	}
	var front []dst.Stmt
	if l.stops(s.Post) {
		again := l.local("Again", types.Typ[types.Bool])
		l.emit(l.zeroed(again))
		front, s.Post = one(when(l.use(again), s.Post)), assign(l.use(again), l.boolean(true))
	}
	if s.Cond != nil && (front != nil || l.stops(s.Cond)) {
		front, s.Cond = append(front, when(not(s.Cond), leave())), nil
	}
	s.Body.List = l.list(append(front, s.Body.List...))
	l.emit(relabel(s, label))
}
