package randprog

import (
	"slices"
	"strings"
)

// An expansion is one use of a rule.
type expansion struct {
	*generator
	rule    rule
	own     *goType           // what T stands for
	names   map[string]string // what each #name stands for
	outer   int               // how many variables were in scope before the rule
	pending []variable        // declared, but not yet in scope
	label   *label
}

// expand fills a rule's holes. What the rule declares stays inside it.
func (g *generator) expand(r rule, own *goType) string {
	defer g.leaveScope(len(g.scope))
	return g.expandInScope(r, own)
}

// expandInScope is expand for a rule whose declarations outlive it.
func (g *generator) expandInScope(r rule, own *goType) string {
	e := expansion{generator: g, rule: r, own: own, names: map[string]string{}, outer: len(g.scope)}
	before, after, labelled := strings.Cut(r.text, "$label")
	before = e.fill(before)
	if labelled {
		e.label = &label{name: g.fresh("L")}
		after = e.fill(after)
		if e.label.used {
			before += e.label.name + ":\n"
		}
	}
	e.enterScope()
	return before + after
}

func (e *expansion) fill(text string) string {
	var out strings.Builder
	for {
		at := holePattern.FindStringIndex(text)
		if at == nil {
			return out.String() + text
		}
		if strings.ContainsAny(text[:at[0]], ";\n") {
			e.enterScope()
		}
		parts := holePattern.FindStringSubmatch(text[at[0]:at[1]])
		out.WriteString(text[:at[0]])
		switch sigil, name, argument := parts[1], parts[2], parts[3]; sigil {
		case "#":
			out.WriteString(e.name(name, argument))
		case "@":
			out.WriteString(e.variable(e.typeNamed(name), true))
		default:
			out.WriteString(e.hole(name, argument))
		}
		text = text[at[1]:]
	}
}

func (e *expansion) hole(name, argument string) string {
	switch name {
	case "type":
		return e.own.spelling
	case "see":
		return e.own.observer
	case "forget":
		e.leaveScope(e.outer)
		return ""
	case "goto":
		return "goto " + e.label.use()
	case "block":
		return e.block(jumpKinds[argument])
	case "body":
		return e.body(e.outer, argument == "goroutine")
	case "returning":
		e.enterScope()
		if argument == "pair" {
			return e.returning(e.outer, typeNamed("int"), typeNamed("string"))
		}
		return e.returning(e.outer, e.typeNamed(argument))
	}
	if list, ok := phrases[name]; ok {
		return e.expand(e.pickRule(list), e.own)
	}
	return e.expression(e.typeNamed(name))
}

func (e *expansion) typeNamed(name string) *goType {
	if name == "T" {
		return e.own
	}
	return typeNamed(name)
}

// name returns the identifier for #key and, given a type, declares it.
func (e *expansion) name(key, typeName string) string {
	if e.names[key] == "" {
		e.names[key] = e.fresh(key)
		// Only the first declaration may shadow, so that two never collide.
		if typeName != "" && len(e.pending) == 0 && len(e.scope) == e.outer && e.oneIn(3) {
			if name := e.shadowableName(); name != "" && !e.rule.mentions(name) {
				e.names[key] = name
			}
		}
	}
	name := e.names[key]
	switch typeName {
	case "":
	case "fixed":
		e.pending = append(e.pending, variable{name: name, typ: typeNamed("int"), fixed: true})
	default:
		e.pending = append(e.pending, variable{name: name, typ: e.typeNamed(typeName)})
	}
	return name
}

func (e *expansion) enterScope() {
	e.scope = append(e.scope, e.pending...)
	e.pending = nil
}

// block first uses what the rule has declared, since random statements may not.
func (e *expansion) block(kind jumpKind) string {
	e.enterScope()
	defer e.restore(e.context)
	defer e.leaveScope(len(e.scope))
	e.targets = append(slices.Clip(e.targets), target{kind, e.label})
	start := len(e.scope)
	if kind == caseJump {
		start = e.outer // a clause shares its block with the variables that it declares
	}
	return e.observe(e.scope[e.outer:]) + e.statements(start)
}
