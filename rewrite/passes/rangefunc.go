package passes

import (
	"go/token"
	"go/types"

	"github.com/dave/dst"

	"github.com/acc/acc/rewrite/analysis"
)

// lowerRangeFuncs spells out each range over a function, as the compiler
// would, so that the loop's state is in variables that can be saved.
//
//	for v := range seq {
//		if v < 0 {
//			return v
//		}
//	}
//
// becomes
//
//	state, exit := Ready, 0
//	seq(func(p int) bool {
//		if state != Ready { /* panic: the iterator broke the rules */ }
//		state = Panic
//		v := p
//		if v < 0 {
//			result = v
//			state, exit = Done, 1
//			return false
//		}
//		state = Ready
//		return true
//	})
//	if state == Panic { /* panic: the iterator swallowed one */ }
//	state = Exhausted
//	if exit == 1 {
//		return
//	}
//
// A branch out of the body is an exit like that return. Inner loops go first,
// so what follows them is in turn an exit of the loop around them.
func (u *unit) lowerRangeFuncs(f *function) {
	expand(f.body, func(s dst.Stmt) []dst.Stmt {
		inner, label := unlabel(s)
		if loop, ok := inner.(*dst.RangeStmt); ok && u.loopPlan(loop).Kind == analysis.Yielded {
			y := &yieldLoop{unit: u, outer: f, loop: loop, label: label}
			return one(y.lower())
		}
		return one(s)
	})
}

type yieldLoop struct {
	*unit
	outer       *function
	loop        *dst.RangeStmt
	label       string
	state, exit *variable
	before      []dst.Stmt
	after       []dst.Stmt
}

func (y *yieldLoop) lower() dst.Stmt {
	at := y.position(y.loop)
	y.state, y.exit = y.newVariable("State", types.Typ[types.Int]), y.newVariable("Exit", types.Typ[types.Int])
	y.state.boxed, y.exit.boxed = true, true
	y.before = one(define(y.declaration(y.state), y.runtime("RangeReady")))
	y.redirectBranches()
	defers := y.redirectDefers()

	yield := analysis.Core(analysis.Core(y.typeOf(y.loop.X)).(*types.Signature).Params().At(0).Type()).(*types.Signature)
	body := &function{plan: y.outer.plan, at: at, end: at, signature: yield, saves: true, defers: defers, hasGoto: y.outer.hasGoto}
	body.typ = &dst.FuncType{Params: &dst.FieldList{}, Results: &dst.FieldList{List: []*dst.Field{{Type: y.typeName(yield.Results().At(0).Type())}}}}
	for i := range yield.Params().Len() {
		v := y.newVariable("Yielded", yield.Params().At(i).Type())
		name := y.names.Name(v.typ)
		if yield.Variadic() && i == yield.Params().Len()-1 {
			name = "..." + name[len("[]"):]
		}
		body.inputs = append(body.inputs, v)
		body.typ.Params.List = append(body.typ.Params.List, &dst.Field{Names: []*dst.Ident{y.declaration(v)}, Type: text(name)})
	}
	if defers {
		y.nameResults(body)
	}
	shared, bind := y.bindRange(y.loop, y.uses(body.inputs)...)
	body.body = block(y.misused(binary(y.use(y.state), token.NEQ, y.runtime("RangeReady")), y.use(y.state)), y.setState("Panic"))
	body.body.List = append(append(append(body.body.List, bind...), y.loop.Body), y.finishTrip(true)...)
	literal := noted(y.unit, &dst.FuncLit{Type: body.typ, Body: body.body}, note{function: body, typ: yield, at: at})
	body.node = literal

	iterate := noted(y.unit, call(y.loop.X, literal), note{stop: analysis.InCallee, typ: types.NewTuple(), at: at})
	list := append(append(y.before, shared...), do(iterate),
		y.misused(binary(y.use(y.state), token.EQL, y.runtime("RangePanic")), y.runtime("RangeMissingPanic")), y.setState("Exhausted"))
	return noted(y.unit, block(append(list, y.after...)...), note{at: at})
}

func (y *yieldLoop) misused(condition, state dst.Expr) dst.Stmt {
	return when(condition, do(call(y.runtime("RangeMisused"), state)))
}

func (y *yieldLoop) setState(state string) dst.Stmt {
	return assign(y.use(y.state), y.runtime("Range"+state))
}

func (y *yieldLoop) finishTrip(more bool) []dst.Stmt {
	state := map[bool]string{true: "Ready", false: "Done"}[more]
	return []dst.Stmt{y.setState(state), &dst.ReturnStmt{Results: []dst.Expr{y.boolean(more)}}}
}

// exitBy leaves the loop, and has s run after it.
func (y *yieldLoop) exitBy(s dst.Stmt) []dst.Stmt {
	if len(y.after) == 0 {
		y.before = append(y.before, y.zeroed(y.exit))
	}
	code := len(y.after) + 1
	y.after = append(y.after, when(binary(y.use(y.exit), token.EQL, number(code)), s))
	return append(one(assign(y.use(y.exit), number(code))), y.finishTrip(false)...)
}

func (y *yieldLoop) redirectBranches() {
	outward := map[dst.Stmt]bool{}
	outwardBranches(y.loop.Body, func(s *dst.BranchStmt) { outward[s] = true })
	expand(y.loop.Body, func(s dst.Stmt) []dst.Stmt {
		switch s := s.(type) {
		case *dst.ReturnStmt:
			var list []dst.Stmt
			if len(s.Results) > 0 {
				store := &dst.AssignStmt{Lhs: y.uses(y.outer.results), Tok: token.ASSIGN, Rhs: s.Results}
				list = one(noted(y.unit, store, note{at: y.position(s)}))
			}
			return append(list, y.exitBy(noted(y.unit, &dst.ReturnStmt{}, note{at: y.position(s)}))...)
		case *dst.BranchStmt:
			if own := s.Tok != token.GOTO && (s.Label == nil || s.Label.Name == y.label); outward[s] && own {
				return y.finishTrip(s.Tok == token.CONTINUE)
			} else if outward[s] {
				return y.exitBy(s)
			}
		}
		return one(s)
	})
}

// redirectDefers has the body's deferred calls collected in a list, which the
// outer function runs as its own. It reports whether there are any.
func (y *yieldLoop) redirectDefers() bool {
	var list *variable
	inspect(y.loop.Body, func(n dst.Node) bool {
		if s, ok := n.(*dst.DeferStmt); ok {
			if list == nil {
				list = y.newVariable("Deferred", types.NewPointer(y.runtimeType("DeferList")))
			}
			y.annotate(s).movesOut = list
		}
		return true
	})
	if list != nil {
		// acc.RunDefers needs a defer record, which a statement in a loop always gets.
		y.before = append(y.before, define(y.declaration(list), y.allocate(y.runtimeType("DeferList"))),
			&dst.ForStmt{Body: block(&dst.DeferStmt{Call: call(y.runtime("RunDefers"), y.use(list))}, leave())})
	}
	return list != nil
}

// runtimeType stands for a type that acc adds to package runtime.
func (u *unit) runtimeType(name string) types.Type {
	object := types.NewTypeName(token.NoPos, u.Types, "Acc"+name, nil)
	u.renamed[object] = u.runtime(name).Name
	return types.NewNamed(object, types.NewStruct(nil, nil), nil)
}
