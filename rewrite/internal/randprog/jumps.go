package randprog

// A target is an enclosing statement, as a jump sees it.
type target struct {
	kind  jumpKind
	label *label // nil if the rule has no place for one
}

type jumpKind int

const (
	noJump jumpKind = iota
	loopJump
	caseJump
	gotoJump
)

// jumpKinds translates the argument of $block.
var jumpKinds = map[string]jumpKind{"loop": loopJump, "case": caseJump, "goto": gotoJump}

// A label is written only if used, since an unused one does not compile.
type label struct {
	name string
	used bool
}

func (l *label) use() string {
	l.used = true
	return l.name
}

// jump returns a conditional break, continue, goto, return or Goexit.
func (g *generator) jump() string {
	g.startStatement(neutral)
	ways := []func() string{g.returnStatement}
	if g.mayExit {
		ways = append(ways, func() string { return "runtime.Goexit()" })
	}
	for _, t := range g.targets {
		for _, keyword := range jumpKeywords[t.kind] {
			if t.kind != gotoJump {
				ways = append(ways, func() string { return keyword })
			}
			if t.label != nil {
				ways = append(ways, func() string { return keyword + " " + t.label.use() })
			}
		}
	}
	return "if " + g.expand(g.pickRule(phrases["sometimes"]), nil) + " {\n" + pick(g, ways)() + "\n}"
}

var jumpKeywords = map[jumpKind][]string{
	loopJump: {"break", "continue"},
	caseJump: {"break"},
	gotoJump: {"goto"},
}
