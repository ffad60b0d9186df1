package passes

import (
	"go/token"
	"go/types"

	"github.com/dave/dst"

	"github.com/acc/acc/rewrite/analysis"
)

// simple lowers a statement that has no statements in it.
func (l *lowerer) simple(s dst.Stmt) {
	if a, ok := s.(*dst.AssignStmt); ok && l.takesResultsDirectly(a) {
		operation := unparen(a.Rhs[0])
		l.prepare(operation)
		var results []*variable
		for _, target := range a.Lhs {
			results = append(results, l.about(target).variable)
		}
		l.operation(a, operation, results)
		return
	}
	if l.stops(s) {
		s = l.hoistFrom(s)
	}
	if list := l.about(s).movesOut; list != nil {
		// In a loop, the deferred call is made in the heap, so it can outlive this function.
		l.emit(&dst.ForStmt{Body: block(s, leave())})
		s = do(call(l.runtime("MoveDefer"), l.use(list)))
	}
	l.emit(s)
}

// takesResultsDirectly reports whether "x, y := f()" can stay as it is. Reading
// a frame runs the assignment on made-up results, in a copy of the frame, so
// the targets must be nowhere else than in the frame.
func (l *lowerer) takesResultsDirectly(s *dst.AssignStmt) bool {
	operation := unparen(s.Rhs[0])
	if !l.f.saves || len(s.Rhs) != 1 || l.about(operation).stop == 0 || s.Tok != token.DEFINE && s.Tok != token.ASSIGN {
		return false
	}
	results := l.resultsOf(operation)
	for i, target := range s.Lhs {
		v := l.about(target).variable
		if !isBlank(target) && (v == nil || v.boxed || v.captured || !types.Identical(v.typ, results.At(i).Type())) {
			return false
		}
	}
	return true
}

// hoistFrom emits the part of s that may stop, and returns the rest, if any.
func (l *lowerer) hoistFrom(s dst.Stmt) dst.Stmt {
	switch s := s.(type) {
	case *dst.ExprStmt:
		if operation := unparen(s.X); l.about(operation).stop != 0 {
			l.prepare(operation)
			l.operation(s, operation, nil)
			return nil
		}
		s.X = l.expr(s.X, false)
	case *dst.SendStmt:
		l.send(s)
		l.operation(s, nil, nil)
		return nil
	case *dst.IncDecStmt:
		l.order(l.operandsOf(unparen(s.X)), false)
	case *dst.AssignStmt:
		var operands []operand
		targets := make([]types.Type, len(s.Lhs))
		for i, target := range s.Lhs {
			operands = append(operands, l.operandsOf(unparen(target))...)
			targets[i] = l.typeOf(target)
		}
		l.order(append(operands, l.values(&s.Rhs, targets)...), false)
	case *dst.ReturnStmt:
		l.order(l.values(&s.Results, typesOf(l.f.signature.Results())), false)
	case *dst.GoStmt:
		l.order(l.operandsOf(s.Call), false)
	case *dst.DeferStmt:
		l.order(l.operandsOf(s.Call), false)
	}
	return s
}

// prepare hoists the operands of a call or receive that may stop. Those of an
// operation that a restore tries again must give the same values again.
func (l *lowerer) prepare(operation dst.Expr) {
	if receive, ok := operation.(*dst.UnaryExpr); ok {
		receive.X = l.settle(l.expr(receive.X, false), nil)
		return
	}
	l.order(l.operandsOf(operation), l.about(operation).stop == analysis.Retried)
}

func (l *lowerer) send(s *dst.SendStmt) {
	element := analysis.Core(l.typeOf(s.Chan)).(*types.Chan).Elem()
	l.order([]operand{{at: &s.Chan}, {at: &s.Value, target: element}}, false)
	if l.hasEffects(s.Value) {
		// The compiler reads the channel variable only afterwards.
		s.Value = l.settle(s.Value, element)
	}
	s.Chan, s.Value = l.settle(s.Chan, nil), l.settle(s.Value, element)
}

// operation emits a statement at which a goroutine may stop, and its save point.
func (l *lowerer) operation(s dst.Stmt, e dst.Expr, results []*variable) {
	p := &savePoint{stop: analysis.Retried, results: results}
	if call, ok := e.(*dst.CallExpr); ok {
		p.isCall, p.stop, p.returns, p.at = true, l.about(call).stop, l.resultsOf(call), l.anchorOf(call)
	}
	l.annotate(s).savePoint = p
	l.emit(s, l.placeholder(p))
}

func (l *lowerer) resultsOf(e dst.Expr) *types.Tuple {
	t := l.typeOf(e)
	if tuple, ok := t.(*types.Tuple); ok {
		return tuple
	}
	return types.NewTuple(types.NewParam(token.NoPos, nil, "", t))
}

func typesOf(tuple *types.Tuple) (list []types.Type) {
	for v := range tuple.Variables() {
		list = append(list, v.Type())
	}
	return list
}
