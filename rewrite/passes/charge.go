package passes

import (
	"go/ast"
	"go/token"

	"github.com/dave/dst"

	"github.com/acc/acc/rewrite/analysis"
)

// charge puts in the charges and polls that the plan has for f.
//
//	for p != nil {
//		if p.big {
//			... much work ...
//		}
//		p = p.next
//	}
//
// becomes
//
//	for p != nil {
//		if acc.Spend(5) {
//			acc.Refill() // a save point
//		}
//		if p.big {
//			acc.Charge(40)
//			... much work ...
//		}
//		p = p.next
//	}
//
// Counted loops are left to the lowerer.
func (u *unit) charge(f *function) {
	targets := gotoTargets(f.body)
	f.hasGoto = len(targets) > 0
	metered := !f.plan.Small && !f.plan.Verbatim
	inspect(f.body, func(n dst.Node) bool {
		switch n := n.(type) {
		case *dst.IfStmt:
			if chained, ok := n.Else.(*dst.IfStmt); ok && metered && u.chargeBefore(chained) > 0 {
				n.Else = block(chained)
			}
		case *dst.BranchStmt:
			if n.Tok != token.GOTO && n.Label != nil && targets[n.Label.Name] {
				n.Label.Name += u.prefix
			}
		}
		return true
	})
	expand(f.body, func(s dst.Stmt) (list []dst.Stmt) {
		if units := u.chargeBefore(s); metered && units > 0 {
			list = append(list, u.pay(number(units)))
		}
		// The target of a goto is parted from its statement, which may get others in front.
		loopLabel := ""
		for labeled, ok := s.(*dst.LabeledStmt); ok; labeled, ok = s.(*dst.LabeledStmt) {
			s, loopLabel = labeled.Stmt, labeled.Label.Name
			if targets[loopLabel] {
				list = append(list, mark(loopLabel))
				if plan, ok := u.Labels[u.about(labeled).origin.(*ast.LabeledStmt)]; ok && metered {
					list = append(list, u.payAndPoll(f, number(plan.Cost), plan.Poll))
				}
				loopLabel += u.prefix
			}
		}
		list = append(list, u.chargeLoop(f, s, metered)...)
		if !breakable(s) {
			loopLabel = ""
		}
		return append(list, relabel(s, loopLabel))
	})
	if metered {
		f.body.List = append(one(u.payAndPoll(f, number(f.plan.Cost), f.plan.Polls)), f.body.List...)
		u.annotate(f.body.List[0]).at = f.at
	}
}

func (u *unit) chargeBefore(s dst.Stmt) int {
	origin, _ := u.about(s).origin.(ast.Stmt)
	return u.Charges[origin]
}

// chargeLoop returns what goes in front of s.
func (u *unit) chargeLoop(f *function, s dst.Stmt, metered bool) []dst.Stmt {
	var body *dst.BlockStmt
	switch s := s.(type) {
	case *dst.ForStmt:
		body = s.Body
	case *dst.RangeStmt:
		body = s.Body
	default:
		return nil
	}
	switch loop := u.loopPlan(s); {
	case loop.Kind == analysis.Clearing:
		cleared := s.(*dst.RangeStmt).X
		return one(do(u.sizeCall(u.sizeChargeFor(u.typeOf(cleared)), clone(u, cleared))))
	case !metered || loop.Kind == analysis.Free || u.counts(s):
	default:
		body.List = append(one(u.payAndPoll(f, number(loop.Cost), loop.Kind != analysis.Yielded && loop.Kind != analysis.Scanning)), body.List...)
	}
	return nil
}

// counts reports whether a loop is to pay for all of its trips at once.
func (u *unit) counts(s dst.Stmt) bool {
	return u.loopPlan(s).Kind == analysis.Counted && u.failure == "" && !u.Reference
}

func (u *unit) pay(units dst.Expr) dst.Stmt { return do(call(u.runtime("Charge"), units)) }

func (u *unit) payAndPoll(f *function, units dst.Expr, poll bool) dst.Stmt {
	if !poll {
		return u.pay(units)
	}
	s := when(call(u.runtime("Spend"), units), do(call(u.runtime("Refill"))))
	if f.saves {
		s.Body.List = append(s.Body.List, u.placeholder(&savePoint{}))
	}
	return s
}

func gotoTargets(body *dst.BlockStmt) map[string]bool {
	targets := map[string]bool{}
	inspect(body, func(n dst.Node) bool {
		if branch, ok := n.(*dst.BranchStmt); ok && branch.Tok == token.GOTO {
			targets[branch.Label.Name] = true
		}
		_, isStatement := n.(dst.Stmt)
		return isStatement
	})
	return targets
}

func breakable(s dst.Stmt) bool {
	switch s.(type) {
	case *dst.ForStmt, *dst.RangeStmt, *dst.SwitchStmt, *dst.TypeSwitchStmt, *dst.SelectStmt:
		return true
	}
	return false
}
