package passes

import (
	"go/token"
	"go/types"
	"slices"

	"github.com/dave/dst"

	"github.com/acc/acc/rewrite/analysis"
)

func (l *lowerer) clauses(body *dst.BlockStmt) {
	for _, clause := range body.List {
		list := listOf(clause)
		*list = l.list(*list)
	}
}

func (l *lowerer) switchStmt(s *dst.SwitchStmt, label string) {
	var tests []dst.Node
	for _, clause := range s.Body.List {
		for _, test := range clause.(*dst.CaseClause).List {
			tests = append(tests, test)
		}
	}
	l.header(&s.Init, append(tests, s.Tag)...)
	s.Tag = l.expr(s.Tag, false)
	if slices.ContainsFunc(tests, l.stops) {
		l.chooseClause(s)
	}
	l.clauses(s.Body)
	l.emit(relabel(s, label))
}

// chooseClause makes the tests of a switch beforehand, for when one may stop.
//
//	switch x {
//	case f(), 3:
//
// becomes
//
//	tag, chosen := x, 0
//	if chosen == 0 { if tag == f() { chosen = 1 } }
//	if chosen == 0 { if tag == 3 { chosen = 1 } }
//	switch chosen {
//	case 1:
func (l *lowerer) chooseClause(s *dst.SwitchStmt) {
	var tag *variable
	if s.Tag != nil {
		tag = l.about(l.temporary(s.Tag, nil)).variable
	}
	chosen := l.local("Chosen", types.Typ[types.Int])
	l.emit(l.zeroed(chosen))
	for i, clause := range s.Body.List {
		clause := clause.(*dst.CaseClause)
		for _, test := range clause.List {
			subject := l.boolean(true)
			if tag != nil {
				subject = l.use(tag)
			}
			match := when(binary(subject, token.EQL, paren(test)), assign(l.use(chosen), number(i+1)))
			l.stmt(when(binary(l.use(chosen), token.EQL, number(0)), noted(l.unit, match, note{at: l.position(test)})))
		}
		if clause.List != nil {
			clause.List = []dst.Expr{number(i + 1)}
		}
	}
	s.Tag = l.use(chosen)
}

// subjectOf returns the "x.(type)" of a type switch.
func subjectOf(s *dst.TypeSwitchStmt) *dst.TypeAssertExpr {
	if guard, ok := s.Assign.(*dst.AssignStmt); ok {
		return unparen(guard.Rhs[0]).(*dst.TypeAssertExpr)
	}
	return unparen(s.Assign.(*dst.ExprStmt).X).(*dst.TypeAssertExpr)
}

func (l *lowerer) typeSwitch(s *dst.TypeSwitchStmt, label string) {
	subject := subjectOf(s)
	l.header(&s.Init, subject.X)
	subject.X = l.expr(subject.X, false)
	l.clauses(s.Body)
	l.emit(relabel(s, label))
}

// selectStmt parts the choice, which a restore makes again, from what follows it.
//
//	select {
//	case x := <-in():
//		use(x)
//	case out <- y:
//	}
//
// becomes
//
//	c := in()
//	select {
//	case value = <-c:
//		chosen = 0
//	case out <- y:
//		chosen = 1
//	}
//	switch chosen {
//	case 0:
//		x := value
//		use(x)
//	case 1:
//	}
func (l *lowerer) selectStmt(s *dst.SelectStmt, label string) {
	if !l.f.saves {
		l.clauses(s.Body)
		l.emit(relabel(s, label))
		return
	}
	if len(s.Body.List) == 0 {
		l.operation(do(call(l.runtime("Block"))), nil, nil)
		l.emit(l.unreachable())
		return
	}
	chosen := l.local("Chosen", types.Typ[types.Int])
	results, blocks := []*variable{chosen}, true
	dispatch := &dst.SwitchStmt{Tag: l.use(chosen), Body: block()}
	for i, clause := range s.Body.List {
		clause := clause.(*dst.CommClause)
		received, bind := l.communication(clause)
		results, blocks = append(results, received...), blocks && clause.Comm != nil
		dispatch.Body.List = append(dispatch.Body.List, clauseFor(i, append(bind, clause.Body...)...))
		clause.Body = one(assign(l.use(chosen), number(i)))
	}
	// With a default, the switch ends a function if the select did.
	dispatch.Body.List[len(s.Body.List)-1].(*dst.CaseClause).List = nil
	for _, v := range results {
		l.emit(l.zeroed(v))
	}
	if blocks {
		l.operation(s, nil, results)
	} else {
		l.emit(s)
	}
	l.clauses(dispatch.Body)
	l.emit(relabel(dispatch, label))
}

// communication evaluates the operands of a clause. It returns the temporaries
// that the clause now receives into, and the assignment from those.
func (l *lowerer) communication(clause *dst.CommClause) (received []*variable, bind []dst.Stmt) {
	channel := func(e dst.Expr) types.Type {
		receive := unparen(e).(*dst.UnaryExpr)
		t := analysis.Core(l.typeOf(receive.X)).(*types.Chan).Elem()
		l.prepare(receive)
		return t
	}
	switch s := clause.Comm.(type) {
	case *dst.SendStmt:
		element := analysis.Core(l.typeOf(s.Chan)).(*types.Chan).Elem()
		s.Chan = l.settle(l.expr(s.Chan, false), nil)
		s.Value = l.settle(l.expr(s.Value, false), element)
	case *dst.ExprStmt:
		channel(s.X)
	case *dst.AssignStmt:
		received = append(received, l.local("Received", channel(s.Rhs[0])))
		if len(s.Lhs) == 2 {
			t := l.typeOf(s.Lhs[1])
			if t == nil || !isNamed(t) {
				t = types.Typ[types.Bool]
			}
			received = append(received, l.local("OK", t))
		}
		bind = one(noted(l.unit, &dst.AssignStmt{Lhs: s.Lhs, Tok: s.Tok, Rhs: l.uses(received)}, note{at: l.position(s)}))
		s.Lhs, s.Tok = l.uses(received), token.ASSIGN
	}
	return received, bind
}
