package analysis

import (
	"go/ast"
	"go/token"
	"go/types"
)

// Usage records what the package does with its local variables.
type Usage struct {
	// Addressed holds those whose address is taken, even implicitly.
	Addressed map[*types.Var]bool
	// Stores holds the identifiers through which all or part of a variable is assigned.
	Stores map[*ast.Ident]*types.Var

	info     *types.Info
	assigned map[*types.Var]bool
	captured map[*types.Var]bool
	literals map[*types.Var]*ast.FuncLit // what a variable starts as
}

// Steady reports whether v keeps the value that it is declared with.
func (u *Usage) Steady(v *types.Var) bool { return !u.assigned[v] && !u.Addressed[v] }

// Private reports whether only its own function can change v, and only by name.
func (u *Usage) Private(v *types.Var) bool { return !u.captured[v] && !u.Addressed[v] }

// AssignedIn returns the variables that are assigned within n.
func (u *Usage) AssignedIn(n ast.Node) map[*types.Var]bool {
	assigned := map[*types.Var]bool{}
	for n := range ast.Preorder(n) {
		if name, ok := n.(*ast.Ident); ok && u.Stores[name] != nil {
			assigned[u.Stores[name]] = true
		}
	}
	return assigned
}

func findUsage(pkg *Package) Usage {
	u := Usage{
		Addressed: map[*types.Var]bool{}, Stores: map[*ast.Ident]*types.Var{}, info: pkg.Info,
		assigned: map[*types.Var]bool{}, captured: map[*types.Var]bool{}, literals: map[*types.Var]*ast.FuncLit{},
	}
	for _, file := range pkg.Files {
		u.scan(file, token.NoPos)
	}
	return u
}

// scan looks at code whose innermost func literal, if any, starts at literal.
func (u *Usage) scan(root ast.Node, literal token.Pos) {
	ast.Inspect(root, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.FuncLit:
			u.scan(n.Body, n.Pos())
			return false
		case *ast.Ident:
			if v, ok := u.info.Uses[n].(*types.Var); ok && v.Pos() < literal && IsLocal(v) {
				u.captured[v] = true
			}
		case *ast.AssignStmt:
			u.assignment(n)
		case *ast.IncDecStmt:
			u.store(n.X)
		case *ast.RangeStmt:
			u.store(n.Key)
			u.store(n.Value)
		case *ast.UnaryExpr:
			if n.Op == token.AND {
				u.address(n.X)
			}
		case *ast.SliceExpr:
			if _, isArray := Core(u.info.TypeOf(n.X)).(*types.Array); isArray {
				u.address(n.X)
			}
		case *ast.SelectorExpr:
			if s := u.info.Selections[n]; s != nil && s.Kind() == types.MethodVal && takesAddress(s) {
				u.address(n.X)
			}
		}
		return true
	})
}

func (u *Usage) assignment(s *ast.AssignStmt) {
	for i, target := range s.Lhs {
		u.store(target)
		name, _ := target.(*ast.Ident)
		if v, ok := u.info.Defs[name].(*types.Var); ok && len(s.Lhs) == len(s.Rhs) {
			u.literals[v], _ = s.Rhs[i].(*ast.FuncLit)
		}
	}
}

func (u *Usage) store(e ast.Expr) {
	if name, v := u.container(e); v != nil {
		u.Stores[name], u.assigned[v] = v, true
	}
}

func (u *Usage) address(e ast.Expr) {
	if _, v := u.container(e); v != nil {
		u.Addressed[v] = true
	}
}

// container returns the local variable in whose own memory e lies.
func (u *Usage) container(e ast.Expr) (*ast.Ident, *types.Var) {
	switch e := e.(type) {
	case *ast.Ident:
		if v, ok := u.info.Uses[e].(*types.Var); ok && IsLocal(v) {
			return e, v
		}
	case *ast.ParenExpr:
		return u.container(e.X)
	case *ast.SelectorExpr:
		if s := u.info.Selections[e]; s != nil && s.Kind() == types.FieldVal && !s.Indirect() {
			return u.container(e.X)
		}
	case *ast.IndexExpr:
		if MayBeArray(u.info.TypeOf(e.X)) {
			return u.container(e.X)
		}
	}
	return nil, nil
}

// takesAddress reports whether selecting a method takes the address of the operand, or of a part of it.
func takesAddress(s *types.Selection) bool {
	t := s.Recv()
	for _, index := range s.Index()[:len(s.Index())-1] {
		fields, ok := t.Underlying().(*types.Struct)
		if !ok {
			return false
		}
		t = fields.Field(index).Type()
	}
	_, has := t.Underlying().(*types.Pointer)
	_, wants := types.Unalias(s.Obj().(*types.Func).Signature().Recv().Type()).(*types.Pointer)
	return wants && !has
}
