package randprog

import (
	"fmt"
	"strings"
)

// function describes the innermost function being written.
type function struct {
	results      []*goType
	namedResults bool
	targets      []target

	// A literal inherits these from the function around it.
	flat     bool // no literals or local types, for which a rewriter may have a shortcut
	mayPanic bool // something nearby recovers, so a panic does not end the whole step
	mayExit  bool // this is not the main goroutine
}

// signatures are the forms of a top-level function and of a call to it. NAME is
// its name, ARG a random type, and T its result.
var signatures = []struct{ declaration, call string }{
	{"func NAME() $returning:T", "NAME()"},
	{"func NAME(#a:int, #b:ARG) $returning:T", "NAME($int, $ARG)"},
	{"func NAME(#a:T, #b:ARG, _ int) $returning:T", "NAME($T, $ARG, $int)"},
	{"func NAME(#a:ARG, #b:int) $returning:T", "NAME(both($ARG, $int))"},
	{"func NAME(#a:ARG) $returning:T", "id(NAME)($ARG)"},
	{"func NAME(#a:ARG, #rest ...int) $returning:T", "NAME($ARG, $int, $int)"},
	{"func NAME[P any](#p P, #a:ARG) $returning:T", "NAME($rec, $ARG)"},
	{"func NAME[P, Q any](_ P, #a:int, _ Q) $returning:T", "NAME($ARG, $int, $ptr)"},
	{"func (#r:recp) NAME(#a:ARG) $returning:T", "$recp.NAME($ARG)"},
	{"func (#r:recp) NAME(#a:ARG) $returning:T", "(*rec).NAME(&@rec, $ARG)"},
	{"func (#r:rec) NAME(#a:ARG) $returning:T", "id($rec.NAME)($ARG)"},
	{"func (#b box[P]) NAME(#a:ARG) $returning:T", "(box[string]{$string}).NAME($ARG)"},
}

// program returns the declarations of one program, without the prelude.
func program(seed uint64, o Options) string {
	g, entry := newGenerator(seed, o), entryName(seed)
	var out, steps strings.Builder
	for _, t := range types {
		global := variable{name: entry + "_" + t.name, typ: t}
		g.scope = append(g.scope, global)
		fmt.Fprintf(&out, "var %s = %s\n", global.name, pick(g, t.literals))
	}
	g.blockStart = len(g.scope)
	fmt.Fprintf(&steps, "func() {\n%s},\n", g.observe(g.scope))
	for i := range 4 + g.random.IntN(4) {
		declaration, step := g.topLevelFunction(fmt.Sprintf("%s_f%d", entry, i))
		fmt.Fprintf(&out, "\n%s\n", declaration)
		fmt.Fprintf(&steps, "func() { %s },\n", step)
	}
	fmt.Fprintf(&out, "\nfunc %s() {\ndrive(%d,\n%s)\n}\n", entry, 50_000+g.random.IntN(250_000), &steps)
	return out.String()
}

// topLevelFunction declares a function that later ones may call, and returns a
// statement that calls it.
func (g *generator) topLevelFunction(name string) (declaration, step string) {
	defer g.restore(g.context)
	signature, argument, result := pick(g, signatures), pick(g, types), pick(g, types)
	if g.oneIn(2) {
		result = typeNamed("int")
	}
	instantiate := strings.NewReplacer("NAME", name, "ARG", argument.name).Replace
	call := rule{instantiate(signature.call), writes}

	g.budget, g.flat, g.mayPanic = statementsPerFunc, g.oneIn(4), g.oneIn(8)
	declaration = g.expand(rule{text: withParameterTypes(instantiate(signature.declaration), result)}, result)

	g.budget = 0
	g.startStatement(reads)
	step = g.expand(rule{text: "$see(" + call.text + ")"}, result)
	g.calls[result] = append(g.calls[result], call)
	return declaration, step
}

// withParameterTypes spells out the type after each parameter of a signature.
func withParameterTypes(signature string, own *goType) string {
	return holePattern.ReplaceAllStringFunc(signature, func(hole string) string {
		_, name, typed := strings.Cut(hole, ":")
		switch {
		case hole[0] != '#' || !typed:
			return hole
		case name == "T":
			return hole + " " + own.spelling
		}
		return hole + " " + typeNamed(name).spelling
	})
}

// callStatements returns statements that call the functions declared so far.
// Their arguments make no calls that write, so they fit any function.
func callStatements(calls map[*goType][]rule) []rule {
	var list []rule
	for _, t := range types {
		for _, call := range calls[t] {
			text := strings.ReplaceAll(call.text, "$T", "$"+t.name)
			list = append(list, rules(reads, text, "defer "+text, "@"+t.name+" = "+text)...)
		}
	}
	return list
}

// body returns the statements of a literal that has no results and is not kept.
// Its parameters start at firstParameter in the scope.
func (g *generator) body(firstParameter int, goroutine bool) string {
	defer g.restore(g.context)
	defer g.leaveScope(len(g.scope))
	g.function = function{mayPanic: g.mayPanic || goroutine, mayExit: g.mayExit || goroutine}
	return g.statements(firstParameter)
}

// returning returns a function's result list and body. The function may be kept
// and called from anywhere, even from itself.
func (g *generator) returning(firstParameter int, results ...*goType) string {
	defer g.restore(g.context)
	defer g.leaveScope(len(g.scope))
	g.function = function{results: results, namedResults: g.oneIn(2), flat: g.flat, mayPanic: g.mayPanic}

	var list, names, defaults []string
	for _, t := range results {
		name := ""
		if g.namedResults {
			name = g.fresh("r")
			g.scope = append(g.scope, variable{name: name, typ: t, result: true})
		}
		list, names, defaults = append(list, name+" "+t.spelling), append(names, name), append(defaults, pick(g, t.literals))
	}
	lines := []string{"if spent() {", "return " + strings.Join(defaults, ", "), "}"}
	// Only a function with named results may recover: any other would return nil.
	if g.namedResults {
		lines = append(lines, strings.Join(names, ", ")+" = "+strings.Join(defaults, ", "))
		if g.oneIn(2) {
			g.mayPanic = true
			g.startStatement(neutral)
			g.nesting++
			lines = append(lines, g.expand(g.pickRule(recoveries), nil))
			g.nesting--
		}
	}
	lines = append(lines, g.statements(firstParameter), g.returnStatement())
	return fmt.Sprintf("(%s) {\n%s\n}", strings.Join(list, ", "), strings.Join(lines, "\n"))
}

func (g *generator) returnStatement() string {
	defer g.restore(g.context)
	g.startStatement(neutral)
	if len(g.results) == 0 || g.namedResults && g.oneIn(3) {
		return "return"
	}
	var values []string
	for _, t := range g.results {
		values = append(values, g.expression(t))
	}
	if len(values) == 2 && g.oneIn(3) {
		return "return both(" + strings.Join(values, ", ") + ")"
	}
	return "return " + strings.Join(values, ", ")
}

// recoveries start a function whose statements may panic.
var recoveries = rules(neutral,
	"defer rescue()",
	"defer id(rescue)()",
	"defer func() {\nseeAny(recover())\n$body\n}()",
	"defer func() {\nif #p := recover(); #p != nil {\nseeAny(#p)\n$body\n}\n}()",
	"defer func() {\nsee(1)\ndefer rescue()\nseeAny(recover())\npanic(see(2))\n}()",
	"defer rescue()\ndefer func() {\nif #p := recover(); #p != nil {\nsee(3)\npanic(#p)\n}\n}()",
	"defer rescue()\ndefer func() {\nfunc() { seeAny(recover()) }()\n$body\n}()",
)
