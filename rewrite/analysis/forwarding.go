package analysis

import (
	"go/ast"
	"go/types"
)

// forwards reports whether a function has nothing left to do wherever it may stop:
//
//	func (r *Rand) Uint64() uint64 { return r.src.Uint64() }
//
// Such a function needs no frame in an image, since its caller can resume its
// callee directly. So it can stay as it is, and still inline.
func (w *walker) forwards(c cost) bool {
	f := w.function
	if w.KeepFrames || f.Pinned != "" || f.Guarded || f.Polls || w.recurses || c.special || len(w.gotos) > 0 || c.average > smallLimit {
		return false
	}
	t, ok := f.Node.(*ast.FuncLit)
	var signature types.Type
	if ok {
		signature = w.Info.TypeOf(t)
	} else {
		signature = w.Info.Defs[f.Node.(*ast.FuncDecl).Name].Type()
	}
	results := signature.(*types.Signature).Results()
	last := map[ast.Expr]bool{}
	if n := len(f.Body.List); n > 0 && results.Len() == 0 {
		w.markLast(f.Body.List[n-1], last)
	}
	forwards, branches := true, false
	for n := range ast.Preorder(f.Body) {
		switch n := n.(type) {
		case *ast.ForStmt, *ast.RangeStmt, *ast.SendStmt, *ast.SelectStmt:
			return false
		case *ast.IfStmt, *ast.SwitchStmt, *ast.TypeSwitchStmt:
			branches = true
		case *ast.ReturnStmt:
			if len(n.Results) == 1 && w.yields(n.Results[0], results) {
				last[ast.Unparen(n.Results[0])] = true
			}
		case ast.Expr:
			forwards = forwards && (w.Stops[n] == 0 || w.Stops[n] == InCallee && last[n])
		}
	}
	for result := range results.Variables() {
		forwards = forwards && !w.Addressed[result]
	}
	// One that chooses where to go on could be all of a recursion, which must pay and poll.
	return forwards && (!w.cycles || !branches)
}

// markLast marks the calls with no results that s ends with.
func (w *walker) markLast(s ast.Stmt, last map[ast.Expr]bool) {
	switch s := s.(type) {
	case *ast.ExprStmt:
		last[ast.Unparen(s.X)] = w.yields(s.X, nil)
	case *ast.IfStmt:
		w.markLast(s.Body, last)
		w.markLast(s.Else, last)
	case *ast.BlockStmt:
		if n := len(s.List); n > 0 {
			w.markLast(s.List[n-1], last)
		}
	}
}

// yields reports whether e has exactly the given types, with no conversion.
func (w *walker) yields(e ast.Expr, results *types.Tuple) bool {
	if results.Len() == 1 {
		return types.Identical(w.Info.TypeOf(e), results.At(0).Type())
	}
	tuple, ok := w.Info.TypeOf(e).(*types.Tuple)
	return ok && types.Identical(tuple, results)
}
