package passes

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/acc/acc/rewrite/analysis"
	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/rtlib/goruntime/patch"
)

// This file records what a restore on another CPU needs to know.
//
// A variable of a per-CPU file that never changes, such as
//
//	var useAVX = cpu.X86.HasAVX
//
// stays behind. A job that arrives from another CPU runs this one's initialisers:
//
//	func initialise0() { useAVX = cpu.X86.HasAVX }

func shortDigest(parts ...any) uint32 {
	return crc32.ChecksumIEEE(fmt.Appendln(nil, parts...))
}

func (f *file) textOf(n ast.Node) string {
	offset := f.Fset.File(n.Pos()).Offset
	return string(f.source.Text[offset(n.Pos()):offset(n.End())])
}

// signature sums up what a frame's save points mean. It is the tag of the frame's
// header, so that a frame resumes only in a build that has rewritten its function alike.
func (g *flow) signature() string {
	file := g.Fset.File(g.root.Pos())
	parts := []any{file.Name(), file.Offset(g.root.Pos()), g.root.End() - g.root.Pos(), len(g.steps)}
	for _, p := range g.points {
		parts = append(parts, p.stop, g.after[p], max(p.at-g.root.Pos(), 0))
	}
	if g.PerCPU(g.root.Pos()) {
		g.perCPUFrames = true
		parts = append(parts, g.textOf(g.root))
	}
	return strconv.FormatUint(uint64(shortDigest(parts...)), 36)
}

// namespace keeps the numbers that a per-CPU file gives out from shifting those of the others.
func (u *unit) namespace() string {
	if u.PerCPU(u.root.Pos()) {
		return "0"
	}
	return ""
}

// cpuRecords is what has been found out about the package's files.
type cpuRecords struct {
	unsettled    map[*types.Var]bool
	shared       []string // control.SourceRecord's entries
	perCPUFiles  []string
	perCPUFrames bool
	declarations map[*types.Var]uint32 // digests, of the per-CPU variables
	initialisers map[ast.Expr]string   // functions, by the expression that each evaluates
	// blockers are the variables that keep the package from being initialised for a job that arrives.
	blockers []string
}

func (r *rewriter) isSettled(v *types.Var) bool {
	if r.unsettled == nil {
		r.unsettled = r.Unsettled()
	}
	return !r.unsettled[v]
}

// staysBehind reports whether a variable is left out when the job moves to another CPU.
func (r *rewriter) staysBehind(v *types.Var) bool {
	return patch.DescribesCPU(r.Types.Path()) || r.PerCPU(v.Pos()) && (r.Standard || r.isSettled(v))
}

// role spells the last argument of the call that registers a variable.
func (r *rewriter) role(v *types.Var) string {
	role := r.prefix + ".AccSaved"
	switch {
	case r.Standard && patch.Kept(r.Types.Path(), v.Name()):
		return r.prefix + ".AccKept"
	case r.staysBehind(v):
		return r.prefix + ".AccPerCPU"
	case r.isSettled(v):
		role = r.prefix + ".AccSettled"
	}
	if digest := r.declarations[v]; digest != 0 {
		role += fmt.Sprintf("|%#x", digest&^0xff)
	}
	return role
}

// noteCPUs looks at the file, and appends the initialisers of a per-CPU one.
func (f *file) noteCPUs() {
	syntax := f.source.Syntax
	if !f.Move || analysis.IsCgoGlue(f.Fset, syntax) {
		return
	}
	name := f.FileName(syntax.Pos())
	if !f.PerCPU(syntax.Pos()) {
		// What cgo and the coverage tool have made of a file names the folder that it was in.
		if !f.Standard {
			f.shared = append(f.shared, control.SourceEntry(name, shortDigest(withoutLineDirectives(f.source.Text))))
		}
		f.noteConditions()
		return
	}
	if patch.DescribesCPU(f.Types.Path()) {
		return
	}
	f.perCPUFiles = append(f.perCPUFiles, name)
	ast.PreorderStack(syntax, nil, func(n ast.Node, stack []ast.Node) bool {
		switch n := n.(type) {
		case *ast.ValueSpec:
			if f.Global(n.Names[0]) != nil || n.Names[0].Name == "_" && len(stack) == 2 {
				f.noteDeclaration(n)
			}
		case *ast.Ident:
			// Run again, that init would undo what the program has since done.
			if v := f.Global(n); v != nil && !f.Standard && f.SetForCPU(n, stack) && !f.isSettled(v) {
				f.blockers = append(f.blockers, v.Name())
			}
		}
		return true
	})
}

func withoutLineDirectives(text []byte) string {
	var b strings.Builder
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "//line ") {
			b.WriteString(line)
		}
	}
	return b.String()
}

func (f *file) noteDeclaration(spec *ast.ValueSpec) {
	parts := []any{f.textOf(spec)}
	for _, value := range spec.Values {
		for n := range ast.Preorder(value) {
			// The same words may mean something else in the other build.
			name, _ := n.(*ast.Ident)
			if used := f.Info.Uses[name]; used != nil && used.Pkg() != nil && used.Parent() == used.Pkg().Scope() {
				if _, isVariable := used.(*types.Var); isVariable || used.Pkg() == f.Types && f.PerCPU(used.Pos()) {
					parts = append(parts, f.FileName(spec.Pos()))
				}
			}
		}
	}
	for _, name := range spec.Names {
		if v := f.Global(name); v != nil {
			f.declarations[v] = shortDigest(parts...)
		}
	}
	for i, value := range spec.Values {
		names := spec.Names
		if len(spec.Values) == len(names) {
			names = names[i : i+1]
		}
		f.addInitialiser(names, value)
	}
}

func (f *file) addInitialiser(names []*ast.Ident, value ast.Expr) {
	if f.isStatic(value) {
		return
	}
	for n := range ast.Preorder(value) {
		if _, literal := n.(*ast.FuncLit); literal { // a copy of it would not be rewritten
			f.blockers = append(f.blockers, names[0].Name)
			return
		}
	}
	var targets []string
	for _, name := range names {
		targets = append(targets, name.Name)
	}
	function := f.prefix + "Initialise" + strconv.Itoa(len(f.initialisers))
	f.initialisers[value] = function
	fmt.Fprintf(&f.appended, "\n\nfunc %s() { %s = %s }\n", function, strings.Join(targets, ", "), f.textOf(value))
}

// isStatic reports whether the compiler is sure to put e's value in the executable.
func (f *file) isStatic(e ast.Expr) bool {
	if known := f.Info.Types[e]; known.Value != nil || known.IsNil() {
		return true
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.FuncLit:
		return true
	case *ast.Ident:
		_, isFunction := f.Info.Uses[e].(*types.Func)
		return isFunction
	case *ast.KeyValueExpr:
		return f.isStatic(e.Value)
	case *ast.CompositeLit:
		_, isMap := f.Info.TypeOf(e).Underlying().(*types.Map)
		return !isMap && !slices.ContainsFunc(e.Elts, func(element ast.Expr) bool { return !f.isStatic(element) })
	}
	return false
}

// noteConditions records the func literals whose layout may depend on a constant:
// the compiler drops a branch that is never taken before it sees what a literal captures.
func (f *file) noteConditions() {
	for _, decl := range f.source.Syntax.Decls {
		var literals, conditional []ast.Node
		values := map[ast.Node]string{}
		for n := range ast.Preorder(decl) {
			if value := f.constantCondition(n); value != "" {
				conditional, values[n] = append(conditional, n), value
			}
			if loop, ok := n.(*ast.RangeStmt); ok {
				if _, overFunction := analysis.Core(f.Info.TypeOf(loop.X)).(*types.Signature); overFunction {
					literals = append(literals, n)
				}
			} else if _, ok := n.(*ast.FuncLit); ok {
				literals = append(literals, n)
			}
		}
		for _, literal := range literals {
			var deciding []any
			for _, statement := range conditional {
				if f.decidesCaptures(statement, literal) {
					deciding = append(deciding, values[statement])
				}
			}
			if deciding != nil {
				at := f.Fset.Position(literal.Pos())
				f.shared = append(f.shared, control.LiteralEntry(at.Filename, at.Line, shortDigest(deciding...)))
			}
		}
	}
}

// constantCondition returns the values of the constants by which n chooses what to run.
func (f *file) constantCondition(n ast.Node) (values string) {
	var tests []ast.Expr
	switch n := n.(type) {
	case *ast.IfStmt:
		tests = []ast.Expr{n.Cond}
	case *ast.ForStmt:
		tests = []ast.Expr{n.Cond}
	case *ast.SwitchStmt:
		if n.Tag == nil || f.Info.Types[n.Tag].Value != nil {
			tests = []ast.Expr{n.Tag}
			for _, clause := range n.Body.List {
				tests = append(tests, clause.(*ast.CaseClause).List...)
			}
		}
	case *ast.BinaryExpr:
		if n.Op == token.LAND || n.Op == token.LOR {
			tests = []ast.Expr{n.X}
		}
	}
	for len(tests) > 0 {
		test := ast.Unparen(tests[0])
		tests = tests[1:]
		if value := f.Info.Types[test].Value; value != nil {
			values += value.String()
		} else if both, ok := test.(*ast.BinaryExpr); ok && (both.Op == token.LAND || both.Op == token.LOR) {
			tests = append(tests, both.X, both.Y)
		} else if not, ok := test.(*ast.UnaryExpr); ok && not.Op == token.NOT {
			tests = append(tests, not.X)
		}
	}
	return values
}

// decidesCaptures reports whether dropping part of a statement could change which variables a literal captures, or how.
func (f *file) decidesCaptures(statement, literal ast.Node) bool {
	inside := func(at token.Pos, n ast.Node) bool { return n.Pos() <= at && at < n.End() }
	if inside(statement.Pos(), literal) {
		return true
	}
	captured := map[types.Object]bool{}
	for n := range ast.Preorder(literal) {
		name, _ := n.(*ast.Ident)
		if v, ok := f.Info.Uses[name].(*types.Var); ok && analysis.IsLocal(v) && !inside(v.Pos(), literal) && !f.Steady(v) {
			captured[v] = true
		}
	}
	for n := range ast.Preorder(statement) {
		name, _ := n.(*ast.Ident)
		if v, ok := f.Info.Uses[name].(*types.Var); ok && captured[v] && (f.Stores[name] != nil || f.Addressed[v]) {
			return true
		}
	}
	return false
}

// cpuFields returns the fields of the package's registration that concern other CPUs.
func (r *rewriter) cpuFields() string {
	if !r.Move {
		return ""
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(r.Embedded)) {
		r.shared = append(r.shared, control.SourceEntry(name, crc32.ChecksumIEEE(r.Embedded[name])))
	}
	if len(r.shared) > 0 || !r.Standard {
		fmt.Fprintf(&text, "Sources: %q,\n", control.SourceRecord(symbolPrefix(r.Types), r.shared))
	}
	if patch.DescribesCPU(r.Types.Path()) {
		text.WriteString("DescribesCPU: true,\n")
	}
	if len(r.perCPUFiles) == 0 {
		return text.String()
	}
	fmt.Fprintf(&text, "PerCPUFiles: %q,\n", "/"+strings.Join(r.perCPUFiles, "/")+"/")
	if r.perCPUFrames && !r.Standard {
		text.WriteString("PerCPUFrames: true,\n")
	}
	var calls []string
	for _, initialiser := range r.Info.InitOrder {
		if function := r.initialisers[initialiser.Rhs]; function != "" {
			calls = append(calls, fmt.Sprintf("%sAdd(%q, %s)\n", r.prefix, initialiser.Lhs[0].Name(), function))
		}
	}
	if r.Standard && r.Types.Scope().Lookup(patch.ArrivalHook) != nil {
		calls = append(calls, fmt.Sprintf("%sAdd(%q, %s)\n", r.prefix, "_", patch.ArrivalHook))
	}
	if len(calls) > 0 {
		fmt.Fprintf(&text, "Initialisers: func(%sAdd %[1]s.AccAddInitialiser) {\n%s},\n", r.prefix, strings.Join(calls, ""))
	}
	if len(r.blockers) > 0 {
		fmt.Fprintf(&text, "Blocker: %q,\n", r.blockers[0])
	}
	return text.String()
}
