package passes

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/types"
	"go/version"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/acc/acc/rewrite/typenames"
)

// A file is a source file that is being rewritten, or the one that is added.
type file struct {
	*rewriter
	source   *Source
	known    map[*types.Package]string // the names of its imports
	imports  map[string]string         // those to add, by name
	appended strings.Builder
}

func (r *rewriter) newFile(source *Source) *file {
	f := &file{rewriter: r, source: source, known: map[*types.Package]string{}, imports: map[string]string{r.prefix: "runtime"}}
	if source != nil {
		for _, spec := range source.Syntax.Imports {
			if name := r.Info.PkgNameOf(spec); name != nil && name.Name() != "." && name.Name() != "_" {
				f.known[name.Imported()] = name.Name()
			}
		}
	}
	return f
}

func (f *file) importName(pkg *types.Package) string {
	if f.known[pkg] == "" {
		name := f.prefix + strconv.Itoa(len(f.imports)) + "_" + pkg.Name()
		f.known[pkg], f.imports[name] = name, pkg.Path()
	}
	return f.known[pkg]
}

// importsFor returns declarations of the added imports that text uses.
func (f *file) importsFor(text string) (declarations string) {
	for _, name := range slices.Sorted(maps.Keys(f.imports)) {
		if strings.Contains(text, name+".Acc") || name != f.prefix && strings.Contains(text, name+".") {
			declarations += fmt.Sprintf("; import %s %q", name, f.imports[name])
		}
	}
	return declarations
}

// redeclared reports whether the package has given a predeclared name another meaning.
func (f *file) redeclared(name string) bool {
	return f.Types.Scope().Lookup(name) != nil || f.source != nil && f.Info.Scopes[f.source.Syntax].Lookup(name) != nil
}

func (f *file) namer(local func(*types.TypeName) (string, []string)) *typenames.Namer {
	return &typenames.Namer{Index: f.index, Import: f.importName, Local: local, Universal: func(name string) string {
		if f.redeclared(name) {
			return f.prefix + ".Acc_" + name
		}
		return name
	}}
}

// sharesLoopVariables reports whether the file is from before each trip had its own.
func (f *file) sharesLoopVariables() bool {
	v := f.Info.FileVersions[f.source.Syntax]
	return v != "" && version.Compare(v, "go1.22") < 0
}

// rewrite returns the file's new text, or nil if it needs none.
func (f *file) rewrite() []byte {
	syntax, text := f.source.Syntax, f.source.Text
	offset := f.Fset.File(syntax.Pos()).Offset
	clause := offset(syntax.Name.End())
	var body strings.Builder
	copied := clause
	ast.Inspect(syntax, func(n ast.Node) bool {
		if f.Functions[n] == nil {
			return true
		}
		if rewritten := f.rewriteUnit(n); rewritten != "" {
			body.Write(text[copied:offset(n.Pos())])
			body.WriteString(rewritten + f.directive(n.End(), ""))
			copied = offset(n.End())
		}
		return false
	})
	if f.noteCPUs(); copied == clause && f.appended.Len() == 0 {
		return nil
	}
	body.Write(text[copied:])
	body.WriteString(f.appended.String())

	var out bytes.Buffer
	out.Write(text[:clause])
	out.WriteString(f.importsFor(body.String()))
	out.WriteString(body.String())
	return out.Bytes()
}
