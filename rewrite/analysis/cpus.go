package analysis

import (
	"go/ast"
	"go/build/constraint"
	"go/token"
	"go/types"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/acc/acc/rtlib/goruntime/patch"
)

// An image moves between CPUs only if the code that both builds share has the
// same save points in both. So what is decided about that code must not depend
// on the files that only one of them has: the per-CPU files.

// FileName returns the base name of a file.
func (p *Package) FileName(at token.Pos) string { return filepath.Base(p.Fset.File(at).Name()) }

// PerCPU reports whether at lies in a file that the build for another CPU may lack.
func (p *Package) PerCPU(at token.Pos) bool {
	if p.perCPU == nil {
		p.perCPU = map[*token.File]bool{}
		for _, file := range p.Files {
			p.perCPU[p.Fset.File(file.Pos())] = isPerCPU(p.FileName(file.Pos()), file, p.Standard)
		}
	}
	return p.perCPU[p.Fset.File(at)]
}

func isPerCPU(name string, file *ast.File, standard bool) bool {
	stem, _, _ := strings.Cut(name, ".")
	stem = strings.TrimSuffix(stem, "_test")
	if strings.HasSuffix(stem, "_amd64") || strings.HasSuffix(stem, "_arm64") {
		return true
	}
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if comment.Pos() > file.Package {
				return false
			}
			if constraint.IsGoBuild(comment.Text) {
				expr, err := constraint.Parse(comment.Text)
				return err == nil && variesByCPU(expr, standard)
			}
		}
	}
	return false
}

// variesByCPU reports whether some set of tags makes a constraint hold on just
// one CPU. The go command turns cgo off for another CPU than its own, and the
// standard library works either way, so there that tag goes with the CPU.
func variesByCPU(expr constraint.Expr, standard bool) bool {
	var others []string
	mentionsCPU := false
	expr.Eval(func(tag string) bool { // it visits every tag
		switch cpu, _, _ := strings.Cut(tag, "."); {
		case cpu == "amd64" || cpu == "arm64" || standard && tag == "cgo":
			mentionsCPU = true
		case !slices.Contains(others, tag) && !slices.Contains(otherCPUs, cpu):
			others = append(others, tag)
		}
		return false
	})
	const mostTags = 16
	if !mentionsCPU || len(others) > mostTags {
		return mentionsCPU
	}
	for set := range 1 << len(others) {
		outcomes := map[bool]bool{}
		for _, cpu := range []string{"amd64", "arm64"} {
			for _, optional := range []bool{false, true} {
				outcomes[expr.Eval(func(tag string) bool {
					i := slices.Index(others, tag)
					return tag == cpu || i >= 0 && set>>i&1 != 0 || optional && (strings.HasPrefix(tag, cpu+".") || standard && tag == "cgo")
				})] = true
			}
		}
		if len(outcomes) > 1 {
			return true
		}
	}
	return false
}

var otherCPUs = strings.Fields("386 arm loong64 mips mipsle mips64 mips64le ppc64 ppc64le riscv64 s390x wasm")

// standIn returns what callers take a per-CPU function for, whichever of its variants they get.
//
// Those of the standard library are short, or are assembly on some CPU, so they
// count as assembly and pin their goroutine. Any other may be the program's main loop.
func (p *Plan) standIn(d *ast.FuncDecl) (fact Fact, ok bool) {
	switch {
	case !p.PerCPU(d.Pos()) || d.Body == nil && !p.Assembly[d.Name.Name]:
		return Fact{}, false
	case !p.Standard:
		return Fact{Stops: true, Prepaid: costCall, Worst: foreignRun}, true
	}
	// Those that call the system are alike on each CPU as they are.
	return Fact{Prepaid: costCall}, !patch.CallsSystem(p.Types.Path())
}

// declarePerCPU gives a per-CPU function its stand-in.
func (p *Plan) declarePerCPU(d *ast.FuncDecl, f *Function) {
	if fact, ok := p.standIn(d); ok && !f.Verbatim {
		if f.standIn = &fact; !fact.Stops && f.Pinned == "" {
			f.Pinned = "it is written for one CPU"
		}
	}
}

// seenAs returns what callers know of f.
func (f *Function) seenAs() Fact {
	if f.standIn != nil {
		return *f.standIn
	}
	return f.Fact
}

// notePerCPUCall is told of each call of f, a function of this package.
func (w *walker) notePerCPUCall(e *ast.CallExpr, f *Function) {
	if f.standIn != nil {
		w.Opaque[e] = !w.Standard || f.Body == nil
	}
	// No caller looks into a per-CPU function, so none would notice a cycle through it.
	if own := w.function.standIn; own != nil && own.Stops && f.Body != nil {
		w.mayCycle()
		w.recurses = true
	}
}

// Unsettled returns the package's variables that may change, in themselves or
// in what they point to, once it has been initialised. It errs towards too many,
// but leaves out feature flags, which tests often have a way to switch off.
func (p *Package) Unsettled() map[*types.Var]bool {
	unsettled, flags := map[*types.Var]bool{}, map[*types.Var]bool{}
	for _, file := range p.Files {
		ast.PreorderStack(file, nil, func(n ast.Node, stack []ast.Node) bool {
			if name, ok := n.(*ast.Ident); ok {
				if v := p.Global(name); v != nil {
					unsettled[v] = unsettled[v] || v.Exported() || !p.onlyReads(name, stack)
					flags[v] = flags[v] || types.Identical(v.Type(), types.Typ[types.Bool]) && p.SetForCPU(name, stack)
				}
			}
			return true
		})
	}
	maps.DeleteFunc(unsettled, func(v *types.Var, changes bool) bool { return !changes || flags[v] })
	return unsettled
}

// SetForCPU reports whether name is part of what an init in a per-CPU file assigns to.
func (p *Package) SetForCPU(name *ast.Ident, stack []ast.Node) bool {
	return p.PerCPU(name.Pos()) && inInit(stack) && slices.ContainsFunc(stack, func(n ast.Node) bool {
		_, counts := n.(*ast.IncDecStmt)
		assignment, assigns := n.(*ast.AssignStmt)
		return counts || assigns && name.Pos() < assignment.TokPos
	})
}

// Global returns the package's own variable that name declares or uses, or nil.
func (p *Package) Global(name *ast.Ident) *types.Var {
	if v, ok := p.Info.ObjectOf(name).(*types.Var); ok && v.Parent() == p.Types.Scope() {
		return v
	}
	return nil
}

// onlyReads reports whether a mention of a variable can neither change it after initialisation, nor let other code do so.
func (p *Package) onlyReads(name *ast.Ident, stack []ast.Node) bool {
	var e ast.Expr = name
	for _, parent := range slices.Backward(stack) {
		switch parent := parent.(type) {
		case *ast.ValueSpec:
			if slices.Contains(parent.Names, name) {
				return true
			}
		case *ast.ParenExpr, *ast.StarExpr:
			e = parent.(ast.Expr)
			continue
		case *ast.IndexExpr:
			if parent.X == e {
				e = parent
				continue
			}
		case *ast.SelectorExpr:
			if s := p.Info.Selections[parent]; s.Kind() == types.FieldVal {
				e = parent
				continue
			} else if takesAddress(s) {
				return false
			}
		case *ast.AssignStmt:
			if slices.Contains(parent.Lhs, e) {
				return inInit(stack)
			}
		case *ast.IncDecStmt:
			return inInit(stack)
		case *ast.UnaryExpr:
			if parent.Op == token.AND {
				return false
			}
		case *ast.SliceExpr:
			if parent.X == e {
				return IsString(p.Info.TypeOf(e))
			}
		case *ast.RangeStmt:
			if parent.X != e {
				return inInit(stack)
			}
			if _, isChannel := p.Info.TypeOf(e).Underlying().(*types.Chan); !isChannel {
				return p.isImmutable(parent.Key) && p.isImmutable(parent.Value)
			}
		case *ast.BinaryExpr:
			return true
		case *ast.CallExpr:
			if builtin := BuiltinName(p.Info, parent); builtin == "len" || builtin == "cap" {
				return true
			}
		}
		break
	}
	return p.isImmutable(e)
}

// inInit reports whether the innermost function on a stack of nodes is an init.
func inInit(stack []ast.Node) bool {
	for _, n := range slices.Backward(stack) {
		switch n := n.(type) {
		case *ast.FuncLit:
			return false
		case *ast.FuncDecl:
			return n.Recv == nil && n.Name.Name == "init"
		}
	}
	return false
}

// isImmutable reports whether nothing can be changed through a copy of e's value.
func (p *Package) isImmutable(e ast.Expr) bool {
	return e == nil || p.Info.TypeOf(e) == nil || immutable(p.Info.TypeOf(e))
}

func immutable(t types.Type) bool {
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Kind() != types.UnsafePointer
	case *types.Signature:
		return true
	case *types.Array:
		return immutable(t.Elem())
	case *types.Tuple:
		return immutable(t.At(0).Type()) // the other is a lookup's ok
	case *types.Struct:
		for field := range t.Fields() {
			if !immutable(field.Type()) {
				return false
			}
		}
		return true
	}
	return false
}
