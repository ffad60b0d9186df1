package analysis

import (
	"fmt"
	"go/constant"
	"go/types"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/acc/acc/rewrite/typenames"
)

// A Fact is what a caller needs to know about a function.
type Fact struct {
	Stops   bool
	Prepaid int // what the caller pays for it
	Worst   int // the most that it spends by itself without a poll
}

// Facts holds facts by the functions' full names. A function that has none may stop.
//
// A package's facts travel to its importers as a string constant, so the go
// command's cache keeps them with its export data.
type Facts map[string]Fact

// FactsName is the name of that constant.
func FactsName(pkg *types.Package) string { return typenames.ExportedPrefix(pkg) + "Facts" }

func factKey(f *types.Func) string {
	key := f.Pkg().Path() + "."
	if receiver := f.Signature().Recv(); receiver != nil {
		t := types.Unalias(receiver.Type())
		if pointer, ok := t.(*types.Pointer); ok {
			t = types.Unalias(pointer.Elem())
		}
		key += t.(*types.Named).Obj().Name() + "."
	}
	return key + f.Name()
}

func importFacts(pkg *types.Package) Facts {
	facts := Facts{}
	for _, imported := range pkg.Imports() {
		text, ok := imported.Scope().Lookup(FactsName(imported)).(*types.Const)
		if !ok {
			continue
		}
		for line := range strings.Lines(constant.StringVal(text.Val())) {
			words := strings.Fields(line)
			prepaid, _ := strconv.Atoi(words[2])
			worst, _ := strconv.Atoi(words[3])
			facts[words[0]] = Fact{words[1] == "true", prepaid, worst}
		}
	}
	return facts
}

// ExportFacts returns the facts about the package's exported functions, and
// about the methods of the types that an importer can come by through it.
func (p *Plan) ExportFacts(reachable []types.Type) string {
	facts := Facts{}
	for object, f := range p.declared {
		if object.Exported() {
			facts[factKey(object)] = f.seenAs()
		}
	}
	for _, t := range reachable {
		if named, ok := t.(*types.Named); ok && named.Obj().Pkg() != p.Types {
			for method := range named.Methods() {
				if fact, ok := p.imported[factKey(method)]; ok {
					facts[factKey(method)] = fact
				}
			}
		}
	}
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(facts)) {
		if fact := facts[key]; fact != (Fact{Stops: true}) {
			fmt.Fprintln(&text, key, fact.Stops, fact.Prepaid, fact.Worst)
		}
	}
	return text.String()
}
