package rewrite

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"

	"github.com/acc/acc/rewrite/analysis"
	"github.com/acc/acc/rewrite/gotool"
	"github.com/acc/acc/rewrite/passes"
	"github.com/acc/acc/rtlib/goruntime/patch"
)

// typeCheck checks a package against its imports as they were rewritten and compiled.
func typeCheck(path, language, goarch string, files []patch.File, imports *gotool.ImportConfig) (*analysis.Package, []passes.Source, error) {
	pkg := &analysis.Package{Fset: token.NewFileSet(), Sizes: types.SizesFor("gc", goarch), Info: &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Implicits: map[ast.Node]types.Object{}, Selections: map[*ast.SelectorExpr]*types.Selection{},
		Scopes: map[ast.Node]*types.Scope{}, FileVersions: map[*ast.File]string{},
	}}
	var sources []passes.Source
	for _, file := range files {
		// Given a folder, the parser would join it to the names in line directives, which the compiler does not.
		syntax, err := parser.ParseFile(pkg.Fset, filepath.Base(file.Name), file.Text, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, nil, err
		}
		pkg.Files, sources = append(pkg.Files, syntax), append(sources, passes.Source{Syntax: syntax, Path: file.Name, Text: file.Text})
	}
	compiled := importer.ForCompiler(pkg.Fset, "gc", imports.Open)
	config := types.Config{GoVersion: language, Sizes: pkg.Sizes, Importer: importFunc(func(path string) (*types.Package, error) {
		return compiled.Import(imports.Resolve(path))
	})}
	var err error
	pkg.Types, err = config.Check(path, pkg.Fset, pkg.Files, pkg.Info)
	return pkg, sources, err
}

type importFunc func(path string) (*types.Package, error)

func (f importFunc) Import(path string) (*types.Package, error) { return f(path) }
