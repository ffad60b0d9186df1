//go:build linux

package agent

import (
	"reflect"
	"strconv"
	"strings"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// The rewriter gives each function a frame type: a struct of the variables that
// live through any of its save points. A field's tag lists those save points,
// as in "1-3,7". The tag "*" marks a result that lives throughout, and a
// leading "&" marks a field that holds the variable's address.

// A variable is a field of a frame type.
type variable struct {
	reflect.StructField
	byAddress bool
}

type savePoint struct {
	frame reflect.Type
	at    int
}

// frameLayouts knows the variables that are live at each save point.
type frameLayouts map[savePoint][]variable

func (l frameLayouts) live(frame reflect.Type, at int) []variable {
	variables, known := l[savePoint{frame, at}]
	if known {
		return variables
	}
	for i := 1; i < frame.NumField(); i++ {
		field := frame.Field(i)
		points, byAddress := strings.CutPrefix(string(field.Tag), "&")
		if lists(points, at) {
			variables = append(variables, variable{field, byAddress})
		}
	}
	l[savePoint{frame, at}] = variables
	return variables
}

func lists(points string, at int) bool {
	for span := range strings.SplitSeq(points, ",") {
		first, last, isRange := strings.Cut(span, "-")
		if !isRange {
			last = first
		}
		low, _ := strconv.Atoi(first)
		high, _ := strconv.Atoi(last)
		if span == "*" || at > 0 && low <= at && at <= high {
			return true
		}
	}
	return false
}

// A frameValue is a frame type's struct, filled in.
type frameValue struct {
	typ     reflect.Type
	pointer unsafe.Pointer
}

func (f frameValue) header() *rt.AccFrame { return (*rt.AccFrame)(f.pointer) }

func (f frameValue) bytes(v variable) []byte {
	return rt.Bytes(uintptr(f.pointer)+v.Offset, v.Type.Size())
}

func newFrame(pointerType any, header rt.AccFrame) frameValue {
	t := reflect.TypeOf(pointerType).Elem()
	f := frameValue{t, rt.Allocate(t.Size(), rt.Descriptor(t))}
	*f.header() = header
	return f
}

// exiting returns the frame of a function whose deferred calls are running.
func (l frameLayouts) exiting(guard *rt.AccGuard) frameValue {
	f := newFrame(guard.Frame, rt.AccFrame{Resume: guard.Resume})
	for i, v := range l.live(f.typ, 0) {
		*(*unsafe.Pointer)(unsafe.Add(f.pointer, v.Offset)) = rt.Words(&guard.Results[i]).Data
	}
	return f
}

// fill returns the frame that a save point of the call has handed over.
func (l frameLayouts) fill(c *call, captured rt.Capture) frameValue {
	values := captured.Values
	if captured.At < 0 {
		// A resume function has handed over its whole frame, in which some variables are dead.
		f := newFrame(captured.Frame, *(*rt.AccFrame)(unsafe.Pointer(&values[0])))
		for _, v := range l.live(f.typ, f.header().At) {
			copy(f.bytes(v), values[v.Offset:])
		}
		return f
	}
	if captured.Frame == nil {
		captured.Frame, captured.Resume = c.guard.Frame, c.guard.Resume
	}
	f := newFrame(captured.Frame, rt.AccFrame{Resume: captured.Resume, At: captured.At})
	for _, v := range l.live(f.typ, captured.At) {
		n := copy(f.bytes(v), values)
		values = values[(n+7)&^7:]
	}
	return f
}
