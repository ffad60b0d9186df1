package passes

import (
	"cmp"
	"go/token"
	"slices"

	"github.com/dave/dst"
)

// finish writes a function's resume function, and fills in its save points:
//
//	x := next()
//	if acc.Saving {
//		acc.Put(i)
//		acc.Put(&buf)
//		at = 2
//		goto save
//	}
//	...
//	save:
//	acc.Save(at, (*frame)(nil), resume)
//
// That code runs only in a copy of the frame, while the program is stopped.
// Otherwise a call costs one more test of a flag.
func (u *unit) finish(f *function) {
	defer dropUnusedLabels(f.body)
	if f.defers {
		u.annotate(f.body).end = f.end
	}
	if f.defers && f.signature.Results().Len() == 0 {
		// Deferred calls are made on the line of the closing brace.
		f.body.List = append(f.body.List, noted(u, &dst.ReturnStmt{}, note{at: f.end}))
	}
	if !f.saves {
		u.pin(f)
		return
	}
	flat := u.flatten(f)
	if len(flat.points) == 0 && !f.guarded {
		return
	}
	frame := flat.findLive().writeResume()

	at := u.prefix + "At"
	if f.signature.Results().Len() == 0 && !f.defers {
		f.body.List = append(f.body.List, noted(u, &dst.ReturnStmt{}, note{at: f.end}))
	}
	expand(f.body, func(s dst.Stmt) []dst.Stmt {
		switch s.(type) {
		case *dst.EmptyStmt:
			if p := u.about(s).savePoint; p != nil {
				return one(when(u.runtime("Saving"), append(u.handOver(p), assign(text(at), number(p.number)), jump(u.saveLabel()))...))
			}
		case *dst.ReturnStmt:
			if f.guarded {
				return []dst.Stmt{assign(text(u.guardVariable()+".Exiting"), u.boolean(true)), s}
			}
		}
		return one(s)
	})

	var list []dst.Stmt
	save := call(u.runtime("Save"), text(at), u.nilFrame(frame), text(frame.resume))
	if f.guarded {
		results := &dst.CompositeLit{Type: text("[]interface{}")}
		for _, v := range f.results {
			results.Elts = append(results.Elts, unary(token.AND, u.use(v)))
		}
		list, save = u.guard(frame, frame.resume, results, nil), call(u.runtime("SaveGuarded"), text(at))
	}
	if len(flat.points) == 0 {
		f.body.List = append(list, f.body.List...)
		return
	}
	f.body.List = append(list, define(text(at), number(0)), block(f.body.List...), mark(u.saveLabel()), do(save))
	if _, literal := f.node.(*dst.FuncLit); !literal || f.defers || u.KeepFrames {
		f.body.List = append(f.body.List, &dst.GoStmt{Call: call(u.runtime("NoInline"))}, u.unreachable())
		return
	}
	// The compiler inlines even a large literal that is called once, as in a
	// range over a function. So it returns, to the save point of its caller.
	save.Fun = u.runtime("SaveAndReturn")
	exit := &dst.ReturnStmt{}
	// A named result may be on the heap, where the real frame would see what its copy assigns.
	if results := f.typ.Results; results != nil && len(results.List) > 0 && len(results.List[0].Names) == 0 {
		for _, t := range typesOf(f.signature.Results()) {
			exit.Results = append(exit.Results, u.zero(t))
		}
	}
	f.body.List = append(f.body.List, exit)
}

func (u *unit) handOver(p *savePoint) (list []dst.Stmt) {
	for _, v := range p.live {
		value := dst.Expr(u.use(v))
		if v.boxed {
			value = unary(token.AND, value)
		}
		list = append(list, do(call(u.runtime("Put"), value)))
	}
	return list
}

func (u *unit) nilFrame(f *frame) dst.Expr {
	if u.redeclared("nil") {
		return u.zeroPointer(f.typ)
	}
	return text("(*" + f.typ + ")(nil)")
}

func (u *unit) zeroPointer(typ string) dst.Expr { return text("[1]*" + typ + "{}[0]") }

func (u *unit) guardVariable() string { return u.prefix + "Guard" }

// guard lets the function be saved while one of its deferred calls runs. It is
// then at no save point, and has nothing left to do but return its results.
func (u *unit) guard(f *frame, resume string, results, outs dst.Expr) []dst.Stmt {
	entry := func(key string, value dst.Expr) dst.Expr { return &dst.KeyValueExpr{Key: text(key), Value: value} }
	guard := &dst.CompositeLit{Type: u.runtime("Guard"), Elts: []dst.Expr{
		entry("Frame", u.nilFrame(f)), entry("Resume", text(resume)), entry("Results", results),
	}}
	if outs != nil {
		guard.Elts = append(guard.Elts, entry("Out", outs))
	}
	return []dst.Stmt{
		define(text(u.guardVariable()), guard),
		&dst.DeferStmt{Call: call(u.runtime("RunGuard"), text("&"+u.guardVariable()))},
	}
}

// pin keeps a goroutine from being saved inside a function that may stop but has no save points.
func (u *unit) pin(f *function) {
	reason := cmp.Or(f.plan.Pinned, u.failure)
	if !u.Move || !f.plan.NeedsFrame() || reason == "" {
		return
	}
	f.body.List = slices.Insert(f.body.List, 0, do(call(u.runtime("Pin"))), dst.Stmt(&dst.DeferStmt{Call: call(u.runtime("Unpin"))}))
	u.pinned = append(u.pinned, Pinned{f.at, u.name, reason})
}
