package passes

import (
	"go/ast"
	"go/token"
	"go/types"

	"github.com/dave/dst"
	"github.com/dave/dst/dstutil"

	"github.com/acc/acc/rewrite/analysis"
)

// Work that depends on a size is charged by a function that returns its argument:
//
//	n := copy(dst, src)
//	buf = append(buf, name...)
//
// becomes
//
//	n := acc.Count(copy(dst, src), 8)
//	buf = append(buf, acc.Text(name)...)

// A sizeCharge is such a function, with the size of an element if it takes one.
type sizeCharge struct {
	function string
	size     int64
}

func (f *file) sizeChargeFor(t types.Type) sizeCharge {
	if t == nil {
		return sizeCharge{}
	}
	switch slice, isSlice := t.Underlying().(*types.Slice); {
	case types.Identical(t, types.Typ[types.String]):
		return sizeCharge{function: "Text"}
	case types.Identical(t, byteSlice):
		return sizeCharge{function: "Bytes"}
	case analysis.IsString(t):
		return sizeCharge{function: "String"}
	case isSlice:
		return sizeCharge{"Slice", max(f.SizeOf(slice.Elem()), 1)}
	case analysis.IsSlice(t):
		return sizeCharge{"Slice", max(f.SizeOf(analysis.Core(t).(*types.Slice).Elem()), 1)}
	}
	return sizeCharge{}
}

var byteSlice = types.NewSlice(types.Typ[types.Byte])

// A sizeFinder finds the expressions to wrap.
type sizeFinder struct {
	*file
	found map[ast.Expr]sizeCharge
}

func (f *file) findSizeCharges(root ast.Node) map[ast.Expr]sizeCharge {
	if plan := f.Functions[root]; plan.Verbatim || !f.Metered() {
		return nil
	}
	finder := &sizeFinder{file: f, found: map[ast.Expr]sizeCharge{}}
	ast.PreorderStack(root, nil, func(n ast.Node, stack []ast.Node) bool {
		switch n := n.(type) {
		case *ast.RangeStmt:
			if loop := f.Loops[n]; loop != nil && loop.Kind == analysis.Clearing {
				finder.found[nil] = sizeCharge{}
			}
		case *ast.AssignStmt:
			if n.Tok == token.ADD_ASSIGN && analysis.IsString(f.Info.TypeOf(n.Lhs[0])) {
				finder.operand(n.Rhs[0])
			}
		case *ast.BinaryExpr:
			if _, chained := stack[len(stack)-1].(*ast.BinaryExpr); !chained && n.Op == token.ADD && !finder.callFollows(n, stack) {
				finder.operand(n)
			}
		case *ast.CallExpr:
			finder.call(n, stack)
		}
		e, isExpr := n.(ast.Expr)
		return !isExpr || f.Info.Types[e].Value == nil
	})
	return finder.found
}

func (f *sizeFinder) operand(e ast.Expr) {
	if _, literal := ast.Unparen(e).(*ast.CompositeLit); literal || f.Info.Types[e].Value != nil {
		return
	}
	if charge := f.sizeChargeFor(f.Info.TypeOf(e)); charge.function != "" {
		f.found[e] = charge
	}
}

func (f *sizeFinder) call(e *ast.CallExpr, stack []ast.Node) {
	switch stack[len(stack)-1].(type) {
	case *ast.DeferStmt, *ast.GoStmt:
		return
	}
	if len(e.Args) == 0 {
		return
	}
	first, last := e.Args[0], e.Args[len(e.Args)-1]
	elementOf := func(t types.Type) int64 {
		if slice, ok := analysis.Core(t).(*types.Slice); ok {
			return f.SizeOf(slice.Elem())
		}
		return 0
	}
	switch name := analysis.BuiltinName(f.Info, e); {
	case name == "copy" && len(e.Args) == 2 && elementOf(f.Info.TypeOf(first)) > 0:
		f.found[e] = sizeCharge{"Count", elementOf(f.Info.TypeOf(first))}
	case name == "make" && elementOf(f.Info.TypeOf(e)) > 0 && f.Info.Types[last].Value == nil && types.Identical(f.Info.TypeOf(last), types.Typ[types.Int]):
		f.found[last] = sizeCharge{"Make", elementOf(f.Info.TypeOf(e))}
	case name == "append" && e.Ellipsis.IsValid():
		// The compiler fuses append with a make, which is charged by itself.
		if made, ok := last.(*ast.CallExpr); !ok || analysis.BuiltinName(f.Info, made) != "make" {
			f.operand(last)
		}
	case name == "clear":
		f.operand(last)
	case f.Info.Types[e.Fun].IsType():
		to := f.Info.TypeOf(e)
		if (analysis.IsString(to) || analysis.IsSlice(to)) && analysis.IsString(to) != analysis.IsString(f.Info.TypeOf(last)) && !f.callFollows(e, stack) {
			f.operand(last)
		}
	case f.Opaque[e]:
		for _, argument := range e.Args {
			if f.sizeChargeFor(f.Info.TypeOf(argument)).function != "" && !f.callFollows(argument, stack) {
				f.operand(argument)
				return
			}
		}
	}
}

// callFollows reports whether e's statement makes a call after e. Wrapping e
// would then read its variables before that call, and the compiler reads them after.
func (f *sizeFinder) callFollows(e ast.Expr, stack []ast.Node) (found bool) {
	for i := len(stack) - 1; i >= 0; i-- {
		if _, isStatement := stack[i].(ast.Stmt); !isStatement {
			continue
		}
		ast.Inspect(stack[i], func(n ast.Node) bool {
			switch n := n.(type) {
			case nil, *ast.BlockStmt:
				return false
			case *ast.CallExpr:
				found = found || n.Lparen > e.End() && !f.Info.Types[n.Fun].IsType() && analysis.BuiltinName(f.Info, n) != "len"
			case *ast.UnaryExpr:
				found = found || n.Pos() > e.End() && n.Op == token.ARROW
			}
			return !found && n.End() > e.End()
		})
		break
	}
	return found
}

func (u *unit) chargeSizes() {
	if len(u.sized) == 0 {
		return
	}
	dstutil.Apply(u.tree, nil, func(c *dstutil.Cursor) bool {
		if origin, ok := u.about(c.Node()).origin.(ast.Expr); ok && u.sized[origin].function != "" {
			c.Replace(u.sizeCall(u.sized[origin], c.Node().(dst.Expr)))
		}
		return true
	})
}

func (u *unit) sizeCall(charge sizeCharge, e dst.Expr) dst.Expr {
	wrapped := call(u.runtime(charge.function), e)
	if charge.size > 0 {
		wrapped.Args = append(wrapped.Args, number(int(charge.size)))
	}
	return noted(u, wrapped, note{typ: u.typeOf(e)})
}
