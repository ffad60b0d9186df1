package rewrite

import (
	"errors"
	"go/ast"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/acc/acc/rewrite/analysis"
	"github.com/acc/acc/rewrite/gotool"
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
func (v *Invocation) load(patterns []string, withStandard bool) ([]loaded, error) {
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
		Mode: packages.NeedName | packages.NeedFiles | packages.NeedCompiledGoFiles | packages.NeedModule |
			packages.NeedImports | packages.NeedDeps | packages.NeedExportFile,
		Dir:        t.dir,
		BuildFlags: append(flags.words(named(slices.Concat(loadFlags, sharedFlags)...)), s.toolexecFlag()),
	}, patterns...)
	if err != nil {
		return nil, err
	}
	for p := range packages.Postorder(roots) {
		if len(p.Errors) > 0 {
			return nil, errors.New(strings.TrimPrefix(p.Errors[0].Error(), "-: "))
		}
	}
	var all []loaded
	for _, p := range roots {
		standard := p.Module == nil && strings.HasPrefix(p.Dir, t.env["GOROOT"])
		if standard && (!withStandard || patch.InRuntime(p.PkgPath)) || len(p.CompiledGoFiles) == 0 {
			continue
		}
		l, err := describe(p, t.env["GOARCH"])
		if err != nil {
			return nil, err
		}
		l.options, l.Standard = s.options(p.PkgPath, standard), standard
		l.options.Readable = true
		all = append(all, l)
	}
	return all, nil
}

func describe(p *packages.Package, goarch string) (l loaded, err error) {
	imports := gotool.NewImportConfig()
	for path, imported := range p.Imports {
		imports.Add(path, imported.PkgPath, imported.ExportFile)
	}
	var files []patch.File
	for _, path := range p.CompiledGoFiles {
		text, err := os.ReadFile(path)
		if err != nil {
			return l, err
		}
		files = append(files, patch.File{Name: path, Text: text})
	}
	language := ""
	if p.Module != nil && p.Module.GoVersion != "" {
		language = "go" + p.Module.GoVersion
	}
	if l.Package, l.sources, err = typeCheck(p.PkgPath, language, goarch, files, imports); err != nil {
		return l, err
	}
	// In a build, the assembler says which functions it defines.
	l.Assembly = map[string]bool{}
	hasAssembly := slices.ContainsFunc(p.OtherFiles, func(name string) bool { return strings.HasSuffix(name, ".s") })
	for _, syntax := range l.Files {
		links := analysis.Linknames(syntax)
		for _, decl := range syntax.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Body == nil && hasAssembly && links[f.Name.Name] == "" {
				l.Assembly[f.Name.Name] = true
			}
		}
	}
	return l, nil
}

// position returns a place in the package with its file's whole path.
func (l loaded) position(at token.Pos) token.Position {
	position := l.Fset.Position(at)
	for _, source := range l.sources {
		if l.Fset.File(source.Syntax.Pos()) == l.Fset.File(at) && !filepath.IsAbs(position.Filename) {
			position.Filename = filepath.Join(filepath.Dir(source.Path), position.Filename)
		}
	}
	return position
}
