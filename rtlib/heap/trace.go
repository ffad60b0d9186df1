package heap

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// A trace remembers how each object was reached, so that a refusal can give
// the path to the value. That costs memory, so a save runs without one, and
// is repeated with one only if it is refused.
type trace struct {
	descriptor int     // the file to look for, or -1
	static     uintptr // the unnamed static data to look for
	frames     map[uintptr]string

	hops    map[uintptr]*hop
	current *hop
	at      uintptr // the field of current that is being written
}

type hop struct {
	from    *hop
	at      uintptr // the field of from that points here
	name    string  // of a root
	address uintptr
	typ     reflect.Type // nil for a map
	array   bool
}

// Explain makes the encoder, which must be new, give the path to the value
// that made an earlier one fail with err. frames names the frame objects.
func (e *Encoder) Explain(err error, frames map[uintptr]string) {
	e.trace = &trace{descriptor: -1, frames: frames, hops: map[uintptr]*hop{}}
	if unknown, ok := errors.AsType[*unknownStatic](err); ok {
		e.trace.static = unknown.address
	}
}

// FindDescriptor is like Explain, and makes the encoder fail with "PATH: " when it meets the open file.
func (e *Encoder) FindDescriptor(number int, frames map[uintptr]string) {
	e.Explain(nil, frames)
	e.trace.descriptor = number
}

func (t *trace) root(name string, address uintptr, typ reflect.Type) {
	if t != nil {
		t.current = &hop{name: name, address: address, typ: typ}
	}
}

func (t *trace) discover(next task) {
	h := &hop{from: t.current, at: t.at, address: next.address, name: t.frames[next.address], array: next.count > 1}
	if next.plan != nil {
		h.typ = next.plan.typ
	}
	t.hops[next.address] = h
}

func (t *trace) enter(next task) { t.current = t.hops[next.address] }

func (t *trace) returnTo(h *hop) { t.current = h }

func (t *trace) checkUnknown(e *Encoder, address uintptr) {
	if t != nil && t.static == address {
		e.refuse("an unsafe pointer to static data of unknown type")
	}
}

// A path longer than this keeps only its two ends.
const longestPath = 12

func (t *trace) path() string {
	var parts []string
	h, at := t.current, t.at
	for {
		// The way through a library's insides is of no use to the reader.
		if selector := h.selector(at); !h.internal() || len(parts) > 0 {
			parts = append(parts, selector)
		}
		if h.name != "" || h.from == nil {
			break
		}
		h, at = h.from, h.at
	}
	slices.Reverse(parts)
	if len(parts) > longestPath {
		parts = slices.Replace(parts, longestPath/2, len(parts)-longestPath/2, "…")
	}
	if h.name == "" {
		return "a finalizer, a timer or a deferred call" // the way there leads through acc's own records
	}
	return h.name + strings.Join(parts, "")
}

func (h *hop) internal() bool {
	return h.typ != nil && h.name == "" && slices.Contains([]string{"os", "net", "internal/poll", "runtime"}, h.typ.PkgPath())
}

// selector spells the way from the start of h's object to the address at.
func (h *hop) selector(at uintptr) string {
	if h.typ == nil {
		if h.from == nil {
			return ""
		}
		return "[…]"
	}
	if at < h.address {
		return ""
	}
	t, offset, selector := h.typ, at-h.address, ""
	index := func() {
		selector += "[" + strconv.Itoa(int(offset/t.Size())) + "]"
		offset %= t.Size()
	}
	if h.array {
		index()
	}
	for t.Kind() == reflect.Struct || t.Kind() == reflect.Array {
		if t.Kind() == reflect.Array {
			t = t.Elem()
			index()
			continue
		}
		field, ok := fieldAt(t, offset)
		if !ok {
			break
		}
		selector += "." + field.Name
		t, offset = field.Type, offset-field.Offset
	}
	return selector
}

func fieldAt(t reflect.Type, offset uintptr) (reflect.StructField, bool) {
	for i := range t.NumField() {
		if field := t.Field(i); offset-field.Offset < field.Type.Size() {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

func isFrame(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() > 0 && fullName(t.Field(0).Type) == rt.FrameHeader
}
