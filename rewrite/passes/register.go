package passes

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path"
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
	var imported []string
	for _, p := range r.Types.Imports() {
		imported = append(imported, symbolPrefix(p))
	}
	// All is in code, since static data is not always set up before the runtime needs this.
	acc := r.prefix
	fmt.Fprintf(text, "\nfunc init() {\n%s.AccRegister(%[1]s.AccPackage{\nPath: %q,\nImports: %q,\n", acc, symbolPrefix(r.Types), strings.Join(imported, " "))
	if r.Linked {
		text.WriteString("Linked: true,\n")
	}
	text.WriteString(r.cpuFields())
	fmt.Fprintf(text, "Globals: func(%sAdd %[1]s.AccAddGlobal) {\n", acc)
	for _, v := range r.globals() {
		fmt.Fprintf(text, "%sAdd(%q, &%[2]s, %s)\n", acc, v.Name(), r.role(v))
	}
	text.WriteString("},\n})\n}\n")

	imports := r.added.importsFor(text.String())
	for _, extra := range r.Imports {
		imports += "; import _ " + strconv.Quote(extra)
	}
	// Generic aliases need a recent language version, whatever the module's is.
	return []byte("//go:build go1.26\n\npackage " + r.Types.Name() + imports + "\n" + text.String())
}

// symbolPrefix returns the path as the linker spells it, and so sorts it.
func symbolPrefix(pkg *types.Package) string {
	folder, last := path.Split(pkg.Path())
	return folder + strings.ReplaceAll(last, ".", "%2e")
}

// globals returns the package-level variables that are the package's own.
func (r *rewriter) globals() (variables []*types.Var) {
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
						variables = append(variables, r.Info.Defs[name].(*types.Var))
					}
				}
			}
		}
	}
	return variables
}

func (r *rewriter) ownsGlobal(v types.Object, link string) bool {
	if link != "" {
		dot := strings.LastIndex(link, ".")
		return dot > 0 && !patch.InRuntime(link[:dot])
	}
	return v.Name() != "_"
}
