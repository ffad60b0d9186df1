package passes

import (
	"fmt"
	"go/ast"
	"go/printer"
	"go/token"
	"strings"

	"github.com/dave/dst"
	"github.com/dave/dst/decorator"
)

// print returns the text of a function declaration or literal. Line directives
// give each statement, and each operation that can panic or call, its place in
// the source, so that panics and runtime.Caller name the user's line.
func (u *unit) print(root dst.Node) string {
	l := &liner{unit: u, file: u.fileOf(u.position(root)), last: u.position(root)}
	l.walk(root)
	decl, ok := root.(dst.Decl)
	if !ok {
		decl = &dst.GenDecl{Tok: token.VAR, Specs: []dst.Spec{&dst.ValueSpec{Names: []*dst.Ident{text("_")}, Values: []dst.Expr{root.(dst.Expr)}}}}
	}
	restorer := decorator.NewRestorer()
	restored, err := restorer.RestoreFile(&dst.File{Name: text("p"), Decls: []dst.Decl{decl}})
	var out strings.Builder
	if err == nil {
		config := printer.Config{Mode: printer.RawFormat}
		err = config.Fprint(&out, restorer.Fset, &printer.CommentedNode{Node: restorer.Ast.Nodes[root], Comments: restored.Comments})
	}
	if err != nil {
		panic(err) // the tree is malformed
	}
	return u.directive(u.position(root), "") + out.String()
}

// fileOf returns the name that the compiler would give to the file of a position.
func (f *file) fileOf(at token.Pos) string {
	if name := f.Fset.Position(at).Filename; name != f.Fset.PositionFor(at, false).Filename {
		return name
	}
	return f.source.Path
}

// directive says that what follows is at a position. It leaves out the file's name if that is current.
func (f *file) directive(at token.Pos, current string) string {
	if f.Readable {
		return ""
	}
	position, name := f.Fset.Position(at), f.fileOf(at)
	if name == current {
		name = ""
	}
	return fmt.Sprintf("/*line %s:%d:%d*/", name, position.Line, max(position.Column, 1))
}

// anchorOf returns the position that the compiler gives to an operation.
func (u *unit) anchorOf(n dst.Node) token.Pos {
	switch origin := u.about(n).origin.(type) {
	case *ast.CallExpr:
		return origin.Lparen
	case *ast.IndexExpr:
		return origin.Lbrack
	case *ast.SliceExpr:
		return origin.Lbrack
	case *ast.BinaryExpr:
		return origin.OpPos
	case *ast.SelectorExpr:
		return origin.X.End()
	case *ast.TypeAssertExpr:
		return origin.X.End()
	}
	return u.position(n)
}

// A liner walks a tree in the order in which it is printed.
type liner struct {
	*unit
	file string
	line int       // that the printed text is at; 0 if not known
	last token.Pos // for statements that have no place of their own
}

func (l *liner) mark(decorations *dst.Decorations, at token.Pos) {
	if !at.IsValid() || l.Readable {
		return
	}
	if line, file := l.Fset.Position(at).Line, l.fileOf(at); line != l.line || file != l.file {
		decorations.Append(l.directive(at, l.file))
		l.line, l.file = line, file
	}
}

func (l *liner) walk(root dst.Node) {
	dst.Inspect(root, func(n dst.Node) bool {
		if list := listOf(n); list != nil {
			l.list(n, *list)
			return false
		}
		switch n := n.(type) {
		case *dst.CallExpr:
			l.infix(n, n.Fun, &n.Decs.Fun, n.Args...)
		case *dst.IndexExpr:
			l.infix(n, n.X, &n.Decs.X, n.Index)
		case *dst.SliceExpr:
			l.infix(n, n.X, &n.Decs.X, n.Low, n.High, n.Max)
		case *dst.BinaryExpr:
			l.infix(n, n.X, &n.Decs.X, n.Y)
		case *dst.SelectorExpr:
			l.infix(n, n.X, &n.Decs.X)
		case *dst.TypeAssertExpr:
			l.infix(n, n.X, &n.Decs.X, n.Type)
		case *dst.StructType, *dst.InterfaceType:
			l.line = 0 // it may be printed on several lines
		case *dst.BasicLit:
			if strings.Contains(n.Value, "\n") {
				l.line = 0
			}
		case *dst.ValueSpec:
			l.line = 0
			return true
		case *dst.StarExpr, *dst.UnaryExpr, *dst.FuncLit, *dst.ForStmt, *dst.RangeStmt, *dst.IfStmt, *dst.SwitchStmt:
			if n != root {
				l.mark(&n.Decorations().Start, l.position(n))
			}
			return true
		default:
			return true
		}
		return false
	})
}

func (l *liner) infix(n dst.Node, left dst.Expr, between *dst.Decorations, right ...dst.Expr) {
	l.walkExpr(left)
	l.mark(between, l.anchorOf(n))
	for _, e := range right {
		l.walkExpr(e)
	}
}

func (l *liner) walkExpr(e dst.Expr) {
	if literal, ok := e.(*dst.FuncLit); ok {
		l.mark(&literal.Decs.Start, l.position(e))
	}
	if e != nil {
		l.walk(e)
	}
}

func (l *liner) list(holder dst.Node, list []dst.Stmt) {
	switch clause := holder.(type) {
	case *dst.CaseClause:
		for _, test := range clause.List {
			l.mark(&test.Decorations().Start, l.position(test))
			l.walkExpr(test)
		}
	case *dst.CommClause:
		if clause.Comm != nil {
			l.mark(&clause.Comm.Decorations().Start, l.position(clause.Comm))
			l.walk(clause.Comm)
		}
	}
	for _, s := range list {
		s.Decorations().Before, s.Decorations().After = dst.NewLine, dst.NewLine
		if labeled, ok := s.(*dst.LabeledStmt); ok {
			s = labeled.Stmt
			s.Decorations().Before = dst.NewLine
		}
		if at := l.position(s); at.IsValid() {
			l.last = at
		}
		l.line = 0
		if _, empty := s.(*dst.EmptyStmt); !empty && l.executes(s) {
			l.mark(&s.Decorations().Start, l.last)
		}
		l.walk(s)
	}
	l.line = 0
	if end := l.about(holder).end; end.IsValid() && !l.Readable {
		// The printer puts the brace on the line after this comment.
		before := max(l.Fset.Position(end).Line-1, 1)
		l.file = l.fileOf(end)
		list[len(list)-1].Decorations().End.Append(fmt.Sprintf("/*line %s:%d:1*/", l.file, before))
	}
}

// executes reports whether a statement has code of its own, whose line could be seen.
func (l *liner) executes(s dst.Stmt) bool {
	switch s.(type) {
	case *dst.BlockStmt, *dst.BranchStmt, *dst.CaseClause, *dst.CommClause:
		return false
	}
	return true
}
