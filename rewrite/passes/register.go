package passes

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"strconv"
	"strings"

	"github.com/acc/acc/rewrite/analysis"
	"github.com/acc/acc/rewrite/typenames"
	"github.com/acc/acc/rtlib/goruntime/patch"
)

// register writes the added file. It tells the runtime of the package and its
// variables, and tells importers what they need to know to be rewritten.
func (r *rewriter) register() []byte {
	text := &r.added.appended
	if r.Charge && r.Types.Path() != "main" {
		reachable := typenames.Reachable(r.Types)
		fmt.Fprintf(text, "\nconst %s = %q\n\n", analysis.FactsName(r.Types), r.ExportFacts(reachable))
		text.WriteString(r.added.namer(nil).Aliases(reachable))
	}
	acc := r.prefix
	fmt.Fprintf(text, "\nvar %sPackage = %s.AccPackage{\nPath: %q,\nLinked: 0 %s 0,\nImports: []%s.Acc_string{",
		acc, acc, r.Types.Path(), map[bool]string{true: "==", false: "!="}[r.Linked], acc)
	for _, imported := range r.Types.Imports() {
		fmt.Fprintf(text, "%q, ", imported.Path())
	}
	fmt.Fprintf(text, "},\nGlobals: []%s.AccGlobal{\n", acc)
	for _, name := range r.globals() {
		kept := ""
		if r.Standard && patch.Kept(r.Types.Path(), name) {
			kept = ", Kept: true"
		}
		fmt.Fprintf(text, "{Name: %q, Pointer: &%s%s},\n", name, name, kept)
	}
	fmt.Fprintf(text, "},\n}\n\nfunc init() { %s.AccRegister(&%sPackage) }\n", acc, acc)

	imports := r.added.importsFor(text.String())
	for _, path := range r.Imports {
		imports += "; import _ " + strconv.Quote(path)
	}
	// Generic aliases need a recent language version, whatever the module's is.
	return []byte("//go:build go1.26\n\npackage " + r.Types.Name() + imports + "\n" + text.String())
}

// globals returns the package-level variables that are the package's own.
func (r *rewriter) globals() (names []string) {
	if !r.Move {
		return nil
	}
	for _, syntax := range r.Files {
		if analysis.IsCgoGlue(r.Fset, syntax) {
			continue
		}
		links := analysis.Linknames(syntax)
		for _, decl := range syntax.Decls {
			group, ok := decl.(*ast.GenDecl)
			if !ok || group.Tok != token.VAR {
				continue
			}
			for _, spec := range group.Specs {
				for _, name := range spec.(*ast.ValueSpec).Names {
					if r.ownsGlobal(r.Info.Defs[name], links[name.Name]) {
						names = append(names, name.Name)
					}
				}
			}
		}
	}
	return names
}

func (r *rewriter) ownsGlobal(v types.Object, link string) bool {
	if link != "" {
		dot := strings.LastIndex(link, ".")
		return dot > 0 && !patch.InRuntime(link[:dot])
	}
	return v.Name() != "_"
}
