package passes

import (
	"go/token"
	"go/types"

	"github.com/dave/dst"

	"github.com/acc/acc/rewrite/analysis"
)

// counted emits a loop that pays for its trips at once, so that nothing is
// added inside it. Its init has been emitted. A long run goes in strips, with
// a poll between them, so that a stop still comes soon.
//
//	for i := 0; i < n; i++ {
//		sum += x[i]
//	}
//
// becomes
//
//	i := 0
//	if n-i <= strip {
//		acc.Charge((n - i) * 5)
//		for ; i < n; i++ {
//			sum += x[i]
//		}
//	} else {
//		for i < n {
//			end := min(n, i+strip)
//			if acc.Spend((end - i) * 5) { acc.Refill() }
//			for ; i < end; i++ {
//				sum += x[i]
//			}
//		}
//	}
//
// The first copy is the source's own loop, so the compiler proves as much about it.
func (l *lowerer) counted(loop *dst.ForStmt, plan *analysis.Loop) {
	test := loop.Cond.(*dst.BinaryExpr)
	counter := l.about(unparen(test.X)).variable
	stride, towards := plan.Step, token.ADD
	if stride < 0 {
		stride, towards = -stride, token.SUB
	}
	span := number(plan.Strip() * stride)
	// In unsigned arithmetic this cannot overflow, and it is huge if the loop makes no trip.
	distance := func(bound dst.Expr) dst.Expr {
		from, to := l.convert(types.Uint64, l.use(counter)), l.convert(types.Uint64, bound)
		if towards == token.SUB {
			from, to = to, from
		}
		return binary(to, token.SUB, from)
	}
	price := func(bound dst.Expr) dst.Expr {
		trips := l.convert(types.Int64, distance(bound))
		inclusive := test.Op == token.LEQ || test.Op == token.GEQ
		if extra := stride - map[bool]int{false: 1}[inclusive]; extra > 0 {
			trips = paren(binary(trips, token.ADD, number(extra)))
		}
		if stride > 1 {
			trips = binary(trips, token.QUO, number(stride))
		}
		return binary(trips, token.MUL, number(plan.Cost))
	}
	// As a variable, a negative constant converts too.
	limit := l.about(l.temporary(clone(l.unit, test.Y), counter.typ)).variable

	loop.Init, loop.Body.List = nil, l.list(loop.Body.List)
	l.annotate(loop).counted = true
	end := l.local("End", counter.typ)
	strip := clone(l.unit, loop)
	strip.Cond = binary(l.use(counter), test.Op, l.use(end))
	strips := &dst.ForStmt{Cond: binary(l.use(counter), test.Op, l.use(limit)), Body: block(
		define(l.declaration(end), l.use(limit)),
		when(binary(distance(l.use(end)), token.GTR, span), assign(l.use(end), binary(l.use(counter), towards, clone(l.unit, span)))),
		l.payAndPoll(l.f, price(l.use(end)), true),
		strip,
	)}
	short := when(binary(distance(l.use(limit)), token.LEQ, clone(l.unit, span)), l.pay(price(l.use(limit))), loop)
	short.Else = block(strips)
	l.emit(short)
}
