package passes

// Short ways to build and walk trees.

import (
	"go/token"
	"go/types"
	"strconv"

	"github.com/dave/dst"
)

// text returns an expression that is printed as it is.
func text(source string) *dst.Ident { return dst.NewIdent(source) }

func number(n int) dst.Expr { return &dst.BasicLit{Kind: token.INT, Value: strconv.Itoa(n)} }

func call(function dst.Expr, arguments ...dst.Expr) *dst.CallExpr {
	return &dst.CallExpr{Fun: function, Args: arguments}
}

func binary(x dst.Expr, op token.Token, y dst.Expr) dst.Expr {
	return &dst.BinaryExpr{X: x, Op: op, Y: y}
}

func unary(op token.Token, x dst.Expr) dst.Expr { return &dst.UnaryExpr{Op: op, X: x} }

func paren(x dst.Expr) dst.Expr { return &dst.ParenExpr{X: x} }

func not(x dst.Expr) dst.Expr { return unary(token.NOT, paren(x)) }

func field(x dst.Expr, name string) dst.Expr { return &dst.SelectorExpr{X: x, Sel: text(name)} }

func unparen(e dst.Expr) dst.Expr {
	for {
		parenthesised, ok := e.(*dst.ParenExpr)
		if !ok {
			return e
		}
		e = parenthesised.X
	}
}

func isBlank(e dst.Expr) bool {
	name, ok := unparen(e).(*dst.Ident)
	return e == nil || ok && name.Name == "_"
}

func do(e dst.Expr) dst.Stmt { return &dst.ExprStmt{X: e} }

func assign(target, value dst.Expr) *dst.AssignStmt {
	return &dst.AssignStmt{Lhs: []dst.Expr{target}, Tok: token.ASSIGN, Rhs: []dst.Expr{value}}
}

func define(target, value dst.Expr) *dst.AssignStmt {
	s := assign(target, value)
	s.Tok = token.DEFINE
	return s
}

func declare(name *dst.Ident, typ dst.Expr, values ...dst.Expr) dst.Stmt {
	return &dst.DeclStmt{Decl: &dst.GenDecl{Tok: token.VAR, Specs: []dst.Spec{
		&dst.ValueSpec{Names: []*dst.Ident{name}, Type: typ, Values: values},
	}}}
}

func block(list ...dst.Stmt) *dst.BlockStmt { return &dst.BlockStmt{List: list} }

func when(condition dst.Expr, list ...dst.Stmt) *dst.IfStmt {
	return &dst.IfStmt{Cond: condition, Body: block(list...)}
}

func jump(label string) dst.Stmt { return &dst.BranchStmt{Tok: token.GOTO, Label: text(label)} }

func mark(label string) dst.Stmt {
	return &dst.LabeledStmt{Label: text(label), Stmt: &dst.EmptyStmt{}}
}

func leave() dst.Stmt { return &dst.BranchStmt{Tok: token.BREAK} }

func clauseFor(value int, list ...dst.Stmt) *dst.CaseClause {
	return &dst.CaseClause{List: []dst.Expr{number(value)}, Body: list}
}

// runtime names something that acc adds to package runtime.
func (f *file) runtime(name string) *dst.Ident { return text(f.prefix + ".Acc" + name) }

func (u *unit) typeName(t types.Type) dst.Expr { return text(u.names.Name(t)) }

func (u *unit) convert(kind types.BasicKind, x dst.Expr) dst.Expr {
	return call(u.typeName(types.Typ[kind]), x)
}

func (u *unit) boolean(value bool) dst.Expr {
	name := strconv.FormatBool(value)
	if u.redeclared(name) {
		return u.runtime("_" + name)
	}
	return text(name)
}

// length returns len(x), for a slice or a string.
func (u *unit) length(x dst.Expr) dst.Expr {
	switch {
	case !u.redeclared("len"):
		return call(text("len"), x)
	case types.Identical(u.typeOf(x), types.Typ[types.String]):
		return call(u.runtime("StringLen"), x)
	}
	return call(u.runtime("Len"), x)
}

func (u *unit) allocate(t types.Type) dst.Expr {
	if u.redeclared("new") {
		return call(text(u.runtime("New").Name + "[" + u.names.Name(t) + "]"))
	}
	return call(text("new"), u.typeName(t))
}

// unreachable ends a path that never runs to its end. The compiler lays out a path that panics as a cold one.
func (u *unit) unreachable() dst.Stmt {
	if u.redeclared("panic") {
		return &dst.ForStmt{Body: block()}
	}
	return do(call(text("panic"), number(0)))
}

// inspect is dst.Inspect within one function: it shows func literals, but not what is in them.
func inspect(root dst.Node, visit func(dst.Node) bool) {
	dst.Inspect(root, func(n dst.Node) bool {
		_, literal := n.(*dst.FuncLit)
		return n != nil && visit(n) && !literal
	})
}

// contains reports whether a node within one function satisfies test.
func contains(root dst.Node, test func(dst.Node) bool) (found bool) {
	inspect(root, func(n dst.Node) bool {
		found = found || test(n)
		return !found
	})
	return found
}

// expand replaces each statement of every list within one function, inner ones first.
func expand(root dst.Node, replace func(dst.Stmt) []dst.Stmt) {
	var lists []*[]dst.Stmt
	inspect(root, func(n dst.Node) bool {
		if list := listOf(n); list != nil {
			lists = append(lists, list)
		}
		return true
	})
	for i := len(lists) - 1; i >= 0; i-- {
		var expanded []dst.Stmt
		for _, s := range *lists[i] {
			expanded = append(expanded, replace(s)...)
		}
		*lists[i] = expanded
	}
}

func listOf(n dst.Node) *[]dst.Stmt {
	switch n := n.(type) {
	case *dst.BlockStmt:
		return &n.List
	case *dst.CaseClause:
		return &n.Body
	case *dst.CommClause:
		return &n.Body
	}
	return nil
}

func one(s dst.Stmt) []dst.Stmt { return []dst.Stmt{s} }

// unlabel returns a statement without its label, and the label or "".
func unlabel(s dst.Stmt) (dst.Stmt, string) {
	if labeled, ok := s.(*dst.LabeledStmt); ok {
		return labeled.Stmt, labeled.Label.Name
	}
	return s, ""
}

func relabel(s dst.Stmt, label string) dst.Stmt {
	if label == "" {
		return s
	}
	return &dst.LabeledStmt{Label: text(label), Stmt: s}
}

// outwardBranches calls visit for each break, continue and goto in root whose target is not in root.
func outwardBranches(root dst.Node, visit func(*dst.BranchStmt)) {
	inside := map[string]bool{}
	inspect(root, func(n dst.Node) bool {
		if labeled, ok := n.(*dst.LabeledStmt); ok {
			inside[labeled.Label.Name] = true
		}
		return true
	})
	var walk func(root dst.Node, takesBreak, takesContinue bool)
	walk = func(root dst.Node, takesBreak, takesContinue bool) {
		inspect(root, func(n dst.Node) bool {
			switch n := n.(type) {
			case *dst.ForStmt:
				walk(n.Body, true, true)
			case *dst.RangeStmt:
				walk(n.Body, true, true)
			case *dst.SwitchStmt:
				walk(n.Body, true, takesContinue)
			case *dst.TypeSwitchStmt:
				walk(n.Body, true, takesContinue)
			case *dst.SelectStmt:
				walk(n.Body, true, takesContinue)
			case *dst.BranchStmt:
				if n.Label != nil && !inside[n.Label.Name] ||
					n.Label == nil && (n.Tok == token.BREAK && !takesBreak || n.Tok == token.CONTINUE && !takesContinue) {
					visit(n)
				}
			case dst.Stmt:
				return true
			}
			return false
		})
	}
	walk(root, false, false)
}

// dropUnusedLabels removes the labels that the passes have left with no branch, which Go forbids.
func dropUnusedLabels(body *dst.BlockStmt) {
	used, labels := map[string]bool{}, false
	inspect(body, func(n dst.Node) bool {
		switch n := n.(type) {
		case *dst.BranchStmt:
			if n.Label != nil {
				used[n.Label.Name] = true
			}
		case *dst.LabeledStmt:
			labels = true
		}
		_, isStatement := n.(dst.Stmt)
		return isStatement
	})
	if !labels {
		return
	}
	expand(body, func(s dst.Stmt) []dst.Stmt {
		inner, label := unlabel(s)
		if _, empty := inner.(*dst.EmptyStmt); empty && !used[label] {
			return nil
		} else if !used[label] {
			return one(inner)
		}
		return one(s)
	})
}
