package passes

// What the standard compiler evaluates in order, in cmd/compile/internal/walk/order.go.

import (
	"go/types"

	"github.com/dave/dst"

	"github.com/acc/acc/rewrite/analysis"
)

// A treatment is what the compiler does with an operand in its turn, beyond making its calls.
type treatment uint8

const (
	postponed treatment = iota // it is read after all the calls
	copied                     // unless it is a name
	addressed                  // see stabilize
)

// keyTreatment follows the runtime's map functions, which take a key by address unless it is a word or a string.
func (l *lowerer) keyTreatment(t *types.Map) treatment {
	key, size := soleComponent(t.Key()), l.SizeOf(t.Key())
	basic, _ := key.(*types.Basic)
	isWord := (size == 4 || size == 8) && (basic == nil || basic.Info()&(types.IsFloat|types.IsComplex) == 0)
	if (isWord || analysis.IsString(key)) && !l.large(t.Elem()) {
		return postponed
	}
	return addressed
}

func isComparedInMemory(t types.Type) bool {
	switch analysis.Core(t).(type) {
	case *types.Struct, *types.Array:
		return true
	}
	return false
}

func (l *lowerer) copyUnlessNamed(e dst.Expr) dst.Expr {
	if _, named := unparen(e).(*dst.Ident); named {
		return e
	}
	return l.copyOf(e, nil)
}

// isOrdered reports whether the compiler does e in its turn among the calls of its statement.
func (l *lowerer) isOrdered(e dst.Expr) bool {
	switch e := e.(type) {
	case *dst.CallExpr:
		callee := l.value(e.Fun)
		if callee.IsType() {
			return analysis.IsSlice(callee.Type) && analysis.IsString(l.typeOf(e.Args[0])) || l.addressCall(e) != nil
		}
		return !callee.IsBuiltin() || l.builtinName(e) != "" // those of package unsafe are not
	case *dst.SliceExpr:
		return true
	case *dst.TypeAssertExpr:
		return e.Type != nil && !isPointerShaped(l.typeOf(e))
	case *dst.IndexExpr:
		// In m[string(b)] the key is not copied, so it must be used at once.
		conversion, ok := unparen(e.Index).(*dst.CallExpr)
		_, isMap := analysis.Core(l.typeOf(e.X)).(*types.Map)
		return isMap && ok && l.value(conversion.Fun).IsType() && analysis.IsString(l.typeOf(conversion)) && analysis.IsSlice(l.typeOf(conversion.Args[0]))
	}
	return false
}

// addressCall returns the call in unsafe.Pointer(f()), if e is that and f returns a uintptr.
func (l *lowerer) addressCall(e dst.Expr) *dst.CallExpr {
	conversion, ok := e.(*dst.CallExpr)
	if !ok || !l.value(conversion.Fun).IsType() || !analysis.IsKind(l.typeOf(e), types.UnsafePointer) {
		return nil
	}
	inner, ok := unparen(conversion.Args[0]).(*dst.CallExpr)
	if !ok || l.value(inner.Fun).IsType() || !analysis.IsKind(l.typeOf(inner), types.Uintptr) {
		return nil
	}
	return inner
}

func isPointerShaped(t types.Type) bool {
	switch t := soleComponent(t).(type) {
	case *types.Pointer, *types.Map, *types.Chan, *types.Signature:
		return true
	case *types.Basic:
		return t.Kind() == types.UnsafePointer
	}
	return false
}

// soleComponent looks through structs of one field and arrays of one element.
func soleComponent(t types.Type) types.Type {
	switch u := t.Underlying().(type) {
	case *types.Struct:
		if u.NumFields() == 1 {
			return soleComponent(u.Field(0).Type())
		}
	case *types.Array:
		if u.Len() == 1 {
			return soleComponent(u.Elem())
		}
	}
	return t.Underlying()
}

// isCopiedForInterface reports whether the compiler takes e's address, in its
// turn, to convert it to the target. It passes only words, strings and slices by value.
func (l *lowerer) isCopiedForInterface(e dst.Expr, target types.Type) bool {
	t := l.typeOf(e)
	if value := l.value(e); target == nil || t == nil || value.Value != nil || value.IsNil() {
		return false
	}
	if _, isParameter := types.Unalias(target).(*types.TypeParam); isParameter || !types.IsInterface(target) || types.IsInterface(t) || !analysis.HasFixedSize(t) {
		return false
	}
	t = types.Default(t)
	if sole := soleComponent(t); analysis.IsString(sole) || analysis.IsSlice(sole) {
		return false
	}
	size := l.SizeOf(t)
	return isPointerShaped(t) || size != l.Sizes.Alignof(t) || size == 1
}

// stabilize evaluates as much of e as the compiler does to take its address:
// all of it, unless it lies in memory other than a local variable's own.
func (l *lowerer) stabilize(e dst.Expr) dst.Expr {
	if v := l.about(unparen(e)).variable; v != nil {
		return l.settle(unparen(e), nil)
	}
	if !l.value(e).Addressable() {
		return l.copyOf(e, nil)
	}
	l.stabilizePath(e)
	return e
}

func (l *lowerer) stabilizePath(e dst.Expr) {
	switch e := unparen(e).(type) {
	case *dst.StarExpr:
		e.X = l.copyUnlessNamed(e.X)
	case *dst.SelectorExpr:
		if _, indirect := analysis.Core(l.typeOf(e.X)).(*types.Pointer); indirect {
			e.X = l.copyUnlessNamed(e.X)
		} else {
			l.stabilizePath(e.X)
		}
	case *dst.IndexExpr:
		if analysis.MayBeArray(l.typeOf(e.X)) {
			l.stabilizePath(e.X)
		} else {
			e.X = l.copyUnlessNamed(e.X)
		}
		e.Index = l.copyUnlessNamed(e.Index)
	}
}
