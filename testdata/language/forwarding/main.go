// Hazard: functions that only forward a call have no frame in an image, and
// func literals are inlined with their save points. runtime.Callers and
// recover must count both after a restore, and after the next one too.
package main

import (
	"fmt"
	"iter"
	"runtime"
	"strings"
)

const work = 400_000

var h uint64

func spin() {
	for i := range uint64(work) {
		h = h*6364136223846793005 + i
	}
}

func stack() string {
	spin()
	var calls [16]uintptr
	var lines []string
	for frames := runtime.CallersFrames(calls[:runtime.Callers(2, calls[:])]); ; {
		frame, _ := frames.Next()
		if !strings.HasPrefix(frame.Function, "main.") {
			return strings.Join(lines, " ")
		}
		lines = append(lines, fmt.Sprint(frame.Line))
	}
}

type source interface{ stack() string }

type plain struct{}

func (plain) stack() string { return stack() }

type wrapper struct{ inner source }

func (w wrapper) stack() string { return w.inner.stack() }

func inlined(s source) string { return s.stack() }

//go:noinline
func called(s source) string { return inlined(s) }

func tooDeep() {
	spin()
	if recover() != nil {
		fmt.Println("recovered from too deep a call")
	}
}

//go:noinline
func forwardsToRecover() { tooDeep() }

func panics() (value any) {
	defer func() { value = recover() }()
	defer forwardsToRecover()
	panic("still going")
}

func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			if !yield(i) {
				return
			}
		}
	}
}

func main() {
	var s source = wrapper{wrapper{plain{}}}
	for range 2 {
		fmt.Println(inlined(s))
		fmt.Println(called(s))
		fmt.Println(panics())
	}
	total := 0
	for i := range upTo(2) {
		spin()
		total += i + len(inlined(s))/100
	}
	fmt.Println(total, h)
}
