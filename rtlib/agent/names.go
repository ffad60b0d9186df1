//go:build linux

package agent

import (
	"cmp"
	"runtime"
	"strings"

	rt "github.com/acc/acc/rtlib/goruntime"
	"github.com/acc/acc/rtlib/heap"
)

// After a restore, resume functions stand on the stack in place of the
// program's own. runtime.Caller and tracebacks show them under the old names.

// resumeMark is in the name of every resume function at package level.
const resumeMark = "_accResume_"

var renames = map[int32]int32{}

func renameResumeFunctions(s *snapshot) {
	renameByPosition()
	for _, g := range s.goroutines {
		for _, frame := range g.frames {
			if frame.kind != rewritten {
				continue
			}
			_, _, name := rt.FunctionAt(frame.resumeCode())
			renames[name] = frame.name
		}
	}
	sorted := make([]rt.Rename, 0, len(renames))
	for from, to := range renames {
		sorted = append(sorted, rt.Rename{From: from, To: to})
	}
	heap.Sort(sorted, func(a, b rt.Rename) int { return cmp.Compare(a.From, b.From) })
	rt.SetRenames(sorted)
}

// renameByPosition covers the functions that no saved frame names: the func
// literals inside resume functions, and the code that generic ones share. Each
// starts on the same line as the function that it is a copy of.
func renameByPosition() {
	copies := map[int32][]uintptr{}
	eachFunction(func(entry uintptr, name string, line int32) {
		if _, rest, found := strings.Cut(name, resumeMark); found && strings.ContainsAny(rest, ".[") {
			copies[line] = append(copies[line], entry)
		}
	})
	eachFunction(func(original uintptr, name string, line int32) {
		if len(copies[line]) == 0 || strings.Contains(name, resumeMark) {
			return
		}
		for _, entry := range copies[line] {
			if _, _, from := rt.FunctionAt(entry); renames[from] == 0 && fileOf(entry) == fileOf(original) {
				_, _, renames[from] = rt.FunctionAt(original)
			}
		}
	})
}

func eachFunction(visit func(entry uintptr, name string, line int32)) {
	for n := 0; ; n++ {
		entry, name, line := rt.Function(n)
		if entry == 0 {
			return
		}
		if name != "" {
			visit(entry, name, line)
		}
	}
}

func fileOf(pc uintptr) string {
	file, _ := runtime.FuncForPC(pc).FileLine(pc)
	return file
}
