package analysis

import (
	"go/ast"
	"go/types"
)

// Core returns the underlying type of t or, for a type parameter, one that is
// typical of its type set. It is nil if the set is unrestricted.
func Core(t types.Type) types.Type {
	if t == nil {
		return nil
	}
	if _, ok := types.Unalias(t).(*types.TypeParam); !ok {
		return t.Underlying()
	}
	if terms := termsOf(t); len(terms) > 0 {
		return terms[0]
	}
	return nil
}

// termsOf returns the underlying types that a constraint allows; none if it allows all.
func termsOf(t types.Type) (terms []types.Type) {
	switch t := t.Underlying().(type) {
	case *types.Interface:
		for embedded := range t.EmbeddedTypes() {
			terms = intersect(terms, termsOf(embedded))
		}
	case *types.Union:
		for term := range t.Terms() {
			terms = append(terms, termsOf(term.Type())...)
		}
	default:
		terms = []types.Type{t}
	}
	return terms
}

func intersect(a, b []types.Type) (both []types.Type) {
	if a == nil || b == nil {
		return append(a, b...)
	}
	for _, x := range a {
		for _, y := range b {
			if types.Identical(x, y) {
				both = append(both, x)
			}
		}
	}
	return both
}

// MayBeArray reports whether values of type t can be arrays.
func MayBeArray(t types.Type) bool {
	if t == nil {
		return false
	}
	for _, term := range termsOf(t) {
		if _, ok := term.(*types.Array); ok {
			return true
		}
	}
	return false
}

// IsKind reports whether t's underlying type is the given basic one.
func IsKind(t types.Type, kind types.BasicKind) bool {
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Kind() == kind
}

// IsString reports whether t is a string type.
func IsString(t types.Type) bool {
	if t == nil {
		return false
	}
	basic, ok := t.Underlying().(*types.Basic)
	return ok && basic.Info()&types.IsString != 0
}

// IsSlice reports whether t is a slice type, or a type parameter that allows only slices of one type.
func IsSlice(t types.Type) bool {
	if t == nil {
		return false
	}
	terms := termsOf(t)
	for _, term := range terms {
		if _, ok := term.(*types.Slice); !ok || !types.Identical(term, terms[0]) {
			return false
		}
	}
	return len(terms) > 0
}

// IsLocal reports whether an object is declared inside a function.
func IsLocal(object types.Object) bool {
	if v, ok := object.(*types.Var); ok {
		return v.Kind() != types.PackageVar && v.Kind() != types.FieldVar
	}
	return object.Pkg() != nil && object.Parent() != nil && object.Parent() != object.Pkg().Scope() &&
		object.Parent().Parent() != object.Pkg().Scope()
}

// IsPath reports whether e is a name, or a chain of fields from one.
func IsPath(e ast.Expr) bool {
	if selector, ok := e.(*ast.SelectorExpr); ok {
		return IsPath(selector.X)
	}
	_, ok := e.(*ast.Ident)
	return ok
}

// BuiltinName returns the name of the built-in function that is called, or "".
func BuiltinName(info *types.Info, call *ast.CallExpr) string {
	name, _ := ast.Unparen(call.Fun).(*ast.Ident)
	if builtin, ok := info.Uses[name].(*types.Builtin); ok {
		return builtin.Name()
	}
	return ""
}

// SizeOf returns the size of t. A type that depends on a type parameter counts as a word.
func (p *Package) SizeOf(t types.Type) int64 {
	if !HasFixedSize(t) {
		return p.Sizes.Sizeof(types.Typ[types.Uintptr])
	}
	return p.Sizes.Sizeof(t)
}

// HasFixedSize reports whether t's size is the same for all type arguments.
func HasFixedSize(t types.Type) bool {
	if _, ok := types.Unalias(t).(*types.TypeParam); ok {
		return false
	}
	switch t := t.Underlying().(type) {
	case *types.Array:
		return HasFixedSize(t.Elem())
	case *types.Struct:
		for field := range t.Fields() {
			if !HasFixedSize(field.Type()) {
				return false
			}
		}
	}
	return true
}
