package passes

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"github.com/dave/dst"

	"github.com/acc/acc/rewrite/analysis"
)

// Each call that may stop gets a statement of its own, so that a resumed
// function can carry on after it without repeating earlier effects.
//
//	return price(a) + price(b)
//
// becomes
//
//	t1 := price(a)
//	t2 := price(b)
//	return t1 + t2
//
// A call that the original skips must still be skipped:
//
//	ok := ready && check(x)
//
// becomes
//
//	t1 := ready
//	if t1 {
//		t1 = check(x)
//	}
//	ok := t1
//
// The language leaves open when a variable is read in a statement that also
// makes calls, but programs rely on what the standard compiler does. It does
// calls and a few other operations in order, and reads the variables last. So
// those operations are hoisted too when a stop follows them, and nothing else is:
//
//	return v, len(s), decode(&v)
//
// becomes
//
//	t1 := len(s)
//	t2 := decode(&v)
//	return v, t1, t2

// An operand is a place in the tree that holds an expression.
type operand struct {
	at        *dst.Expr
	target    types.Type  // that the value is assigned to, if it is
	spread    *[]dst.Expr // the list of which it is the only member, if it has several values
	treatment treatment
}

// values returns a list of expressions, which are assigned to the targets, as operands.
func (l *lowerer) values(list *[]dst.Expr, targets []types.Type) (operands []operand) {
	for i := range *list {
		o := operand{at: &(*list)[i]}
		if _, several := l.typeOf(*o.at).(*types.Tuple); several {
			o.spread = list
		} else if len(targets) > 0 {
			o.target = targets[min(i, len(targets)-1)]
		}
		operands = append(operands, o)
	}
	return operands
}

// order lowers operands that are evaluated together. later says that a stop follows them in the statement.
func (l *lowerer) order(operands []operand, later bool) {
	last := len(operands)
	for !later && last > 0 && !l.stops(*operands[last-1].at) {
		last--
	}
	for i, o := range operands[:last] {
		follows := later || i < last-1
		if o.spread != nil {
			l.several(o, follows)
			continue
		}
		*o.at = l.expr(*o.at, follows)
		switch {
		case !follows || *o.at == nil:
		case o.treatment == copied:
			*o.at = l.copyUnlessNamed(*o.at)
		case o.treatment == addressed && l.value(*o.at).Value == nil, l.isCopiedForInterface(*o.at, o.target):
			*o.at = l.stabilize(*o.at)
		}
	}
}

func (l *lowerer) several(o operand, later bool) {
	e := unparen(*o.at)
	if l.about(e).stop == 0 && !later {
		l.order(l.operandsOf(e), false)
		return
	}
	*o.spread = l.uses(l.hoist(e))
}

// hoist evaluates an operation into temporaries.
func (l *lowerer) hoist(e dst.Expr) (results []*variable) {
	stops := l.about(e).stop != 0
	if stops {
		l.prepare(e)
	} else {
		l.order(l.operandsOf(e), false)
	}
	s := noted(l.unit, &dst.AssignStmt{Tok: token.DEFINE, Rhs: []dst.Expr{e}}, note{at: l.position(e)})
	_, isCall := e.(*dst.CallExpr)
	for i, t := range typesOf(l.resultsOf(e)) {
		commaOK := i == 1 && !isCall
		if commaOK {
			t = types.Typ[types.Bool]
		}
		results = append(results, l.local("T", t))
		s.Lhs = append(s.Lhs, l.declaration(results[i]))
	}
	if stops {
		l.operation(s, e, results)
	} else {
		l.emit(s)
	}
	// The second value of "v, ok = <-c" has whichever boolean type ok has.
	if declared := l.resultsOf(e); len(results) == 2 && !isCall && isNamed(declared.At(1).Type()) {
		results[1] = l.about(l.temporary(call(l.typeName(declared.At(1).Type()), l.use(results[1])), declared.At(1).Type())).variable
	}
	return results
}

func isNamed(t types.Type) bool {
	_, basic := types.Unalias(t).(*types.Basic)
	return !basic && !types.IsInterface(t)
}

// expr emits what must be hoisted from e, and returns what takes its place.
func (l *lowerer) expr(e dst.Expr, later bool) dst.Expr {
	if value := l.value(e); e == nil || value.Value != nil || value.IsType() || !later && !l.stops(e) {
		return e
	}
	if logical, ok := e.(*dst.BinaryExpr); ok && (logical.Op == token.LAND || logical.Op == token.LOR) {
		return l.logical(logical, later)
	}
	if literal, ok := e.(*dst.CompositeLit); ok {
		if _, isMap := analysis.Core(l.typeOf(e)).(*types.Map); isMap {
			return l.mapLiteral(literal, later)
		}
	}
	if inner := l.addressCall(e); inner != nil && l.about(inner).stop != 0 {
		return l.hoistPointer(e, inner)
	}
	if l.about(e).stop != 0 || later && l.isOrdered(e) {
		return l.use(l.hoist(e)[0])
	}
	l.order(l.operandsOf(e), later)
	return e
}

// hoistPointer keeps unsafe.Pointer(f()) whole, so that no variable holds the address as an integer.
func (l *lowerer) hoistPointer(conversion dst.Expr, inner *dst.CallExpr) dst.Expr {
	l.prepare(inner)
	v := l.local("T", l.typeOf(conversion))
	l.annotate(inner).typ = v.typ // both are returned in the same way
	l.operation(noted(l.unit, define(l.declaration(v), conversion), note{at: l.position(inner)}), inner, []*variable{v})
	return l.use(v)
}

func (l *lowerer) logical(e *dst.BinaryExpr, later bool) dst.Expr {
	e.X = l.expr(e.X, false)
	if !l.stops(e.Y) {
		if later {
			return l.temporary(e, nil)
		}
		return e
	}
	result := l.temporary(e.X, types.Default(l.typeOf(e)))
	v := l.about(result).variable
	condition := dst.Expr(l.use(v))
	if e.Op == token.LOR {
		condition = unary(token.NOT, condition)
	}
	right := noted(l.unit, assign(l.use(v), e.Y), note{at: l.position(e.Y)})
	l.emit(when(condition, l.collect(func() { l.simple(right) })...))
	return result
}

// mapLiteral follows the compiler, which stores the entries one by one.
func (l *lowerer) mapLiteral(e *dst.CompositeLit, later bool) dst.Expr {
	t := analysis.Core(l.typeOf(e)).(*types.Map)
	for i, element := range e.Elts {
		entry := element.(*dst.KeyValueExpr)
		l.order([]operand{{at: &entry.Key, target: t.Key()}, {at: &entry.Value, target: t.Elem()}}, false)
		if !slices.ContainsFunc(e.Elts[i+1:], func(e dst.Expr) bool { return l.stops(e) }) {
			break
		}
		if l.hasEffects(entry.Value) && !l.hasEffects(entry.Key) {
			entry.Value = l.settle(entry.Value, t.Elem())
		}
		entry.Key, entry.Value = l.copyOf(entry.Key, t.Key()), l.copyOf(entry.Value, t.Elem())
	}
	if later {
		return l.temporary(e, nil)
	}
	return e
}

// operandsOf returns the operands of e in the order of their evaluation.
func (l *lowerer) operandsOf(e dst.Expr) []operand {
	switch e := e.(type) {
	case *dst.ParenExpr:
		return []operand{{at: &e.X}}
	case *dst.SelectorExpr:
		return []operand{{at: &e.X}}
	case *dst.StarExpr:
		return []operand{{at: &e.X}}
	case *dst.UnaryExpr:
		if e.Op == token.AND {
			return l.operandsOf(unparen(e.X)) // it must stay addressable
		}
		return []operand{{at: &e.X}}
	case *dst.TypeAssertExpr:
		return []operand{{at: &e.X}}
	case *dst.BinaryExpr:
		if t := l.typeOf(e.X); isComparedInMemory(t) {
			return []operand{{at: &e.X, treatment: addressed}, {at: &e.Y, treatment: addressed}}
		}
		return []operand{{at: &e.X}, {at: &e.Y}}
	case *dst.IndexExpr:
		if t, ok := analysis.Core(l.typeOf(e.X)).(*types.Map); ok {
			return []operand{{at: &e.X}, {at: &e.Index, target: t.Key(), treatment: l.keyTreatment(t)}}
		}
		return []operand{{at: &e.X}, {at: &e.Index}}
	case *dst.SliceExpr:
		return []operand{{at: &e.X}, {at: &e.Low, treatment: copied}, {at: &e.High, treatment: copied}, {at: &e.Max}}
	case *dst.CallExpr:
		return append([]operand{{at: &e.Fun}}, l.values(&e.Args, l.parameterTypes(e))...)
	case *dst.CompositeLit:
		return l.elementsOf(e)
	}
	return nil
}

func (l *lowerer) parameterTypes(e *dst.CallExpr) []types.Type {
	if l.value(e.Fun).IsType() {
		return []types.Type{l.typeOf(e.Fun)}
	}
	signature, ok := analysis.Core(l.typeOf(e.Fun)).(*types.Signature)
	if !ok {
		return nil
	}
	list := typesOf(signature.Params())
	if slice, ok := analysis.Core(append(list, nil)[max(len(list)-1, 0)]).(*types.Slice); ok && signature.Variadic() && !e.Ellipsis {
		list[len(list)-1] = slice.Elem()
	}
	return list
}

func (l *lowerer) elementsOf(e *dst.CompositeLit) (operands []operand) {
	t := analysis.Core(l.typeOf(e))
	if pointer, ok := t.(*types.Pointer); ok {
		t = analysis.Core(pointer.Elem())
	}
	for i := range e.Elts {
		o := operand{at: &e.Elts[i]}
		entry, keyed := e.Elts[i].(*dst.KeyValueExpr)
		if keyed {
			o.at = &entry.Value
		}
		switch t := t.(type) {
		case *types.Struct:
			if o.target = t.Field(i).Type(); keyed {
				o.target = l.typeOf(entry.Key)
			}
		case *types.Map:
			operands, o.target = append(operands, operand{at: &entry.Key, target: t.Key()}), t.Elem()
		case interface{ Elem() types.Type }:
			o.target = t.Elem()
		}
		operands = append(operands, o)
	}
	return operands
}

// temporary evaluates e now, as a value of type t, or of its own type if t is nil.
func (l *lowerer) temporary(e dst.Expr, t types.Type) *dst.Ident {
	own := l.typeOf(e)
	if t == nil {
		t = types.Default(own)
	}
	if literal, ok := e.(*dst.CompositeLit); ok && literal.Type == nil {
		if pointer, ok := own.Underlying().(*types.Pointer); ok {
			literal.Type, e = l.typeName(pointer.Elem()), unary(token.AND, literal)
		} else {
			literal.Type = l.typeName(own)
		}
	}
	v := l.local("T", t)
	var s dst.Stmt
	if own != nil && types.Identical(own, t) && !l.takesTypeFromContext(e) {
		s = define(l.declaration(v), e)
	} else {
		s = declare(l.declaration(v), l.typeName(t), e)
	}
	l.emit(noted(l.unit, s, note{at: l.position(e)}))
	return l.use(v)
}

func (l *lowerer) takesTypeFromContext(e dst.Expr) bool {
	switch e := unparen(e).(type) {
	case *dst.BinaryExpr, *dst.UnaryExpr:
		_, basic := analysis.Core(l.typeOf(e)).(*types.Basic)
		return basic && l.typeOf(e) != types.Typ[types.Bool]
	}
	_, isFunc := analysis.Core(l.typeOf(e)).(*types.Signature) // it may be generic
	return l.value(e).Value != nil || isFunc && l.about(e).variable == nil
}

// copyOf returns an expression that keeps the value which e has now.
func (l *lowerer) copyOf(e dst.Expr, t types.Type) dst.Expr {
	if value := l.value(e); value.Value != nil || value.IsNil() {
		return e
	}
	return l.temporary(e, t)
}

// settle is copyOf, but leaves alone a variable that no other code can change.
func (l *lowerer) settle(e dst.Expr, t types.Type) dst.Expr {
	if v := l.about(e).variable; v != nil && !v.boxed {
		return e
	}
	return l.copyOf(e, t)
}

func (l *lowerer) hasEffects(e dst.Expr) bool {
	return contains(e, func(n dst.Node) bool {
		call, ok := n.(*dst.CallExpr)
		return ok && !l.value(call.Fun).IsType()
	})
}

func (l *lowerer) builtinName(e *dst.CallExpr) string {
	if origin, ok := l.about(e).origin.(*ast.CallExpr); ok {
		return analysis.BuiltinName(l.Info, origin)
	}
	return ""
}
