package analysis

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/acc/acc/rtlib/goruntime/patch"
)

// CostModel is the version of the prices below and of the rules in blocks.go.
// It changes whenever a program could be charged differently.
const CostModel = 1

// Prices, in units. Naming a variable or a constant is free.
const (
	costOperation   = 1 // an operator, index, indirection, assignment, branch or conversion
	costDivision    = 4
	costAssertion   = 2
	costCall        = 3
	costDynamicCall = 8 // includes the callee, if that is small
	costUnmetered   = 6 // a call into package sync and the like
	costMapAccess   = 12
	costAllocation  = 12
	costDefer       = 4
	costChannel     = 30
	costGo          = 150

	// BytesPerUnit is the price of work that depends on a size.
	BytesPerUnit = 16
)

// A cost describes a piece of code.
type cost struct {
	entry   int // what must be paid before it begins
	average int // all of it, with each branch weighted evenly
	worst   int // the most that it can spend without a poll
	stops   bool
	charged bool // it has charges of its own inside
	special bool // it has a label, a func literal or a defer, so it is not to be copied
	exits   exits
}

func units(n int) cost { return cost{entry: n, average: n, worst: n} }

// then adds code that always runs when c does.
func (c *cost) then(next cost) {
	c.entry += next.entry
	c.average += next.average
	c.worst += next.worst
	c.include(next)
}

func (c *cost) include(part cost) {
	c.stops = c.stops || part.stops
	c.charged = c.charged || part.charged
	c.special = c.special || part.special
	c.exits |= part.exits
}

func (w *walker) exprs(list ...ast.Expr) (c cost) {
	for _, e := range list {
		if e != nil {
			w.addExpr(&c, e)
		}
	}
	return c
}

func (w *walker) addExpr(c *cost, root ast.Expr) {
	ast.Inspect(root, func(n ast.Node) bool {
		e, ok := n.(ast.Expr)
		if !ok {
			return false
		}
		if tv := w.Info.Types[e]; tv.Value != nil || tv.IsType() {
			return false
		}
		switch e := e.(type) {
		case *ast.FuncLit:
			c.then(units(costOperation))
			c.special = true
			return false
		case *ast.CallExpr:
			c.then(w.call(e))
		case *ast.UnaryExpr:
			c.then(w.unary(e))
		default:
			c.then(units(w.price(e)))
		}
		return true
	})
}

func (w *walker) price(e ast.Expr) int {
	switch e := e.(type) {
	case *ast.BinaryExpr:
		if (e.Op == token.QUO || e.Op == token.REM) && w.Info.Types[e.Y].Value == nil {
			return costDivision
		}
		if e.Op == token.ADD && IsString(w.Info.TypeOf(e)) {
			return costAllocation
		}
		return costOperation
	case *ast.IndexExpr:
		if _, ok := Core(w.Info.TypeOf(e.X)).(*types.Map); ok {
			return costMapAccess
		}
		return costOperation
	case *ast.SelectorExpr:
		if s := w.Info.Selections[e]; s != nil && s.Kind() == types.FieldVal && s.Indirect() {
			return costOperation
		}
	case *ast.StarExpr, *ast.SliceExpr:
		return costOperation
	case *ast.TypeAssertExpr:
		return costAssertion
	case *ast.CompositeLit:
		switch Core(w.Info.TypeOf(e)).(type) {
		case *types.Map:
			return costAllocation + costMapAccess*len(e.Elts)
		case *types.Slice, *types.Pointer:
			return costAllocation + len(e.Elts)
		}
		return len(e.Elts)
	}
	return 0
}

func (w *walker) unary(e *ast.UnaryExpr) cost {
	if e.Op == token.ARROW {
		w.Stops[e] = Retried
		return blocking(costChannel)
	}
	if _, literal := ast.Unparen(e.X).(*ast.CompositeLit); literal && e.Op == token.AND {
		return units(costAllocation)
	}
	return units(costOperation)
}

func blocking(price int) cost {
	c := units(price)
	c.stops = true
	return c
}

// call is the cost of the call itself, without its operands.
func (w *walker) call(e *ast.CallExpr) cost {
	switch callee := w.Info.Types[e.Fun]; {
	case callee.IsType():
		if IsString(callee.Type) != IsString(w.Info.TypeOf(e.Args[0])) && !types.IsInterface(callee.Type) {
			return units(costAllocation)
		}
		return units(costOperation)
	case callee.IsBuiltin():
		return units(w.builtin(e))
	}
	fact, stop := w.callee(e)
	c := units(fact.Prepaid)
	c.worst += fact.Worst
	if c.stops = fact.Stops; c.stops {
		w.Stops[e] = stop
	}
	return c
}

func (w *walker) builtin(e *ast.CallExpr) int {
	switch BuiltinName(w.Info, e) {
	case "new":
		return costAllocation
	case "make":
		slice, ok := Core(w.Info.TypeOf(e)).(*types.Slice)
		if n := w.Info.Types[e.Args[len(e.Args)-1]].Value; ok && n != nil {
			length, _ := constant.Int64Val(constant.ToInt(n))
			return costAllocation + int(min(min(length, 1<<30)*w.SizeOf(slice.Elem()), 1<<30)/BytesPerUnit)
		}
		return costAllocation
	case "delete":
		return costMapAccess
	case "close":
		return costChannel
	case "append", "copy", "clear":
		return costCall
	}
	return costOperation
}

// callee returns what is known of the function that e calls.
func (w *walker) callee(e *ast.CallExpr) (Fact, Stop) {
	f := w.Functions[w.literalCalled(e)]
	if object := typeutil.StaticCallee(w.Info, e); object != nil && !isAbstract(object) {
		object = object.Origin()
		if f = w.declared[object]; f == nil {
			return w.importedCallee(e, object), InCallee
		}
	}
	if f == nil {
		w.mayCycle()
		return Fact{Stops: true, Prepaid: costDynamicCall}, InCallee
	}
	if w.notePerCPUCall(e, f); f.standIn != nil {
		return *f.standIn, InCallee
	}
	if f.state == underWay {
		w.mayCycle()
		f.Stops, w.recurses = true, true
	}
	w.analyze(f)
	if f.Body == nil {
		w.Opaque[e] = !f.Stops && !f.Verbatim
		return f.Fact, Retried
	}
	return f.Fact, InCallee
}

// isAbstract reports whether a method is an interface's, and so a type parameter's too.
func isAbstract(f *types.Func) bool {
	receiver := f.Signature().Recv()
	return receiver != nil && types.IsInterface(receiver.Type())
}

func (w *walker) literalCalled(e *ast.CallExpr) ast.Node {
	switch callee := ast.Unparen(e.Fun).(type) {
	case *ast.FuncLit:
		return callee
	case *ast.Ident:
		if v, ok := w.Info.Uses[callee].(*types.Var); ok && w.literals[v] != nil && w.Steady(v) {
			return w.literals[v]
		}
	}
	return nil
}

func (w *walker) importedCallee(e *ast.CallExpr, f *types.Func) Fact {
	switch path := f.Pkg().Path(); {
	case path == "runtime" && f.Name() == "Goexit":
		// Like a panic, it never comes back.
		return Fact{Prepaid: costCall}
	case path == "math/bits" || path == "internal/race" || path == "internal/byteorder":
		return Fact{Prepaid: costOperation}
	case patch.InRuntime(path):
		w.Opaque[e] = path == "internal/bytealg" && (f.Name() == "Count" || f.Name() == "CountString")
		return Fact{Prepaid: costCall}
	}
	if patch.CallsBack(f.Pkg().Path(), f.Name()) {
		w.mayCycle()
	}
	if fact, ok := w.imported[factKey(f)]; ok {
		return fact
	}
	return Fact{Stops: true}
}

// mayCycle notes a call that may lead back to this function. Every cycle must pass a poll.
func (w *walker) mayCycle() { w.cycles = w.cycles || w.polledLoops == 0 }
