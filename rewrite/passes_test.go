package rewrite

import (
	"go/ast"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/acc/acc/rewrite/analysis"
	"github.com/acc/acc/rewrite/gotool"
	"github.com/acc/acc/rewrite/passes"
	"github.com/acc/acc/rtlib/goruntime/patch"
)

func checked(t *testing.T, declarations string) (*analysis.Package, []passes.Source) {
	t.Helper()
	source := "package p\nvar stop func() int\nvar use func(...any)\n" + declarations
	pkg, sources, err := typeCheck("p", "go1.26", "amd64", []patch.File{{Name: "p.go", Text: []byte(source)}}, gotool.NewImportConfig())
	if err != nil {
		t.Fatal(err)
	}
	return pkg, sources
}

func TestWhichFunctionsStopAndPoll(t *testing.T) {
	type verdict struct{ stops, polls bool }
	for body, want := range map[string]verdict{
		"n++":                       {},
		"for range 8 { n++ }":       {},
		"for range n { n++ }":       {stops: true},
		"<-make(chan int)":          {stops: true},
		"again: n++; goto again":    {stops: true},
		"go func() { for {} }()":    {},
		"f(n)":                      {stops: true, polls: true},
		"stop()":                    {stops: true, polls: true},
		"go f(n)":                   {stops: true, polls: true},
		"defer f(n)":                {stops: true, polls: true},
		"for n > 0 { n -= stop() }": {stops: true}, // the loop's poll serves
	} {
		pkg, _ := checked(t, "func f(n int) {"+body+"}")
		f := analysis.Analyze(pkg).Functions[pkg.Files[0].Decls[2].(*ast.FuncDecl)]
		if got := (verdict{f.Stops, f.Polls}); got != want {
			t.Errorf("%s: %+v, want %+v", body, got, want)
		}
	}
}

var frameField = regexp.MustCompile(`(?m)^\t([a-z]\w*) .* "(.*)"$`)

// Save point 1 is the poll on entry. The calls follow.
func TestFramesHoldWhatIsLive(t *testing.T) {
	for body, want := range map[string][]string{
		"stop(); use(a); use(b)":                          {"a 1-2", "b 1-3"},
		"stop(); a = 1; use(a)":                           nil,
		"p := &a; stop(); use(*p)":                        {"a &1", "p 2"},
		"var large [200]byte; stop(); use(large[0])":      {"large &2"},
		"stop(); c := func() int { return a }; use(c)":    {"a 1-2"},
		"c := func() { a++ }; stop(); c(); use(a)":        {"a &1-2", "c 2"},
		"c := make(chan int); c <- b; stop()":             {"b 1-2", "c 2"}, // a restore sends again
		"if stop() > 0 { use(a) } else { stop(); _ = b }": {"a 1-2", "b 1-2,4"},
	} {
		pkg, sources := checked(t, "func f(a, b int) {"+body+"}")
		var got []string
		for _, field := range frameField.FindAllStringSubmatch(passes.Rewrite(pkg, sources, passes.Options{Charge: true, Move: true}).Units[0].Text, -1) {
			got = append(got, strings.Join(field[1:], " "))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: the frame holds %q, want %q", body, got, want)
		}
	}
}

func TestSmallFunctionsAreLeftAlone(t *testing.T) {
	pkg, sources := checked(t, "func f(a, b int) int { return max(a, g(b)) }\nfunc g(n int) int { return n * n }")
	if text := passes.Rewrite(pkg, sources, passes.Options{Charge: true, Move: true}).Files[0]; text != nil {
		t.Errorf("the file became\n%s", text)
	}
}
