//go:build linux

package agent

import (
	"cmp"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/rtlib/heap"
)

// How much a summary shows.
const (
	mostStacks    = 100
	mostFrames    = 50
	mostTypes     = 100
	longestString = 60
	mostElements  = 6
)

// A summarizer describes a save for accrun inspect.
type summarizer struct {
	stacks  []*stackSummary
	byCalls map[uint64]*stackSummary
}

type stackSummary struct{ control.Stack }

// begin returns the summary of g's stack, or nil if it is not to be shown.
func (s *summarizer) begin(g *goroutine) *stackSummary {
	calls := uint64(g.State)
	for i := range g.calls {
		calls = calls*0x9e3779b97f4a7c15 + uint64(g.calls[i].frame.PC)
	}
	if alike := s.byCalls[calls]; alike != nil {
		alike.Alike++
		return nil
	}
	if len(s.stacks) >= mostStacks && !g.Main {
		return nil
	}
	stack := &stackSummary{control.Stack{ID: g.ID, State: g.Reason}}
	if s.byCalls == nil {
		s.byCalls = map[uint64]*stackSummary{}
	}
	s.stacks, s.byCalls[calls] = append(s.stacks, stack), stack
	return stack
}

func (s *stackSummary) add(pc uintptr, frame frameValue, layouts frameLayouts) {
	if s == nil {
		return
	}
	if len(s.Frames) == mostFrames {
		s.Omitted++
		return
	}
	function, index := runtime.FuncForPC(pc-1), len(s.Frames)
	file, line := function.FileLine(pc - 1)
	s.Frames = append(s.Frames, control.Frame{Function: function.Name(), File: file, Line: line})
	for _, v := range layouts.live(frame.typ, frame.header().At) {
		if strings.HasPrefix(v.Name, "_acc") {
			continue
		}
		t, pointer := v.Type, unsafe.Add(frame.pointer, v.Offset)
		if v.byAddress {
			t, pointer = t.Elem(), *(*unsafe.Pointer)(pointer)
		}
		name, _, _ := strings.Cut(v.Name, "_acc")
		value := brief(reflect.NewAt(t, pointer).Elem(), 2)
		s.Frames[index].Locals = append(s.Frames[index].Locals, control.Local{Name: name, Type: t.String(), Value: value})
	}
}

// brief formats a value without calling any of the program's methods.
func brief(v reflect.Value, depth int) string {
	list := func(open string, n int, element func(int) string) string {
		var parts []string
		for i := 0; i < min(n, mostElements) && depth > 0; i++ {
			parts = append(parts, element(i))
		}
		if len(parts) < n {
			parts = append(parts, "…")
		}
		return open + "{" + strings.Join(parts, ", ") + "}"
	}
	element := func(i int) string { return brief(v.Index(i), depth-1) }
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		return strconv.FormatBool(v.Bool())
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	case v.CanFloat():
		return strconv.FormatFloat(v.Float(), 'g', -1, v.Type().Bits())
	case v.CanComplex():
		return strconv.FormatComplex(v.Complex(), 'g', -1, v.Type().Bits())
	case kind == reflect.String && v.Len() > longestString:
		return strconv.Quote(v.String()[:longestString]) + "…"
	case kind == reflect.String:
		return strconv.Quote(v.String())
	case kind == reflect.Struct:
		return list("", v.NumField(), func(i int) string { return v.Type().Field(i).Name + ": " + brief(v.Field(i), depth-1) })
	case kind == reflect.Array:
		return list("", v.Len(), element)
	case v.IsNil():
		return "nil"
	case kind == reflect.Slice:
		return list("len "+strconv.Itoa(v.Len())+" ", v.Len(), element)
	case kind == reflect.Map:
		return "len " + strconv.Itoa(v.Len())
	case kind == reflect.Interface:
		return v.Elem().Type().String() + "(" + brief(v.Elem(), depth-1) + ")"
	}
	// A pointer is not followed, since it may lead to memory that cannot be read.
	return "…"
}

// encode writes a control.Summary as JSON. Package encoding/json would be
// linked into every program, and would keep state that a restore overwrites.
func (s *summarizer) encode(goroutines int, usage []heap.TypeUsage) string {
	heap.Sort(s.stacks, func(a, b *stackSummary) int { return cmp.Compare(a.ID, b.ID) })
	heap.Sort(usage, func(a, b heap.TypeUsage) int {
		return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Type, b.Type))
	})
	summary := control.Summary{Goroutines: goroutines}
	for _, stack := range s.stacks {
		summary.Stacks = append(summary.Stacks, stack.Stack)
	}
	for _, u := range usage[:min(len(usage), mostTypes)] {
		summary.Heap = append(summary.Heap, control.TypeUsage(u))
	}
	return string(appendJSON(nil, reflect.ValueOf(summary)))
}

func appendJSON(b []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Int:
		return strconv.AppendInt(b, v.Int(), 10)
	case reflect.Uint64:
		return strconv.AppendUint(b, v.Uint(), 10)
	case reflect.String:
		b = append(b, '"')
		for _, r := range v.String() {
			if r == '"' || r == '\\' {
				b = append(b, '\\')
			}
			b = append(b, string(max(r, ' '))...)
		}
		return append(b, '"')
	case reflect.Slice:
		b = append(b, '[')
		for i := range v.Len() {
			b = append(appendJSON(b, v.Index(i)), ',')
		}
		return append(b[:len(b)-min(v.Len(), 1)], ']')
	}
	b = append(b, '{')
	for i := range v.NumField() {
		b = append(b, `"`+v.Type().Field(i).Tag.Get("json")+`":`...)
		b = append(appendJSON(b, v.Field(i)), ',')
	}
	return append(b[:len(b)-1], '}')
}
