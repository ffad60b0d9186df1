// Package typenames writes down types that the source never spelled.
//
// A frame must declare its variables, but Go lets a variable have a type that
// its package cannot name: an unexported one, one from a package that it does
// not import or may not, or a struct with another package's unexported fields.
// So every rewritten package exports an alias for each such type that an
// importer could come by through it.
package typenames

import (
	"fmt"
	"go/types"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
)

// ExportedPrefix starts the exported names that are added to a package. It
// differs between packages so that dot imports do not clash.
func ExportedPrefix(pkg *types.Package) string {
	hash := fnv.New32a()
	hash.Write([]byte(pkg.Path()))
	return fmt.Sprintf("Acc%08x", hash.Sum32())
}

// Unnameable is the panic of a Namer that cannot write a type.
type Unnameable struct{ Type types.Type }

func (u Unnameable) Error() string { return "the type " + u.Type.String() + " cannot be written down" }

// A Namer writes types for use in one file.
type Namer struct {
	*Index
	// Import returns the name under which the file knows an imported package.
	Import func(*types.Package) string
	// Universal returns the name of a predeclared type, which the package may have redeclared.
	Universal func(name string) string
	// Local returns the name of a type parameter, or of a type declared in a
	// function along with the type arguments that it has gained.
	Local func(*types.TypeName) (name string, arguments []string)
}

// Name returns the source text of t.
func (n *Namer) Name(t types.Type) string {
	switch t := t.(type) {
	case *types.Alias:
		return n.Name(types.Unalias(t))
	case *types.Basic:
		if t.Kind() == types.UnsafePointer {
			return n.Import(types.Unsafe) + ".Pointer"
		}
		return n.Universal(types.Default(t).String())
	case *types.TypeParam:
		name, _ := n.Local(t.Obj())
		return name
	case *types.Named:
		return n.instance(t, t.Obj(), t.TypeArgs())
	case *types.Pointer:
		return "*" + n.Name(t.Elem())
	case *types.Slice:
		return "[]" + n.Name(t.Elem())
	case *types.Array:
		return "[" + strconv.FormatInt(t.Len(), 10) + "]" + n.Name(t.Elem())
	case *types.Map:
		return "map[" + n.Name(t.Key()) + "]" + n.Name(t.Elem())
	case *types.Chan:
		return [...]string{types.SendRecv: "chan", types.SendOnly: "chan<-", types.RecvOnly: "<-chan"}[t.Dir()] + " (" + n.Name(t.Elem()) + ")"
	case *types.Signature:
		return "func" + n.signature(t)
	case *types.Struct:
		return n.structType(t)
	case *types.Interface:
		return n.interfaceType(t)
	case *types.Union:
		var terms []string
		for term := range t.Terms() {
			terms = append(terms, map[bool]string{true: "~"}[term.Tilde()]+n.Name(term.Type()))
		}
		return strings.Join(terms, " | ")
	}
	panic(Unnameable{t})
}

func (n *Namer) instance(t types.Type, object *types.TypeName, arguments *types.TypeList) string {
	var name string
	var list []string
	switch pkg := object.Pkg(); {
	case pkg == nil:
		return n.Universal(object.Name())
	case pkg == n.pkg && object.Parent() != pkg.Scope():
		name, list = n.Local(object)
	case pkg == n.pkg:
		name = object.Name()
	case object.Exported() && slices.Contains(n.pkg.Imports(), pkg):
		name = n.Import(pkg) + "." + object.Name()
	default:
		name = n.alias(object.Type())
	}
	for argument := range arguments.Types() {
		list = append(list, n.Name(argument))
	}
	if name == "" || name == "_" {
		panic(Unnameable{t})
	}
	if len(list) > 0 {
		name += "[" + strings.Join(list, ", ") + "]"
	}
	return name
}

func (n *Namer) alias(t types.Type) string {
	alias := n.find(t)
	if alias == nil {
		panic(Unnameable{t})
	}
	return n.Import(alias.Pkg()) + "." + alias.Name()
}

func (n *Namer) signature(t *types.Signature) string {
	var parameters []string
	for parameter := range t.Params().Variables() {
		parameters = append(parameters, n.Name(parameter.Type()))
	}
	if last := len(parameters) - 1; t.Variadic() {
		parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
	}
	return "(" + strings.Join(parameters, ", ") + ")" + n.Results(t.Results())
}

// Results returns a signature's list of results, with a space in front.
func (n *Namer) Results(results *types.Tuple) string {
	var names []string
	for result := range results.Variables() {
		names = append(names, n.Name(result.Type()))
	}
	if len(names) == 0 {
		return ""
	}
	return " (" + strings.Join(names, ", ") + ")"
}

func (n *Namer) structType(t *types.Struct) string {
	var fields []string
	for i := range t.NumFields() {
		field, text := t.Field(i), ""
		switch {
		case n.foreign(field):
			return n.alias(t)
		case !field.Embedded():
			text = field.Name() + " " + n.Name(field.Type())
		default:
			if text = n.embedded(field); text == "" {
				return n.alias(t)
			}
		}
		if tag := t.Tag(i); tag != "" {
			text += " " + strconv.Quote(tag)
		}
		fields = append(fields, text)
	}
	return "struct{" + strings.Join(fields, "; ") + "}"
}

// embedded spells an embedded field so that it keeps its name, or returns "" if it cannot.
func (n *Namer) embedded(field *types.Var) string {
	t, star := field.Type(), ""
	if pointer, ok := t.(*types.Pointer); ok {
		t, star = pointer.Elem(), "*"
	}
	object, arguments := EmbeddedName(t)
	switch {
	case object == nil && field.Name() == "any":
		return n.Universal("any")
	case object == nil:
		return star + n.Name(t)
	case object.Name() != field.Name(), object.Pkg() != nil && object.Pkg() != n.pkg && !slices.Contains(n.pkg.Imports(), object.Pkg()):
		return ""
	}
	return star + n.instance(t, object, arguments)
}

// EmbeddedName returns the name by which an embedded field gives its type, after any star.
func EmbeddedName(t types.Type) (*types.TypeName, *types.TypeList) {
	switch t := t.(type) {
	case *types.Pointer:
		return EmbeddedName(t.Elem())
	case *types.Alias:
		return t.Obj(), t.TypeArgs()
	case *types.Named:
		return t.Obj(), t.TypeArgs()
	}
	return nil, nil
}

func (n *Namer) interfaceType(t *types.Interface) string {
	var elements []string
	for method := range t.ExplicitMethods() {
		if n.foreign(method) {
			return n.alias(t)
		}
		elements = append(elements, method.Name()+n.signature(method.Signature()))
	}
	for embedded := range t.EmbeddedTypes() {
		elements = append(elements, n.Name(embedded))
	}
	return "interface{" + strings.Join(elements, "; ") + "}"
}

func (n *Namer) foreign(member types.Object) bool { return !member.Exported() && member.Pkg() != n.pkg }

// Parameters returns the declarations of type parameters, and their names.
func (n *Namer) Parameters(list *types.TypeParamList) (declarations, names []string) {
	for parameter := range list.TypeParams() {
		name := n.Name(parameter)
		declarations, names = append(declarations, name+" "+n.Name(parameter.Constraint())), append(names, name)
	}
	return declarations, names
}

// Brackets returns a list of type parameters or arguments, or nothing for an empty one.
func Brackets(list []string) string {
	if len(list) == 0 {
		return ""
	}
	// The comma settles what "[P *T]" would leave open.
	return "[" + strings.Join(list, ", ") + ",]"
}
