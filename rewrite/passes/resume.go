package passes

import (
	"go/token"
	"strconv"
	"strings"

	"github.com/dave/dst"

	"github.com/acc/acc/rewrite/analysis"
)

// A resumer writes a function's resume function. That takes the saved frame,
// resumes the call that was under way, and runs the rest of the flat body.
//
//	func resume_sum() int {
//		frame := *(*frame_sum)(acc.Enter())
//		var t1 int
//		switch frame.header.At {
//		case 1:
//			goto after1
//		case 2:
//			t1 = (*(*func() int)(acc.Callee()))()
//			goto after2
//		}
//	after1:
//		if acc.Saving { frame.header.At = 1; goto save }
//		...
//	after2:
//		if acc.Saving { frame.header.At = 2; goto save }
//		return frame.list.value + t1
//	save:
//		acc.SaveFrame(&frame)
//	}
//
// Only the calls that were on a stack at the save run this way. Those that
// they make go to the ordinary functions.
type resumer struct {
	*flow
	frame *frame
	spare []*variable // those that live through no save point, and are plain locals
	slots map[*variable]string
}

func (p *savePoint) retried() bool { return p.stop == analysis.Retried }

func (u *unit) pointLabel(kind string, p *savePoint) string {
	return u.prefix + kind + strconv.Itoa(p.number)
}

func (u *unit) saveLabel() string { return u.prefix + "Save" }

func (u *unit) frameVariable() string { return u.prefix + "Frame" }

func (g *flow) writeResume() *frame {
	frame, declared := g.declareFrame()
	r := &resumer{flow: g, frame: frame, slots: map[*variable]string{}}
	for v, field := range frame.fields {
		r.slots[v] = g.frameVariable() + "." + field
	}
	rest := append(one(r.dispatch()), r.body()...)
	if len(g.points) > 0 {
		rest = append(rest, mark(g.saveLabel()), do(call(g.runtime("SaveFrame"), text("&"+g.frameVariable()))))
	}
	results, prologue := r.prologue()
	body := block(append(append(prologue, rest...), g.unreachable())...)
	g.annotate(body).end = g.about(g.f.body).end
	dropUnusedLabels(body)
	decl := &dst.FuncDecl{Name: text(declared), Type: &dst.FuncType{Params: &dst.FieldList{}, Results: results}, Body: body}
	g.generated.WriteString("\n" + g.print(noted(g.unit, decl, note{at: g.f.at})) + "\n")
	return frame
}

func (r *resumer) prologue() (results *dst.FieldList, list []dst.Stmt) {
	results = &dst.FieldList{}
	var outs []string
	for i, t := range typesOf(r.f.signature.Results()) {
		name := r.prefix + "Out" + strconv.Itoa(i)
		results.List, outs = append(results.List, &dst.Field{Names: []*dst.Ident{text(name)}, Type: r.typeName(t)}), append(outs, "&"+name)
	}
	enter := define(text(r.frameVariable()), text("*(*"+r.frame.typ+")("+r.runtime("Enter").Name+"())"))
	if !r.f.defers {
		list = one(enter)
	} else {
		var pointers []string
		for _, v := range r.f.results {
			pointers = append(pointers, r.slots[v])
		}
		deferred := text(r.prefix + "Deferred")
		list = append(list, define(deferred, call(r.runtime("Defers"))), enter)
		list = append(list, r.guard(r.frame, r.frameVariable()+"."+r.headerField()+".Resume", text(anyList(pointers)), text(anyList(outs)))...)
		list = append(list, &dst.RangeStmt{
			Key: text("_"), Value: text(r.prefix + "Call"), Tok: token.DEFINE, X: text(deferred.Name),
			Body: block(&dst.DeferStmt{Call: call(text(r.prefix + "Call"))}),
		})
	}
	for _, v := range r.spare {
		list = append(list, declare(text(r.slots[v]), text(r.slotType(v))), assign(text("_"), text(r.slots[v])))
	}
	return results, list
}

func anyList(items []string) string { return "[]interface{}{" + strings.Join(items, ", ") + "}" }

func (r *resumer) at() dst.Expr { return text(r.frameVariable() + "." + r.headerField() + ".At") }

func (r *resumer) dispatch() dst.Stmt {
	s := &dst.SwitchStmt{Tag: r.at(), Body: block()}
	if r.f.defers {
		s.Body.List = one(clauseFor(0, noted(r.unit, &dst.ReturnStmt{}, note{at: r.f.end})))
	}
	for _, p := range r.points {
		clause := clauseFor(p.number)
		if p.isCall && p.retried() {
			clause.Body = one(when(call(r.runtime("Innermost")), jump(r.pointLabel("Retry", p))))
		}
		switch {
		case p.isCall:
			clause.Body = append(clause.Body, r.resumeCallee(p), jump(r.pointLabel("After", p)))
		case p.retried():
			clause.Body = one(jump(r.pointLabel("Retry", p)))
		default:
			clause.Body = one(jump(r.pointLabel("After", p)))
		}
		s.Body.List = append(s.Body.List, clause)
	}
	return s
}

func (r *resumer) resumeCallee(p *savePoint) dst.Stmt {
	callee := call(text("(*(*func()" + r.names.Results(p.returns) + ")(" + r.runtime("Callee").Name + "()))"))
	if p.results == nil {
		return noted(r.unit, do(callee), note{at: p.at})
	}
	s := &dst.AssignStmt{Tok: token.ASSIGN, Rhs: []dst.Expr{callee}}
	for _, v := range p.results {
		if v == nil {
			s.Lhs = append(s.Lhs, text("_"))
		} else {
			s.Lhs = append(s.Lhs, text(r.slot(v)))
		}
	}
	return noted(r.unit, s, note{at: p.at})
}

func (r *resumer) body() (list []dst.Stmt) {
	for i, reached := range r.reachable() {
		s := r.steps[i]
		p := r.about(s.stmt).savePoint
		switch {
		case !reached:
		case s.creates != nil && s.stmt != nil:
			// Each trip of a loop has its own copy of the loop's variables.
			name := text(r.prefix + "Copy")
			list = append(list, block(define(name, text("*"+r.slot(s.creates))), assign(text(r.slot(s.creates)), text("&"+name.Name))))
		case s.creates != nil:
			list = append(list, assign(text(r.slot(s.creates)), r.allocate(s.creates.typ)))
		case s.stmt == nil:
			list = append(list, mark(s.label))
		case p != nil && r.after[p] == i:
			list = append(list, mark(r.pointLabel("After", p)), when(r.runtime("Saving"), assign(r.at(), number(p.number)), jump(r.saveLabel())))
		case p != nil:
			list = append(list, mark(r.pointLabel("Retry", p)), r.substitute(s.stmt))
		default:
			list = append(list, r.substitute(s.stmt))
		}
	}
	return list
}

// slot returns where the resume function keeps v, or its address if it is boxed.
func (r *resumer) slot(v *variable) string {
	if r.slots[v] == "" {
		r.slots[v], r.spare = r.prefix+"V"+strconv.Itoa(len(r.spare))+"_"+strings.TrimPrefix(v.name, r.prefix), append(r.spare, v)
	}
	return r.slots[v]
}
