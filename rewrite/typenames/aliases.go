package typenames

import (
	"go/types"
	"strconv"
	"strings"

	"golang.org/x/tools/go/types/typeutil"
)

// An Index finds the aliases that a package's imports offer.
type Index struct {
	pkg     *types.Package
	named   map[*types.TypeName]*types.TypeName
	unnamed typeutil.Map
}

// NewIndex returns the index for a package.
func NewIndex(pkg *types.Package) *Index { return &Index{pkg: pkg} }

func (x *Index) find(t types.Type) *types.TypeName {
	if x.named == nil {
		x.load()
	}
	if named, ok := t.(*types.Named); ok {
		return x.named[named.Obj()]
	}
	alias, _ := x.unnamed.At(t).(*types.TypeName)
	return alias
}

func (x *Index) load() {
	x.named = map[*types.TypeName]*types.TypeName{}
	for _, imported := range x.pkg.Imports() {
		prefix := ExportedPrefix(imported) + "Type"
		for _, name := range imported.Scope().Names() {
			alias, ok := imported.Scope().Lookup(name).(*types.TypeName)
			if !ok || !strings.HasPrefix(name, prefix) {
				continue
			}
			if named, ok := types.Unalias(alias.Type()).(*types.Named); ok {
				x.named[named.Obj()] = alias
			} else {
				x.unnamed.Set(types.Unalias(alias.Type()), alias)
			}
		}
	}
}

// Reachable returns the named types, and the struct and interface literals,
// that an importer can come by through a package's exported names.
func Reachable(pkg *types.Package) []types.Type {
	r := reach{seen: map[types.Type]bool{}}
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			r.visit(object.Type())
		}
	}
	return r.found
}

type reach struct {
	seen  map[types.Type]bool
	found []types.Type
}

func (r *reach) visit(t types.Type) {
	t = types.Unalias(t)
	if r.seen[t] {
		return
	}
	r.seen[t] = true
	switch t := t.(type) {
	case *types.Named:
		r.visitNamed(t)
	case *types.Struct, *types.Interface:
		r.found = append(r.found, t)
		r.visitMembers(t)
	case *types.Map:
		r.visit(t.Key())
		r.visit(t.Elem())
	case interface{ Elem() types.Type }:
		r.visit(t.Elem())
	case *types.Signature:
		r.visit(t.Params())
		r.visit(t.Results())
		r.visitParameters(t.TypeParams())
	case *types.Tuple:
		for v := range t.Variables() {
			r.visit(v.Type())
		}
	case *types.Union:
		for term := range t.Terms() {
			r.visit(term.Type())
		}
	}
}

func (r *reach) visitNamed(t *types.Named) {
	if t.Origin() != t {
		r.visit(t.Origin())
		for argument := range t.TypeArgs().Types() {
			r.visit(argument)
		}
		return
	}
	if t.Obj().Pkg() == nil {
		return
	}
	r.found = append(r.found, t)
	r.visitParameters(t.TypeParams())
	for method := range t.Methods() {
		if method.Exported() {
			r.visit(method.Type())
		}
	}
	r.visitMembers(t.Underlying())
}

func (r *reach) visitParameters(list *types.TypeParamList) {
	for parameter := range list.TypeParams() {
		r.visit(parameter.Constraint())
	}
}

func (r *reach) visitMembers(t types.Type) {
	switch t := t.(type) {
	case *types.Struct:
		for field := range t.Fields() {
			if field.Exported() || field.Embedded() {
				r.visit(field.Type())
			}
		}
	case *types.Interface:
		for method := range t.ExplicitMethods() {
			if method.Exported() {
				r.visit(method.Type())
			}
		}
		for embedded := range t.EmbeddedTypes() {
			r.visit(embedded)
		}
	default:
		r.visit(t)
	}
}

// Aliases returns declarations of the aliases that the package's importers need for the reachable types.
func (n Namer) Aliases(reachable []types.Type) string {
	var text strings.Builder
	for i, t := range reachable {
		if declaration := n.aliasFor(t); declaration != "" {
			text.WriteString("type " + ExportedPrefix(n.pkg) + "Type" + strconv.Itoa(i) + declaration + "\n")
		}
	}
	return text.String()
}

// aliasFor returns nothing for a type that needs no alias, or that cannot have one.
func (n Namer) aliasFor(t types.Type) (declaration string) {
	defer func() {
		if p := recover(); p != nil {
			if _, ok := p.(Unnameable); !ok {
				panic(p)
			}
		}
	}()
	named, ok := t.(*types.Named)
	n.Local = func(object *types.TypeName) (string, []string) {
		if parameter, isParameter := object.Type().(*types.TypeParam); isParameter && ok {
			return "P" + ExportedPrefix(n.pkg) + strconv.Itoa(parameter.Index()), nil
		}
		panic(Unnameable{t})
	}
	switch {
	case !ok && !hasHiddenMember(t), ok && named.Obj().Pkg() == n.pkg && named.Obj().Exported():
		return ""
	case !ok:
		return " = " + n.Name(t)
	}
	declarations, names := n.Parameters(named.TypeParams())
	return Brackets(declarations) + " = " + n.Name(named) + Brackets(names)
}

func hasHiddenMember(t types.Type) bool {
	switch t := t.(type) {
	case *types.Struct:
		for field := range t.Fields() {
			if !field.Exported() || field.Embedded() {
				return true
			}
		}
	case *types.Interface:
		for method := range t.ExplicitMethods() {
			if !method.Exported() {
				return true
			}
		}
	}
	return false
}
