package passes

import (
	"go/ast"
	"go/types"
	"slices"
	"strconv"

	"github.com/dave/dst"

	"github.com/acc/acc/rewrite/analysis"
)

// A variable is a local one, from the source or generated.
type variable struct {
	name  string
	typ   types.Type
	owner *function
	// boxed variables are saved by address, since something else may point at them.
	boxed    bool
	captured bool
}

// bind connects identifiers with variables, and renames each local that hides
// another name. After it, generated code can use any name anywhere:
//
//	len := 3
//	if len := len + 1; ready {
//
// becomes
//
//	len_acc1 := 3
//	if len_acc2 := len_acc1 + 1; ready {
func (u *unit) bind() {
	u.variables, u.renamed = map[*types.Var]*variable{}, map[types.Object]string{}
	u.nameTypeParameters()
	u.chooseHoistedTypes()
	var functions []dst.Node
	dst.Inspect(u.tree, func(n dst.Node) bool {
		switch n := n.(type) {
		case *dst.Ident:
			u.bindName(n)
		case *dst.TypeSwitchStmt:
			u.bindTypeSwitch(n)
		case *dst.FuncDecl, *dst.FuncLit:
			functions = append(functions, n)
		case *dst.CallExpr, *dst.UnaryExpr:
			known := u.about(n)
			known.stop = u.Stops[known.origin.(ast.Expr)]
		}
		return true
	})
	for _, n := range functions {
		u.bindFunction(n)
	}
	u.hoistTypes()
}

func (u *unit) bindName(name *dst.Ident) {
	known := u.about(name)
	origin := known.origin.(*ast.Ident)
	object := u.Info.Uses[origin]
	if object == nil {
		object, known.declares = u.Info.Defs[origin], true
	}
	if object == nil || name.Name == "_" {
		return
	}
	switch object := object.(type) {
	case *types.Var:
		if object.Embedded() {
			name.Name = u.fieldName(object)
		} else if analysis.IsLocal(object) {
			known.variable, known.stores = u.variableFor(object), u.Stores[origin] != nil
			name.Name = known.variable.name
		}
	case *types.Const, *types.TypeName:
		if analysis.IsLocal(object) {
			name.Name = u.nameOf(object)
		}
	}
}

// bindTypeSwitch handles "v := x.(type)", which declares a variable of one name in each clause.
func (u *unit) bindTypeSwitch(s *dst.TypeSwitchStmt) {
	guard, ok := s.Assign.(*dst.AssignStmt)
	if !ok {
		return
	}
	name := ""
	for _, clause := range s.Body.List {
		object := u.Info.Implicits[u.about(clause).origin].(*types.Var)
		if name == "" {
			name = u.nameOf(object)
		}
		u.renamed[object] = name
		known := u.about(clause)
		known.variable, known.declares = u.variableFor(object), true
	}
	guard.Lhs[0].(*dst.Ident).Name = name
}

func (u *unit) variableFor(object *types.Var) *variable {
	if u.variables[object] == nil {
		u.variables[object] = &variable{name: u.nameOf(object), typ: object.Type(), boxed: u.Addressed[object] || u.large(object.Type())}
	}
	return u.variables[object]
}

// large types are saved by address, so that no frame needs room for a copy.
func (u *unit) large(t types.Type) bool { return u.SizeOf(t) > 128 }

func (u *unit) nameOf(object types.Object) string {
	if u.renamed[object] == "" {
		u.renamed[object] = object.Name()
		if hides(object) {
			u.count++
			u.renamed[object] += u.prefix + strconv.Itoa(u.count)
		}
	}
	return u.renamed[object]
}

// hides also counts a name that an outer scope declares further down, since scopes may be merged.
func hides(object types.Object) bool {
	for scope := object.Parent(); scope != nil; scope = scope.Parent() {
		if other := scope.Lookup(object.Name()); other != nil && other != object {
			return true
		}
	}
	return false
}

func (u *unit) bindFunction(n dst.Node) {
	known := u.about(n)
	plan := u.Functions[known.origin]
	f := &function{plan: plan, node: n, at: known.origin.Pos(), end: plan.Body.Rbrace, guarded: plan.Guarded}
	known.function = f
	var receiver *dst.FieldList
	initializer := false
	switch n := n.(type) {
	case *dst.FuncDecl:
		f.typ, f.body, receiver = n.Type, n.Body, n.Recv
		f.signature = u.Info.Defs[known.origin.(*ast.FuncDecl).Name].Type().(*types.Signature)
		initializer = receiver == nil && n.Name.Name == "init" // a stop waits for main
	case *dst.FuncLit:
		f.typ, f.body, f.signature = n.Type, n.Body, u.typeOf(n).(*types.Signature)
	}
	f.saves = u.Move && plan.NeedsFrame() && plan.Pinned == "" && u.failure == "" && !initializer
	f.inputs = slices.Concat(u.variablesIn(receiver), u.variablesIn(f.typ.Params))

	yields := false
	inspect(f.body, func(n dst.Node) bool {
		switch n := n.(type) {
		case *dst.DeferStmt:
			f.defers = true
		case *dst.RangeStmt:
			yields = yields || u.loopPlan(n).Kind == analysis.Yielded
		}
		return true
	})
	if f.saves && (f.defers || yields || f.signature.Results().Len() > 0 && f.signature.Results().At(0).Name() != "") {
		u.nameResults(f)
	}
}

func (u *unit) variablesIn(list *dst.FieldList) (variables []*variable) {
	if list == nil {
		return nil
	}
	for _, group := range list.List {
		for _, name := range group.Names {
			if v := u.about(name).variable; v != nil {
				variables = append(variables, v)
			}
		}
	}
	return variables
}

// nameResults gives every result a name. After a recover, a function returns
// whatever its results hold, so in one that defers they must stay in place.
func (u *unit) nameResults(f *function) {
	if f.typ.Results == nil {
		return
	}
	for _, group := range f.typ.Results.List {
		if len(group.Names) == 0 {
			group.Names = []*dst.Ident{text("_")}
		}
		for i, name := range group.Names {
			v := u.about(name).variable
			if v == nil {
				v = u.newVariable("Result", f.signature.Results().At(len(f.results)).Type())
				group.Names[i] = u.declaration(v)
			}
			v.boxed = v.boxed || f.defers
			f.results = append(f.results, v)
		}
	}
}

func (u *unit) loopPlan(s dst.Stmt) *analysis.Loop {
	origin, _ := u.about(s).origin.(ast.Stmt)
	if loop := u.Loops[origin]; loop != nil {
		return loop
	}
	return &analysis.Loop{Kind: analysis.Free}
}

func (u *unit) newVariable(hint string, t types.Type) *variable {
	return &variable{name: u.fresh(hint), typ: types.Default(t)}
}

// use returns an identifier that names v.
func (u *unit) use(v *variable) *dst.Ident { return noted(u, text(v.name), note{variable: v}) }

// declaration returns an identifier that declares v.
func (u *unit) declaration(v *variable) *dst.Ident {
	return noted(u, text(v.name), note{variable: v, declares: true})
}

// zeroed returns "var v T".
func (u *unit) zeroed(v *variable) dst.Stmt { return declare(u.declaration(v), u.typeName(v.typ)) }

func (u *unit) uses(variables []*variable) (list []dst.Expr) {
	for _, v := range variables {
		list = append(list, u.use(v))
	}
	return list
}
