package analysis

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"testing"
)

func TestPerCPUFiles(t *testing.T) {
	for _, c := range []struct {
		name, constraint string
		standard, want   bool
	}{
		{"a.go", "", false, false},
		{"amd64.go", "", false, false},
		{"a_amd64.go", "", false, true},
		{"a_linux_arm64_test.go", "", false, true},
		{"a_arm64.cover.go", "", false, true},
		{"a.go", "!amd64 || purego", false, true},
		{"a.go", "amd64.v3", false, true},
		{"a.go", "(amd64 || arm64 || s390x) && !purego", false, false},
		{"a.go", "amd64 && !noasm || arm64", false, true},
		{"a.go", "!s390x && linux", false, false},
		{"a.go", "cgo && unix", false, false},
		{"a.go", "cgo && unix", true, true},
	} {
		source := "package p"
		if c.constraint != "" {
			source = "// A licence.\n\n//go:build " + c.constraint + "\n\n" + source
		}
		file, err := parser.ParseFile(token.NewFileSet(), c.name, source, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		if got := isPerCPU(c.name, file, c.standard); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestUnsettled(t *testing.T) {
	// A name starts with "read" if the variable is settled.
	const source = `package p

type counter struct{ n int }

func (c *counter) add()    { c.n++ }
func (c counter) get() int { return c.n }

var (
	readFlag, assigned, counted, addressed, inLiteral, Exported, ranged int
	readTable, sliced, stored                                         [4]int
	readMap, passed, deleted                                          map[int]int
	readStruct, byMethod                                              counter
	readPointer, throughPointer, copied                               *counter
	readFunc                                                          func()
	readList                                                          []string
	elements                                                          []*counter
	drained, received                                                 chan int
)

func init() {
	readFlag, readTable[0] = 1, 2
	readFunc = func() { inLiteral = 1 }
}

func use(m map[int]int) (int, *int, []int, *counter) {
	assigned, stored[1], throughPointer.n = readFlag, readTable[2], readPointer.n
	counted++
	if _, ok := readMap[len(readList)]; ok && readPointer != nil {
		use(passed)
		delete(deleted, 1)
	}
	byMethod.add()
	readFunc()
	for ranged = range readList {
	}
	for _, e := range elements {
		e.n++
	}
	for range drained {
	}
	<-received
	return readStruct.get(), &addressed, sliced[:], copied
}
`
	p := &Package{Fset: token.NewFileSet(), Info: &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
		Selections: map[*ast.SelectorExpr]*types.Selection{},
	}}
	file, err := parser.ParseFile(p.Fset, "p.go", source, 0)
	if err == nil {
		p.Files = []*ast.File{file}
		p.Types, err = new(types.Config).Check("p", p.Fset, p.Files, p.Info)
	}
	if err != nil {
		t.Fatal(err)
	}
	unsettled := p.Unsettled()
	for _, name := range p.Types.Scope().Names() {
		if v, ok := p.Types.Scope().Lookup(name).(*types.Var); ok && unsettled[v] == (name[:4] == "read") {
			t.Errorf("%s: unsettled is %t", name, unsettled[v])
		}
	}
}
