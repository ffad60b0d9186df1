package passes

import (
	"go/token"
	"go/types"
	"unicode/utf8"

	"github.com/dave/dst"

	"github.com/acc/acc/rewrite/analysis"
)

// rangeStmt turns a range in which a goroutine may stop into a three-clause
// loop, so that how far it has come is in variables.
//
//	for i, v := range list {
//
// becomes
//
//	all := list
//	for index := 0; index < len(all); index++ {
//		i, v := index, all[index]
func (l *lowerer) rangeStmt(s *dst.RangeStmt, label string) {
	t := l.typeOf(s.X)
	s.X = l.expr(s.X, false)
	if !l.counts(s) && !l.stops(s) {
		s.Body.List = l.list(s.Body.List)
		l.emit(relabel(s, label))
		return
	}
	loop := noted(l.unit, &dst.ForStmt{Body: s.Body}, note{at: l.position(s)})
	var front []dst.Stmt
	var values []dst.Expr
	switch core := analysis.Core(t).(type) {
	case *types.Map:
		values = l.rangeMap(s, loop, core)
	case *types.Chan:
		front, values = l.rangeChannel(s, core)
	case *types.Basic:
		if core.Info()&types.IsString != 0 {
			front, values = l.rangeString(s, loop)
		} else {
			values = []dst.Expr{l.use(l.countTo(loop, l.temporary(s.X, types.Default(t)), types.Default(t)))}
		}
	default:
		values = l.rangeElements(s, loop, core)
	}
	shared, bind := l.bindRange(s, values...)
	l.emit(shared...)
	loop.Body.List = append(append(front, bind...), loop.Body.List...)
	if l.counts(s) {
		l.emit(loop.Init)
		l.counted(loop, l.loopPlan(s))
		return
	}
	loop.Body.List = l.list(loop.Body.List)
	l.emit(relabel(loop, label))
}

// bindRange returns the statement that gives the range variables their values
// on each trip, and declarations of those that all trips share.
func (u *unit) bindRange(s *dst.RangeStmt, values ...dst.Expr) (shared, bind []dst.Stmt) {
	store := noted(u, &dst.AssignStmt{Tok: s.Tok}, note{at: u.position(s)})
	for i, target := range []dst.Expr{s.Key, s.Value} {
		if isBlank(target) {
			continue
		}
		if s.Tok == token.DEFINE && u.sharesLoopVariables() {
			v := u.about(target).variable
			shared, store.Tok = append(shared, u.zeroed(v)), token.ASSIGN
			target = noted(u, text(v.name), note{variable: v, stores: true})
		}
		store.Lhs, store.Rhs = append(store.Lhs, target), append(store.Rhs, values[i])
	}
	if len(store.Lhs) == 0 {
		return nil, nil
	}
	return shared, one(store)
}

// countTo makes loop count from zero, and returns its counter.
func (l *lowerer) countTo(loop *dst.ForStmt, limit dst.Expr, t types.Type) *variable {
	index, zero := l.local("Index", t), number(0)
	if t != types.Typ[types.Int] {
		zero = call(l.typeName(t), zero)
	}
	loop.Init = define(l.declaration(index), zero)
	loop.Cond = binary(l.use(index), token.LSS, limit)
	loop.Post = &dst.IncDecStmt{X: l.use(index), Tok: token.INC}
	return index
}

func (l *lowerer) rangeElements(s *dst.RangeStmt, loop *dst.ForStmt, core types.Type) []dst.Expr {
	if pointer, ok := core.(*types.Pointer); ok {
		core = analysis.Core(pointer.Elem())
	}
	array, isArray := core.(*types.Array)
	if isArray && isBlank(s.Value) {
		// Go does not evaluate the operand of such a loop, but for its calls. This one does the same.
		l.emit(&dst.RangeStmt{X: s.X, Body: block(leave())})
		return []dst.Expr{l.use(l.countTo(loop, number(int(array.Len())), types.Typ[types.Int]))}
	}
	all := l.about(l.temporary(s.X, nil)).variable
	all.boxed = l.large(all.typ)
	var limit dst.Expr
	if isArray {
		limit = number(int(array.Len()))
	} else {
		limit = l.length(l.use(all))
	}
	index := l.countTo(loop, limit, types.Typ[types.Int])
	return []dst.Expr{l.use(index), &dst.IndexExpr{X: l.use(all), Index: l.use(index)}}
}

func (l *lowerer) rangeString(s *dst.RangeStmt, loop *dst.ForStmt) ([]dst.Stmt, []dst.Expr) {
	if t := l.typeOf(s.X); types.Default(t) != types.Typ[types.String] {
		s.X = l.convert(types.String, s.X)
	}
	all := l.about(l.temporary(s.X, types.Typ[types.String])).variable
	next, r := l.local("Next", types.Typ[types.Int]), l.local("Rune", types.Universe.Lookup("rune").Type())
	l.emit(l.zeroed(next))
	index := l.countTo(loop, l.length(l.use(all)), types.Typ[types.Int])
	loop.Post = assign(l.use(index), l.use(next))
	decode := &dst.AssignStmt{
		Lhs: l.uses([]*variable{r, next}), Tok: token.ASSIGN,
		Rhs: []dst.Expr{call(l.runtime("DecodeRune"), l.use(all), l.use(index))},
	}
	return []dst.Stmt{
		define(l.declaration(r), l.convert(types.Rune, &dst.IndexExpr{X: l.use(all), Index: l.use(index)})),
		assign(l.use(next), binary(l.use(index), token.ADD, number(1))),
		when(binary(l.use(r), token.GEQ, number(utf8.RuneSelf)), decode),
	}, l.uses([]*variable{index, r})
}

// rangeMap uses the runtime's own iterator, which the heap codec knows how to save.
func (l *lowerer) rangeMap(s *dst.RangeStmt, loop *dst.ForStmt, t *types.Map) []dst.Expr {
	it := l.local("Entry", l.runtimeType("MapIter"))
	it.boxed = true
	l.emit(define(l.declaration(it), call(l.runtime("MapStart"), s.X)))
	loop.Cond = call(l.runtime("MapMore"), unary(token.AND, l.use(it)))
	loop.Post = do(call(l.runtime("MapNext"), unary(token.AND, l.use(it))))
	read := func(target dst.Expr, name string, t types.Type) dst.Expr {
		if isBlank(target) {
			return nil
		}
		return &dst.StarExpr{X: call(paren(l.typeName(types.NewPointer(t))), field(l.use(it), name))}
	}
	return []dst.Expr{read(s.Key, "Key", t.Key()), read(s.Value, "Elem", t.Elem())}
}

func (l *lowerer) rangeChannel(s *dst.RangeStmt, t *types.Chan) ([]dst.Stmt, []dst.Expr) {
	channel := l.temporary(s.X, nil)
	value, ok := l.local("Received", t.Elem()), l.local("OK", types.Typ[types.Bool])
	results := types.NewTuple(types.NewParam(token.NoPos, nil, "", value.typ), types.NewParam(token.NoPos, nil, "", ok.typ))
	receive := &dst.AssignStmt{
		Lhs: []dst.Expr{l.declaration(value), l.declaration(ok)}, Tok: token.DEFINE,
		Rhs: []dst.Expr{noted(l.unit, unary(token.ARROW, channel), note{stop: analysis.Retried, typ: results})},
	}
	if isBlank(s.Key) {
		receive.Lhs[0] = text("_")
	}
	return []dst.Stmt{receive, when(unary(token.NOT, l.use(ok)), leave())}, []dst.Expr{l.use(value)}
}
