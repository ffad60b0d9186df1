package passes

import (
	"go/token"
	"go/types"
	"slices"
	"strconv"

	"github.com/dave/dst"
)

// A flattener turns a copy of a lowered body into one list of statements, in
// which a goto can reach every save point.
//
//	for i := 0; i < n; i++ {
//		x := next()
//		<save point>
//		use(x)
//	}
//
// becomes
//
//	    i = 0
//	L1: if !(i < n) { goto L2 }
//	    x = next()
//	    <save point>
//	    use(x)
//	    i++
//	    goto L1
//	L2:
//
// A statement with no save point in it stays whole. Since a goto may not jump
// over a declaration, variables are declared elsewhere, and here are assigned.
type flattener struct {
	*unit
	f        *function
	steps    []step
	declared []*variable
	points   []*savePoint
	targets  []branchTarget
	labels   int
}

// A step is one statement of the flat list, or a label.
type step struct {
	label   string
	stmt    dst.Stmt
	creates *variable // a boxed one that gets new memory here, from stmt if that is not nil
	kills   []*variable
}

// A branchTarget is a loop or switch that is being flattened.
type branchTarget struct{ label, onBreak, onContinue string }

func (u *unit) flatten(f *function) *flattener {
	x := &flattener{unit: u, f: f}
	x.list(clone(u, f.body).List)
	if f.signature.Results().Len() == 0 {
		x.whole(noted(u, &dst.ReturnStmt{}, note{at: f.end}))
	}
	return x
}

func (x *flattener) newLabel() string {
	x.labels++
	return x.prefix + "L" + strconv.Itoa(x.labels)
}

func (x *flattener) place(label string) { x.steps = append(x.steps, step{label: label}) }

func (x *flattener) add(s dst.Stmt, at dst.Node) {
	if !x.position(s).IsValid() {
		x.annotate(s).at = x.position(at)
	}
	x.steps = append(x.steps, step{stmt: s})
}

func (x *flattener) list(list []dst.Stmt) {
	for _, s := range list {
		x.stmt(s)
	}
}

func (x *flattener) stmt(labeled dst.Stmt) {
	s, label := unlabel(labeled)
	switch s := s.(type) {
	case nil:
	case *dst.EmptyStmt:
		if p := x.about(s).savePoint; p != nil {
			x.points = append(x.points, p)
			p.number = len(x.points)
			x.add(s, s)
		} else if label != "" {
			x.place(label)
		}
	case *dst.AssignStmt:
		x.assignment(s)
	case *dst.DeclStmt:
		x.declStmt(s)
	default:
		if contains(s, func(n dst.Node) bool { _, ok := n.(*dst.EmptyStmt); return ok && x.about(n).savePoint != nil }) {
			x.compound(s, label)
		} else {
			x.whole(labeled)
		}
	}
}

// whole adds a statement as it is, but for the ways out of it.
func (x *flattener) whole(s dst.Stmt) {
	outwardBranches(s, func(branch *dst.BranchStmt) {
		for _, target := range slices.Backward(x.targets) {
			to := map[token.Token]string{token.BREAK: target.onBreak, token.CONTINUE: target.onContinue}[branch.Tok]
			if to != "" && (branch.Label == nil || branch.Label.Name == target.label) {
				branch.Tok, branch.Label = token.GOTO, text(to)
				return
			}
		}
	})
	holder := block(s)
	if len(x.f.results) > 0 {
		expand(holder, x.spellReturn)
	}
	for _, part := range holder.List {
		x.add(part, s)
	}
}

// spellReturn makes a return assign the named results, which the resume function keeps in its frame.
func (x *flattener) spellReturn(s dst.Stmt) (list []dst.Stmt) {
	exit, ok := s.(*dst.ReturnStmt)
	if !ok {
		return one(s)
	}
	if len(exit.Results) > 0 {
		if !slices.ContainsFunc(x.f.results, func(v *variable) bool { return v.boxed }) {
			return one(s)
		}
		store := &dst.AssignStmt{Lhs: x.uses(x.f.results), Tok: token.ASSIGN, Rhs: exit.Results}
		list = one(noted(x.unit, store, note{at: x.position(s)}))
	}
	if exit.Results = nil; !x.f.defers {
		exit.Results = x.uses(x.f.results)
	}
	return append(list, exit)
}

func (x *flattener) create(v *variable) {
	if !slices.Contains(x.declared, v) {
		x.declared = append(x.declared, v)
	}
	if v.boxed {
		x.steps = append(x.steps, step{creates: v, kills: []*variable{v}})
	}
}

func (x *flattener) assignment(s *dst.AssignStmt) {
	var kills []*variable
	for _, target := range s.Lhs {
		known := x.about(target)
		if known.variable != nil && known.declares {
			x.create(known.variable)
		}
		if v := known.variable; v != nil && !v.boxed && (s.Tok == token.DEFINE || s.Tok == token.ASSIGN) {
			kills = append(kills, v)
		}
	}
	if s.Tok == token.DEFINE {
		s.Tok = token.ASSIGN
	}
	x.steps = append(x.steps, step{stmt: s, kills: kills})
}

// declStmt drops constants and types, which the resume function knows by other means.
func (x *flattener) declStmt(s *dst.DeclStmt) {
	group := s.Decl.(*dst.GenDecl)
	if group.Tok != token.VAR {
		return
	}
	for _, spec := range group.Specs {
		spec := spec.(*dst.ValueSpec)
		store := noted(x.unit, &dst.AssignStmt{Tok: token.DEFINE, Rhs: spec.Values}, note{at: x.position(s)})
		for i, name := range spec.Names {
			switch v := x.about(name).variable; {
			case len(spec.Values) > 0:
				store.Lhs = append(store.Lhs, name)
				if v == nil && spec.Type != nil && len(spec.Values) == len(spec.Names) {
					spec.Values[i] = call(paren(clone(x.unit, spec.Type)), spec.Values[i]) // it may be nil
				}
			case v != nil && v.boxed:
				x.create(v)
			case v != nil:
				store.Lhs, store.Rhs = append(store.Lhs, name), append(store.Rhs, x.zero(v.typ))
			}
		}
		if len(store.Lhs) > 0 {
			x.assignment(store)
		}
	}
}

func (u *unit) zero(t types.Type) dst.Expr { return &dst.StarExpr{X: u.allocate(t)} }

func (x *flattener) compound(s dst.Stmt, label string) {
	switch s := s.(type) {
	case *dst.BlockStmt:
		x.list(s.List)
	case *dst.IfStmt:
		otherwise, end := x.newLabel(), x.newLabel()
		x.stmt(s.Init)
		x.add(when(not(s.Cond), jump(otherwise)), s)
		x.list(s.Body.List)
		if s.Else != nil {
			x.add(jump(end), s)
		}
		x.place(otherwise)
		x.stmt(s.Else)
		x.place(end)
	case *dst.ForStmt:
		x.loop(s, label)
	case *dst.SwitchStmt:
		x.stmt(s.Init)
		s.Init = nil
		x.dispatch(s, s.Body, label, func(*dst.CaseClause) {})
	case *dst.TypeSwitchStmt:
		x.typeSwitch(s, label)
	}
}

func (x *flattener) loop(s *dst.ForStmt, label string) {
	var perTrip []*variable
	if init, ok := s.Init.(*dst.AssignStmt); ok && init.Tok == token.DEFINE && !x.sharesLoopVariables() {
		for _, name := range init.Lhs {
			if v := x.about(name).variable; v != nil && v.boxed {
				perTrip = append(perTrip, v)
			}
		}
	}
	top, target := x.newLabel(), branchTarget{label, x.newLabel(), x.newLabel()}
	x.stmt(s.Init)
	x.place(top)
	if s.Cond != nil {
		x.add(when(not(s.Cond), jump(target.onBreak)), s)
	}
	x.targets = append(x.targets, target)
	x.list(s.Body.List)
	x.targets = x.targets[:len(x.targets)-1]
	x.place(target.onContinue)
	for _, v := range perTrip {
		x.steps = append(x.steps, step{creates: v, stmt: do(x.use(v))})
	}
	x.stmt(s.Post)
	x.add(jump(top), s)
	x.place(target.onBreak)
}

// dispatch keeps a switch for choosing, and lays its clauses out after it.
func (x *flattener) dispatch(s dst.Stmt, body *dst.BlockStmt, label string, enter func(*dst.CaseClause)) {
	end := x.newLabel()
	x.add(s, s)
	x.add(jump(end), s)
	x.targets = append(x.targets, branchTarget{label: label, onBreak: end})
	for _, clause := range body.List {
		clause := clause.(*dst.CaseClause)
		start, list := x.newLabel(), clause.Body
		clause.Body = one(jump(start))
		x.place(start)
		enter(clause)
		list = slices.DeleteFunc(list, func(s dst.Stmt) bool {
			_, empty := s.(*dst.EmptyStmt)
			return empty && x.about(s).savePoint == nil
		})
		if n := len(list); n > 0 && isFallthrough(list[n-1]) {
			x.list(list[:n-1])
		} else {
			x.list(list)
			x.add(jump(end), s)
		}
	}
	x.targets = x.targets[:len(x.targets)-1]
	x.place(end)
}

func isFallthrough(s dst.Stmt) bool {
	branch, ok := s.(*dst.BranchStmt)
	return ok && branch.Tok == token.FALLTHROUGH
}

func (x *flattener) typeSwitch(s *dst.TypeSwitchStmt, label string) {
	x.stmt(s.Init)
	subject := subjectOf(s)
	held := x.newVariable("Subject", x.typeOf(subject.X))
	x.assignment(noted(x.unit, define(x.declaration(held), subject.X), note{at: x.position(s)}))
	s.Init, s.Assign, subject.X = nil, do(subject), x.use(held)
	x.dispatch(s, s.Body, label, func(clause *dst.CaseClause) {
		v := x.about(clause).variable
		if v == nil {
			return
		}
		value := dst.Expr(x.use(held))
		if !types.Identical(v.typ, held.typ) {
			value = &dst.TypeAssertExpr{X: value, Type: x.typeName(v.typ)}
		}
		x.assignment(define(x.declaration(v), value))
	})
}
