// Package passes rewrites the source of one package, as package analysis has planned.
//
// Each declaration that must change is a unit. It is turned into a dst tree,
// goes through the passes, and is printed back in its place; the rest of the
// file stays as it is, byte for byte.
//
//	bind.go, localtypes.go   give every local a name that hides no other
//	charge.go, sizes.go      add charges and polls
//	rangefunc.go             turn ranges over functions into calls
//	capture.go               find the variables that must be saved by address
//	lower.go, order.go, ...  put each call that may stop in a statement of its own
//	flatten.go, liveness.go  find what is live at each of those save points
//	resume.go                write the function that carries on from any of them
//	save.go                  make each save point hand over its variables
//	lines.go                 keep the original line numbers
//
// So a function that may stop,
//
//	func sum(list *node) int {
//		if list == nil {
//			return 0
//		}
//		return list.value + sum(list.next)
//	}
//
// keeps its signature, and runs much as before:
//
//	func sum(list *node) int {
//		if acc.Spend(9) {
//			acc.Refill()
//			if acc.Saving { /* hand over list, at save point 1 */ }
//		}
//		if list == nil {
//			return 0
//		}
//		t1 := sum(list.next)
//		if acc.Saving { /* hand over list, at save point 2 */ }
//		return list.value + t1
//	}
//
// Beside it stands a resume function, which runs only after a restore.
package passes

import (
	"go/ast"
	"go/token"
	"go/types"
	"strings"

	"github.com/acc/acc/rewrite/analysis"
	"github.com/acc/acc/rewrite/typenames"
)

// Options says what to add to a package.
type Options struct {
	Charge bool // charges and polls
	Move   bool // save points, which need Charge
	// Reference charges counted loops trip by trip, which must come to the same units.
	Reference bool
	// Readable leaves out line directives.
	Readable bool
	// Linked marks one of acc's own packages.
	Linked bool
	// Imports are further packages to import, for their effects.
	Imports []string
	// Embedded holds the files that the package embeds, by name.
	Embedded map[string][]byte
}

// A Source is a file of the package.
type Source struct {
	Syntax *ast.File
	Path   string
	Text   []byte
}

// A Result is a rewritten package.
type Result struct {
	// Files holds the text for each source, or nil where that is unchanged.
	Files [][]byte
	// Added is one more file, to be compiled last.
	Added []byte
	// Units holds each declaration that was rewritten.
	Units []Unit
	// Pinned lists the functions inside which a goroutine cannot be saved.
	Pinned []Pinned
}

// A Unit is a rewritten declaration, with those that were generated for it.
type Unit struct{ Name, Text string }

// A Pinned function may stop, but has no save points.
type Pinned struct {
	At           token.Pos
	Name, Reason string
}

// A rewriter holds what the files of a package share.
type rewriter struct {
	*analysis.Plan
	Options
	// prefix starts every generated name, and is in none of the package's own.
	prefix string
	index  *typenames.Index
	added  *file
	serial map[string]int // by namespace
	taken  map[string]bool
	result Result
	cpuRecords
}

// Rewrite rewrites a package, whose files are the sources.
func Rewrite(pkg *analysis.Package, sources []Source, options Options) Result {
	r := &rewriter{Plan: &analysis.Plan{Package: pkg}, Options: options, prefix: freePrefix(sources), taken: map[string]bool{}}
	r.serial, r.declarations, r.initialisers = map[string]int{}, map[*types.Var]uint32{}, map[ast.Expr]string{}
	r.index = typenames.NewIndex(pkg.Types)
	r.added = r.newFile(nil)
	r.result.Files = make([][]byte, len(sources))
	if options.Charge {
		r.Plan = analysis.Analyze(pkg)
		for i := range sources {
			r.result.Files[i] = r.newFile(&sources[i]).rewrite()
		}
	}
	r.result.Added = r.register()
	return r.result
}

func freePrefix(sources []Source) string {
	prefix := "_acc"
	for _, source := range sources {
		if !strings.Contains(string(source.Text), prefix) {
			continue
		}
		for n := range ast.Preorder(source.Syntax) {
			for name, ok := n.(*ast.Ident); ok && strings.Contains(name.Name, prefix); {
				prefix = "_" + prefix
			}
		}
	}
	return prefix
}
