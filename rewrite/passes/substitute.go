package passes

import (
	"go/ast"
	"go/constant"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"github.com/dave/dst"
	"github.com/dave/dst/dstutil"

	"github.com/acc/acc/rewrite/analysis"
)

// substitute makes a statement use the resume function's variables.
func (r *resumer) substitute(s dst.Stmt) dst.Stmt {
	if r.about(s).counted {
		return r.inRegisters(s)
	}
	r.rename(s, r.slot)
	return s
}

// inRegisters runs a counted loop on local copies of its variables, as fast
// as the ordinary function would. Such a loop has no way out but its end.
func (r *resumer) inRegisters(loop dst.Stmt) dst.Stmt {
	var before, after []dst.Stmt
	for _, v := range r.mentioned(loop) {
		before = append(before, define(text(v.name), text(r.slot(v))))
		after = append(after, assign(text(r.slot(v)), text(v.name)))
	}
	r.rename(loop, func(v *variable) string { return v.name })
	return block(slices.Concat(before, one(loop), after)...)
}

func (r *resumer) mentioned(root dst.Node) (list []*variable) {
	dst.Inspect(root, func(n dst.Node) bool {
		if _, isName := n.(*dst.Ident); isName {
			if v := r.about(n).variable; v != nil && r.shared(v) && !slices.Contains(list, v) {
				list = append(list, v)
			}
		}
		return true
	})
	return list
}

// rename points the identifiers under root at the slots of their variables.
func (r *resumer) rename(root dst.Node, slot func(*variable) string) {
	dstutil.Apply(root, func(c *dstutil.Cursor) bool {
		switch n := c.Node().(type) {
		case *dst.FuncLit:
			c.Replace(r.closure(n))
			return false
		case *dst.Ident:
			r.renameOne(n, slot)
		}
		return true
	}, nil)
}

func (r *resumer) renameOne(name *dst.Ident, slot func(*variable) string) {
	known := r.about(name)
	origin, _ := known.origin.(*ast.Ident)
	if v := known.variable; v != nil && r.shared(v) {
		if name.Name = slot(v); v.boxed {
			name.Name = "(*" + name.Name + ")"
		}
	} else if c, ok := r.Info.Uses[origin].(*types.Const); ok && analysis.IsLocal(c) {
		name.Name = r.constant(c)
	}
}

// closure makes a func literal capture what the slots hold now, and not the slots:
//
//	func(total *int) func() { return func() { *total++ } }(frame.total)
func (r *resumer) closure(literal *dst.FuncLit) dst.Expr {
	captured := r.mentioned(literal)
	dst.Inspect(literal, func(n dst.Node) bool {
		if name, ok := n.(*dst.Ident); ok {
			r.renameOne(name, func(v *variable) string { return v.name })
		}
		return true
	})
	if len(captured) == 0 {
		return literal
	}
	maker := &dst.FuncLit{
		Type: &dst.FuncType{Params: &dst.FieldList{}, Results: &dst.FieldList{List: []*dst.Field{{Type: r.typeName(r.typeOf(literal))}}}},
		Body: block(&dst.ReturnStmt{Results: []dst.Expr{literal}}),
	}
	made := call(maker)
	for _, v := range captured {
		maker.Type.Params.List = append(maker.Type.Params.List, &dst.Field{Names: []*dst.Ident{text(v.name)}, Type: text(r.slotType(v))})
		made.Args = append(made.Args, text(r.slot(v)))
	}
	return made
}

// constant spells the exact value of a local constant, with its kind or type.
func (u *unit) constant(c *types.Const) string {
	basic := c.Type().Underlying().(*types.Basic)
	value := c.Val()
	var spelled string
	switch info := basic.Info(); {
	case info&types.IsBoolean != 0:
		spelled = "0 " + map[bool]string{true: "==", false: "!="}[constant.BoolVal(value)] + " 0"
	case info&types.IsString != 0:
		spelled = strconv.Quote(constant.StringVal(value))
	case info&types.IsComplex != 0:
		spelled = exactFloat(constant.Real(value)) + " + 1i*(" + exactFloat(constant.Imag(value)) + ")"
	case info&types.IsFloat != 0:
		spelled = exactFloat(value)
	case basic.Kind() == types.UntypedRune:
		spelled = `'\x00' + ` + constant.ToInt(value).ExactString()
	default:
		spelled = constant.ToInt(value).ExactString()
	}
	if basic.Info()&types.IsUntyped != 0 {
		return "(" + spelled + ")"
	}
	return u.names.Name(c.Type()) + "(" + spelled + ")"
}

func exactFloat(value constant.Value) string {
	exact := constant.ToFloat(value).ExactString()
	if strings.Contains(exact, "p") {
		return exact
	}
	// With a point, the two sides of a fraction are not held to the size of an integer constant.
	return strings.ReplaceAll(exact, "/", ".0/") + ".0"
}
