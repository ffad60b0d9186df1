package passes

import (
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dave/dst"
	"github.com/dave/dst/dstutil"

	"github.com/acc/acc/rewrite/typenames"
)

// A resume function stands outside the function that it resumes, so types that
// are declared in that one move to package level, under a longer name:
//
//	func count[K comparable](keys []K) {
//		type entry struct{ key K }
//		var all []entry
//
// becomes
//
//	type entry_acc0123abcdT1[K comparable] struct{ key K }
//
//	func count[K comparable](keys []K) {
//		type _ struct{ key K } // so that what it mentions is still used
//		var all []entry_acc0123abcdT1[K]

// TypeSuffix matches what is added to the name. It is taken out again of the
// compiled package's names for reflection.
var TypeSuffix = regexp.MustCompile(`_acc[0-9a-f]{8}T[0-9]+`)

// nameTypeParameters gives names to those of a generic function or receiver that are blank.
func (u *unit) nameTypeParameters() {
	decl, ok := u.tree.(*dst.FuncDecl)
	if !ok {
		return
	}
	signature := u.Info.Defs[u.root.(*ast.FuncDecl).Name].Type().(*types.Signature)
	var names []*dst.Ident
	if u.parameters = signature.RecvTypeParams(); u.parameters != nil {
		inspect(decl.Recv.List[0].Type, func(n dst.Node) bool {
			if name, ok := n.(*dst.Ident); ok {
				names = append(names, name)
			}
			return true
		})
		names = names[1:]
	} else if u.parameters = signature.TypeParams(); u.parameters != nil {
		for _, group := range decl.Type.TypeParams.List {
			names = append(names, group.Names...)
		}
	}
	for i, name := range names {
		if name.Name == "_" {
			name.Name = u.fresh("Type")
			u.renamed[u.parameters.At(i).Obj()] = name.Name
		}
	}
}

func (u *unit) localTypes() (specs []*ast.TypeSpec) {
	for n := range ast.Preorder(u.root) {
		if spec, ok := n.(*ast.TypeSpec); ok && spec.Name.Name != "_" {
			specs = append(specs, spec)
		}
	}
	return specs
}

func (u *unit) chooseHoistedTypes() {
	specs := u.localTypes()
	needed := false
	for n := range ast.Preorder(u.root) {
		if len(specs) == 0 {
			return
		}
		needed = needed || u.Functions[n] != nil && u.Functions[n].Stops
	}
	u.hoisted = map[*types.TypeName]bool{}
	for _, spec := range specs {
		object := u.Info.Defs[spec.Name].(*types.TypeName)
		parameter, isParameter := types.Unalias(object.Type()).(*types.TypeParam)
		switch {
		case u.failure != "" || !needed:
			u.renamed[object] = object.Name() // reflection would see a new name
		case isParameter:
			u.renamed[object] = u.nameOf(parameter.Obj())
		default:
			u.serial[u.namespace()]++
			hash := strings.TrimPrefix(typenames.ExportedPrefix(u.Types), "Acc")
			u.renamed[object], u.hoisted[object] = object.Name()+"_acc"+hash+"T"+u.namespace()+strconv.Itoa(u.serial[u.namespace()]), true
		}
	}
}

func (u *unit) localTypeName(object *types.TypeName) (name string, arguments []string) {
	if u.hoisted[object] {
		for parameter := range u.parameters.TypeParams() {
			arguments = append(arguments, u.nameOf(parameter.Obj()))
		}
	} else if _, isParameter := object.Type().(*types.TypeParam); !isParameter && u.renamed[object] == "" {
		panic(typenames.Unnameable{Type: object.Type()})
	}
	return u.nameOf(object), arguments
}

// fieldName returns the name of an embedded field, which is that of its type.
func (u *unit) fieldName(embedded *types.Var) string {
	if object, _ := typenames.EmbeddedName(embedded.Origin().Type()); u.hoisted[object] {
		return u.renamed[object]
	}
	return embedded.Name()
}

func (u *unit) hoistTypes() {
	if u.hoisted == nil {
		return
	}
	names := u.added.namer(u.localTypeName)
	for _, spec := range u.localTypes() {
		object := u.Info.Defs[spec.Name].(*types.TypeName)
		if !u.hoisted[object] {
			continue
		}
		outer, _ := names.Parameters(u.parameters)
		own, _ := names.Parameters(object.Type().(interface{ TypeParams() *types.TypeParamList }).TypeParams())
		fmt.Fprintf(&u.hoistedTypes, "\ntype %s%s %s%s\n", u.renamed[object], typenames.Brackets(slices.Concat(outer, own)),
			map[bool]string{true: "= "}[object.IsAlias()], names.Name(u.Info.TypeOf(spec.Type)))
	}
	dstutil.Apply(u.tree, nil, func(c *dstutil.Cursor) bool {
		switch n := c.Node().(type) {
		case *dst.TypeSpec:
			if object := u.Info.Defs[u.about(n.Name).origin.(*ast.Ident)]; object != nil && u.renamed[object] != object.Name() {
				n.Name.Name = "_"
			}
		case *dst.Ident:
			u.addTypeArguments(n, c.Parent())
		}
		return true
	})
}

// addTypeArguments passes the function's type parameters to a hoisted type.
func (u *unit) addTypeArguments(name *dst.Ident, parent dst.Node) {
	origin, _ := u.about(name).origin.(*ast.Ident)
	object, _ := u.Info.Uses[origin].(*types.TypeName)
	if !u.hoisted[object] || u.parameters == nil {
		return
	}
	_, arguments := u.localTypeName(object)
	outer := strings.Join(arguments, ", ")
	switch instance := parent.(type) {
	case *dst.IndexExpr:
		if instance.X == name {
			instance.Index = text(outer + ", " + u.names.Name(u.typeOf(instance.Index)))
			return
		}
	case *dst.IndexListExpr:
		if instance.X == name {
			instance.Indices = slices.Insert(instance.Indices, 0, dst.Expr(text(outer)))
			return
		}
	}
	name.Name += "[" + outer + "]"
}
