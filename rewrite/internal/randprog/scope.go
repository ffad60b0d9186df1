package randprog

import (
	"fmt"
	"slices"
	"strings"
)

type variable struct {
	name   string
	typ    *goType
	fixed  bool // a constant, or a counter on which a loop's end depends
	result bool // never shadowed, since a bare return would not compile
}

// builtins are the predeclared names that a variable may take. Code outside the
// rule tables, and the literals of types, must not use them.
var builtins = []string{
	"append", "byte", "cap", "clear", "close", "copy", "delete", "error", "false", "iota",
	"len", "make", "max", "min", "new", "nil", "panic", "recover", "true", "uint", "uintptr",
}

func (v variable) hidesBuiltin() bool { return slices.Contains(builtins, v.name) }

func (g *generator) leaveScope(size int) { g.scope = g.scope[:size] }

func declares(scope []variable, name string) bool {
	return slices.ContainsFunc(scope, func(v variable) bool { return v.name == name })
}

// variable names a visible variable of type t, preferring the innermost. One
// always exists, since each type has a global that is never shadowed.
func (g *generator) variable(t *goType, writable bool) string {
	var name string
	for i, v := range slices.Backward(g.scope) {
		if v.typ != t || writable && v.fixed || declares(g.scope[i+1:], v.name) {
			continue
		}
		if name = v.name; g.oneIn(2) {
			break
		}
	}
	return name
}

// shadowableName returns a name that is already taken and that the current block
// may declare again, or "".
func (g *generator) shadowableName() string {
	name := pick(g, builtins)
	if locals := g.scope[len(types):]; len(locals) > 0 && g.oneIn(2) {
		name = pick(g, locals).name
	}
	isResult := func(v variable) bool { return v.result && v.name == name }
	if declares(g.scope[g.blockStart:], name) || slices.ContainsFunc(g.scope, isResult) {
		return ""
	}
	return name
}

// observe returns statements that use each variable. Most add it to the
// checksum; the rest leave it dead, which a rewriter must handle too.
func (g *generator) observe(variables []variable) string {
	var out strings.Builder
	for _, v := range variables {
		if g.oneIn(5) {
			fmt.Fprintf(&out, "_ = %s\n", v.name)
		} else {
			fmt.Fprintf(&out, "%s(%s)\n", v.typ.observer, v.name)
		}
	}
	return out.String()
}
