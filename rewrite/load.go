package rewrite

import (
	"errors"
	"go/ast"
	"os"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/acc/acc/rewrite/analysis"
	"github.com/acc/acc/rewrite/passes"
	"github.com/acc/acc/rtlib/goruntime/patch"
)

// A loaded package is ready to be rewritten outside a build.
type loaded struct {
	*analysis.Package
	sources []passes.Source
	options passes.Options
}

// load type-checks the packages that the invocation names, against their rewritten imports.
func (v *Invocation) load(patterns []string) ([]loaded, error) {
	t, err := v.findToolchain()
	if err != nil {
		return nil, err
	}
	s, err := t.prepare(v.Features, "")
	if err != nil {
		return nil, err
	}
	flags := flagSet(v.flags)
	roots, err := packages.Load(&packages.Config{
		Mode: packages.NeedName | packages.NeedFiles | packages.NeedCompiledGoFiles | packages.NeedImports | packages.NeedModule |
			packages.NeedTypes | packages.NeedTypesSizes | packages.NeedSyntax | packages.NeedTypesInfo,
		Dir:        t.dir,
		BuildFlags: append(flags.words(named(slices.Concat(loadFlags, sharedFlags)...)), s.toolexecFlag()),
	}, patterns...)
	if err != nil {
		return nil, err
	}
	var all []loaded
	for _, p := range roots {
		if len(p.Errors) > 0 {
			return nil, errors.New(strings.TrimPrefix(p.Errors[0].Error(), "-: "))
		}
		if patch.InRuntime(p.PkgPath) {
			continue
		}
		l, err := s.describe(p, t.env["GOROOT"])
		if err != nil {
			return nil, err
		}
		all = append(all, l)
	}
	return all, nil
}

func (s *session) describe(p *packages.Package, goroot string) (loaded, error) {
	l := loaded{options: s.options(p.PkgPath), Package: &analysis.Package{
		Fset: p.Fset, Files: p.Syntax, Types: p.Types, Info: p.TypesInfo, Sizes: p.TypesSizes,
		Standard: p.Module == nil && strings.HasPrefix(p.Dir, goroot), Assembly: map[string]bool{},
	}}
	l.options.Readable = true
	hasAssembly := slices.ContainsFunc(p.OtherFiles, func(name string) bool { return strings.HasSuffix(name, ".s") })
	for _, syntax := range p.Syntax {
		path := p.Fset.File(syntax.Pos()).Name()
		text, err := os.ReadFile(path)
		if err != nil {
			return l, err
		}
		l.sources = append(l.sources, passes.Source{Syntax: syntax, Path: path, Text: text})
		links := analysis.Linknames(syntax)
		for _, decl := range syntax.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Body == nil && hasAssembly && links[f.Name.Name] == "" {
				l.Assembly[f.Name.Name] = true
			}
		}
	}
	return l, nil
}
