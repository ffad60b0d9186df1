// Package patch holds all that acc changes in Go's runtime and standard
// library, and all that it assumes about them: the files under _added, the
// tables in edits.go and away.go, and the lists in facts.go.
//
// Nothing is written to the Go installation. The changed text goes to the
// compiler in place of the original.
package patch

import (
	"bytes"
	"embed"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"slices"
	"strings"
)

//go:embed all:_added
var added embed.FS

// A File is a source file of a package.
type File struct {
	Name string
	Text []byte
}

// A Build says what the patched library is for.
type Build struct {
	GOOS, GOARCH          string
	Metered, Memory, Move bool
	// Linked holds the sources of the packages that are linked into programs.
	Linked fs.FS
}

// Apply edits the files of a standard package in place, and returns the files to add to it.
func Apply(pkg string, files []File, build Build) ([]File, error) {
	var wanted []edit
	for _, e := range slices.Concat(edits, awayEdits) {
		if e.pkg == pkg && build.takes(e) && (e.when == always || e.when == forMemory && build.Memory || e.when == forMoving && build.Move) {
			wanted = append(wanted, e)
		}
	}
	found := make([]int, len(wanted))
	for i := range files {
		if err := applyToFile(&files[i], wanted, found); err != nil {
			return nil, err
		}
	}
	for i, e := range wanted {
		if found[i] != 1 {
			return nil, fmt.Errorf("%s.%s has %d places like %q, and acc expects one; acc supports %s",
				pkg, e.in, found[i], e.anchor, Releases)
		}
	}
	return addedFiles(pkg, build)
}

func addedFiles(pkg string, build Build) ([]File, error) {
	names, err := fs.Glob(added, path.Join("_added", pkg, "*.go"))
	if err != nil {
		return nil, err
	}
	var files []File
	for _, name := range names {
		if !build.adds(pkg, path.Base(name)) {
			continue
		}
		text, err := added.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, File{"acc_" + path.Base(name), text})
	}
	if pkg != "runtime" {
		return files, nil
	}
	for _, dir := range []string{"away", "goruntime", "internal/bridge"} {
		text, err := fs.ReadFile(build.Linked, dir+"/shared.go")
		if err != nil {
			return nil, err
		}
		name := path.Base(dir)
		files = append(files, File{"acc_" + name + ".go", bytes.Replace(text, []byte("package "+name), []byte("package runtime"), 1)})
	}
	features := fmt.Appendf(nil, "package runtime\n\nconst accMetered, accCountsMemory, accMovable = %t, %t, %t\n", build.Metered, build.Memory, build.Move)
	return append(files, File{"acc_features.go", features}), nil
}

type splice struct {
	from, to int
	text     string
}

// applyToFile makes the edits whose anchors are in the file, and counts them in found.
func applyToFile(file *File, wanted []edit, found []int) error {
	text := string(file.Text)
	if !slices.ContainsFunc(wanted, func(e edit) bool { return strings.Contains(text, strings.Fields(e.anchor)[0]) }) {
		return nil
	}
	fset := token.NewFileSet()
	syntax, err := parser.ParseFile(fset, file.Name, text, parser.SkipObjectResolution)
	if err != nil {
		return err
	}
	offset := fset.File(syntax.Pos()).Offset
	var splices []splice
	for name, declaration := range declarations(syntax) {
		for i, e := range wanted {
			if e.in != name {
				continue
			}
			ast.Inspect(declaration, func(n ast.Node) bool {
				if n == nil {
					return false
				}
				from, to := offset(n.Pos()), offset(n.End())
				if to-from > 4*len(e.anchor) || strings.Join(strings.Fields(text[from:to]), " ") != e.anchor {
					return true
				}
				found[i]++
				splices = append(splices, splice{from, to, strings.ReplaceAll(e.to, "$", e.anchor)})
				return false
			})
		}
	}
	if len(splices) == 0 {
		return nil
	}
	if needsRuntimeImport(syntax, splices) {
		end := offset(syntax.Name.End())
		splices = append(splices, splice{end, end, `; import "runtime"`})
	}
	slices.SortFunc(splices, func(a, b splice) int { return b.from - a.from })
	for _, s := range splices {
		text = text[:s.from] + s.text + text[s.to:]
	}
	file.Text = []byte(text)
	return nil
}

func needsRuntimeImport(file *ast.File, splices []splice) bool {
	return slices.ContainsFunc(splices, func(s splice) bool { return strings.Contains(s.text, "runtime.Acc") }) &&
		!slices.ContainsFunc(file.Imports, func(spec *ast.ImportSpec) bool { return spec.Path.Value == `"runtime"` })
}

// declarations yields a file's functions and types, by the names that edits use.
func declarations(file *ast.File) func(func(string, ast.Node) bool) {
	return func(yield func(string, ast.Node) bool) {
		for _, declaration := range file.Decls {
			switch d := declaration.(type) {
			case *ast.FuncDecl:
				if !yield(FuncName(d), d) {
					return
				}
			case *ast.GenDecl:
				for _, spec := range d.Specs {
					if spec, ok := spec.(*ast.TypeSpec); ok && !yield(spec.Name.Name, spec) {
						return
					}
				}
			}
		}
	}
}

// FuncName returns "f" for a function and "T.m" for a method.
func FuncName(d *ast.FuncDecl) string {
	if d.Recv == nil || len(d.Recv.List) == 0 {
		return d.Name.Name
	}
	for n := range ast.Preorder(d.Recv.List[0].Type) {
		if receiver, ok := n.(*ast.Ident); ok {
			return receiver.Name + "." + d.Name.Name
		}
	}
	return d.Name.Name
}
