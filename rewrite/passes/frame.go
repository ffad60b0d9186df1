package passes

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/acc/acc/rewrite/typenames"
)

// A frame is the struct that holds a function's variables in an image.
//
//	type frame struct {
//		header acc.Frame "signature"
//		sum    int  "1-3"
//		buf    *[64]byte "&2"
//	}
//
// A field's tag lists the save points at which it is live. "*" stands for all,
// and for the time when deferred calls run. "&" marks a boxed variable.
type frame struct {
	typ, resume string // names, with type arguments
	fields      map[*variable]string
}

func (u *unit) headerField() string { return u.prefix + "Header" }

// declareFrame writes the frame type, and returns it with the declared name of the resume function.
func (g *flow) declareFrame() (f *frame, resumeDeclaration string) {
	base := g.namespace() + strings.ReplaceAll(g.name, ".", "_")
	if g.f.outer != nil {
		base += "_func"
	}
	name := base
	for n := 2; g.taken[name]; n++ {
		name = base + strconv.Itoa(n)
	}
	g.taken[name] = true
	parameters, arguments := g.names.Parameters(g.parameters)
	f = &frame{
		typ:    g.prefix + "Frame_" + name + typenames.Brackets(arguments),
		resume: g.prefix + "Resume_" + name + typenames.Brackets(arguments),
		fields: map[*variable]string{},
	}

	points := map[*variable][]int{}
	for _, p := range g.points {
		for _, v := range p.live {
			points[v] = append(points[v], p.number)
		}
	}
	var fields strings.Builder
	used := map[string]bool{}
	for i, v := range g.variables {
		tag := spans(points[v])
		if g.livesThroughout(v) {
			tag = "*"
		} else if tag == "" {
			continue
		}
		if v.boxed {
			tag = "&" + tag
		}
		if f.fields[v] = v.name; used[v.name] {
			f.fields[v] += g.prefix + "_" + strconv.Itoa(i)
		}
		used[v.name] = true
		fmt.Fprintf(&fields, "\t%s %s %q\n", f.fields[v], g.slotType(v), tag)
	}
	fmt.Fprintf(&g.generated, "\n\ntype %sFrame_%s%s struct {\n\t%s %s %q\n%s}\n",
		g.prefix, name, typenames.Brackets(parameters), g.headerField(), g.runtime("Frame").Name, g.signature(), fields.String())
	return f, g.prefix + "Resume_" + name + typenames.Brackets(parameters)
}

// slotType is the type of what a resume function holds for v.
func (u *unit) slotType(v *variable) string {
	return map[bool]string{true: "*"}[v.boxed] + u.names.Name(v.typ)
}

// spans writes ascending numbers as "1-3,7".
func spans(numbers []int) string {
	var parts []string
	for len(numbers) > 0 {
		run := 1
		for run < len(numbers) && numbers[run] == numbers[0]+run {
			run++
		}
		ends := slices.Compact([]string{strconv.Itoa(numbers[0]), strconv.Itoa(numbers[run-1])})
		parts, numbers = append(parts, strings.Join(ends, "-")), numbers[run:]
	}
	return strings.Join(parts, ",")
}
