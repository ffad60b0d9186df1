// Package analysis decides, for the functions of one package, what each part
// costs, where the charges and polls go, and which calls may stop. It changes nothing.
//
// A function is one of three kinds:
//
//   - A small one is left as it is, so that it still inlines. Its callers pay for it.
//   - A bounded one always returns soon. It pays for itself, and never polls.
//   - Any other may stop: it loops, recurses, blocks, or calls what may stop.
package analysis

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/acc/acc/rtlib/goruntime/patch"
)

// A Package is a type-checked package.
type Package struct {
	Fset  *token.FileSet
	Files []*ast.File
	Types *types.Package
	Info  *types.Info
	Sizes types.Sizes
	// Standard is set for the packages of the Go installation.
	Standard bool
	// KeepFrames is set for the race detector, which must not see a frame return that it did not see called.
	KeepFrames bool
	// Assembly holds the names of the functions that are written in assembly.
	Assembly map[string]bool

	perCPU map[*token.File]bool
}

// A Plan is the result of the analysis.
type Plan struct {
	*Package
	Functions map[ast.Node]*Function // by declaration or literal
	// Stops holds the calls and receives at which a goroutine may stop.
	Stops map[ast.Expr]Stop
	// Charges holds what is to be paid in front of a statement.
	Charges map[ast.Stmt]int
	Labels  map[*ast.LabeledStmt]Label
	Loops   map[ast.Stmt]*Loop
	// Opaque holds the calls of code that is not rewritten and whose time depends on a size.
	Opaque map[*ast.CallExpr]bool
	Usage

	declared map[*types.Func]*Function
	imported Facts
}

// A Stop says how a goroutine that has stopped in an expression is resumed.
type Stop uint8

// The kinds of Stop.
const (
	InCallee Stop = iota + 1 // the callee's frame is resumed
	Retried                  // the operation is tried again, unless a callee's frame was saved
)

// A Label is the target of a goto.
type Label struct {
	Cost int
	Poll bool // some goto comes back to it
}

// A Function is a declared function or a literal.
type Function struct {
	Fact
	Node ast.Node
	Body *ast.BlockStmt
	// Cost is what it pays on entry.
	Cost  int
	Polls bool // on entry
	// Small functions get no charges.
	Small bool
	// Verbatim functions are too close to the runtime to take charges or polls.
	Verbatim bool
	// Pinned says why a goroutine cannot be saved inside it, if it cannot.
	Pinned string
	// Guarded is set if one of its deferred calls may stop.
	Guarded bool
	// Forwards is set if it may stop only in calls whose results it returns.
	Forwards bool
	// Adapted functions are rebuilt by the agent, and need no save points.
	Adapted bool

	state   progress
	standIn *Fact // what callers take it for, if it is per CPU
}

// NeedsFrame reports whether an image must hold the function's variables when a goroutine stops in it.
func (f *Function) NeedsFrame() bool { return f.Stops && !f.Adapted && !f.Forwards }

type progress uint8

const (
	pending progress = iota
	underWay
	finished
)

// Analyze plans the instrumentation of a package.
func Analyze(pkg *Package) *Plan {
	p := &Plan{
		Package:   pkg,
		Functions: map[ast.Node]*Function{},
		Stops:     map[ast.Expr]Stop{},
		Charges:   map[ast.Stmt]int{},
		Labels:    map[*ast.LabeledStmt]Label{},
		Loops:     map[ast.Stmt]*Loop{},
		Opaque:    map[*ast.CallExpr]bool{},
		Usage:     findUsage(pkg),
		declared:  map[*types.Func]*Function{},
		imported:  importFacts(pkg.Types),
	}
	var all []*Function
	for _, file := range pkg.Files {
		all = append(all, p.declareFunctions(file)...)
	}
	for _, f := range all {
		p.analyze(f)
	}
	return p
}

func (p *Plan) declareFunctions(file *ast.File) (all []*Function) {
	generated := IsCgoGlue(p.Fset, file)
	links := Linknames(file)
	for _, decl := range file.Decls {
		verbatim := generated
		if d, ok := decl.(*ast.FuncDecl); ok {
			f := p.declare(d, links[d.Name.Name], generated)
			all, verbatim = append(all, f), f.Verbatim
		}
		for n := range ast.Preorder(decl) {
			if literal, ok := n.(*ast.FuncLit); ok {
				f := &Function{Node: literal, Body: literal.Body, Verbatim: verbatim}
				if verbatim {
					f.Pinned = "it is part of a function that must stay as it is"
				}
				p.Functions[literal], all = f, append(all, f)
			}
		}
	}
	return all
}

func (p *Plan) declare(d *ast.FuncDecl, link string, generated bool) *Function {
	f := &Function{Node: d, Body: d.Body}
	p.Functions[d] = f
	if object, ok := p.Info.Defs[d.Name].(*types.Func); ok {
		p.declared[object] = f
	}
	path, name := p.Types.Path(), patch.FuncName(d)
	if d.Recv != nil {
		link = ""
	}
	switch pragma := lowLevelPragma(d); {
	case generated:
		f.Verbatim, f.state, f.Fact = true, finished, Fact{Prepaid: costCall, Worst: foreignRun}
	case p.Standard && patch.Intrinsic(path, name):
		f.Verbatim, f.state, f.Prepaid = true, finished, costOperation
	case d.Body == nil:
		f.state, f.Prepaid = finished, costCall
		inRuntime := link == "" || strings.HasPrefix(link, "runtime.")
		f.Stops = !p.Assembly[name] && (!p.Standard || !inRuntime || patch.Blocks(path, name))
		if p.Assembly[name] && !p.Standard {
			f.Worst = foreignRun
		}
	case p.Standard && patch.Adapts(path, name):
		f.Verbatim, f.Adapted = true, true
	case pragma != "" && (p.Standard || pragma != "norace"):
		f.Verbatim, f.Pinned = p.Standard, "it is marked go:"+pragma
	case p.Standard && link != "":
		// The package that calls it takes it for part of the runtime.
		f.Pinned = "it is linked into another package"
	}
	p.declarePerCPU(d, f)
	return f
}

// lowLevelPragma returns the directive, if any, by which a function relies on how it is compiled.
func lowLevelPragma(d *ast.FuncDecl) string {
	if d.Doc == nil {
		return ""
	}
	found := ""
	for _, comment := range d.Doc.List {
		switch name, _ := strings.CutPrefix(strings.TrimSpace(comment.Text), "//go:"); name {
		case "nosplit", "uintptrescapes", "uintptrkeepalive", "cgo_unsafe_args", "systemstack":
			return name
		case "norace":
			found = name
		}
	}
	return found
}

// IsCgoGlue reports whether cgo wrote the whole file.
func IsCgoGlue(fset *token.FileSet, file *ast.File) bool {
	// From the build cache it has no name to go by, but only it declares this function.
	return strings.HasPrefix(fset.File(file.Pos()).Name(), "_cgo_") || slices.ContainsFunc(file.Decls, func(decl ast.Decl) bool {
		f, ok := decl.(*ast.FuncDecl)
		return ok && f.Name.Name == "_cgo_runtime_cgocall"
	})
}

// Linknames maps local names to the symbols that go:linkname directives give them.
func Linknames(file *ast.File) map[string]string {
	links := map[string]string{}
	for _, group := range file.Comments {
		for _, comment := range group.List {
			if rest, ok := strings.CutPrefix(comment.Text, "//go:linkname "); ok {
				if words := strings.Fields(rest); len(words) == 2 {
					links[words[0]] = words[1]
				}
			}
		}
	}
	return links
}

// Metered reports whether the package gets charges and polls.
func (p *Package) Metered() bool { return !p.Standard || !patch.Unmetered(p.Types.Path()) }

const (
	// smallLimit is the most that a function may cost and still be left as it is.
	smallLimit = 64
	// longestRun is about the most that is spent between two polls.
	longestRun = 1 << 16
	// foreignRun stands for the unknown time of C or assembly, so that a loop that calls either polls on every trip.
	foreignRun = 2 * freeLimit
)

func (p *Plan) analyze(f *Function) {
	if f.state != pending {
		return
	}
	f.state = underWay
	w := &walker{Plan: p, function: f, metered: p.Metered() && !f.Verbatim}
	w.findLabels(f.Body)
	c := w.list(f.Body.List)
	f.state = finished

	f.Polls = w.metered && c.worst > longestRun
	// If it may stop already, it was called while it was being analysed.
	f.Forwards = c.stops && !f.Stops && !f.Adapted && w.forwards(c)
	f.Polls = f.Polls || w.metered && w.cycles && !f.Forwards
	f.Stops = f.Stops || f.Polls || f.Adapted || c.stops
	f.Small = !w.metered || f.Forwards || !f.Stops && c.average <= smallLimit
	switch {
	case !w.metered:
		f.Prepaid = costUnmetered
	case f.Small:
		f.Prepaid = c.average
	default:
		f.Cost = c.entry + costCall
	}
	if !f.Polls {
		f.Worst = max(c.worst-f.Prepaid, 0)
	}
}
