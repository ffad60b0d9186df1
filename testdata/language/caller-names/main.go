// Hazard: the names and lines that runtime.Callers gives for frames that a restore has rebuilt.
package main

import (
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

func trace() {
	spin(0, 100_000)
	pcs := make([]uintptr, 32)
	frames := runtime.CallersFrames(pcs[:runtime.Callers(1, pcs)])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !strings.HasPrefix(frame.Function, "runtime.") {
			name := frame.Function
			if strings.HasPrefix(name, "main.ranging") {
				name = "main.ranging" // its body is named as a func literal; see docs/limits.md
			}
			fmt.Printf("%s@%s:%d ", name, filepath.Base(frame.File), frame.Line)
		}
	}
	fmt.Println()
}

type walker[T any] struct{ visit func() }

//go:noinline
func (w *walker[T]) walk() {
	w.visit()
	func() {
		defer trace()
		trace()
	}()
}

type worker struct{}

func (worker) work() {
	defer func() {
		trace()
	}()
	slices.SortFunc([]int{1, 2}, func(a, b int) int {
		trace()
		return a - b
	})
}

var global = func() { trace() }

func ranging() {
	for range twice {
		trace()
	}
	func() {
		defer func() {}()
		trace()
	}()
}

//go:noinline
func twice(yield func() bool) { _ = yield() && yield() }

//go:noinline
func line() int {
	_, _, line, _ := runtime.Caller(1)
	fmt.Print(line, " ")
	return line
}

// quietLine never stops, so a call of it stays where it is written.
func quietLine(lines *[]int) int {
	_, _, line, _ := runtime.Caller(1)
	*lines = append(*lines, line)
	return line
}

func clauses() (lines []int) {
	for range 2 {
		defer trace()
	}
	switch 0 {
	case quietLine(&lines):
		trace()
	case quietLine(&lines),
		quietLine(&lines):
	}
	switch {
	case line() == 0:
	case line() == 0:
	}
	if quietLine(&lines) == 0 {
		trace()
	} else if quietLine(&lines) == 0 {
		trace()
	}
	for i := quietLine(&lines); i < quietLine(&lines)+1; i += quietLine(&lines) {
		trace()
	}
	select {
	case make(chan int) <- quietLine(&lines):
	default:
	}
	var (
		first  = quietLine(&lines)
		second = []int{
			quietLine(&lines),
			line(),
			quietLine(&lines),
		}
	)
	return append(lines, first, len(second))
}

func main() {
	for range 4 {
		(&walker[int]{trace}).walk()
		(&walker[string]{worker{}.work}).walk()
		global()
		ranging()
		fmt.Println(clauses())
	}
}

func spin(h uint64, n int) uint64 {
	for range n {
		h = h*6364136223846793005 + 1442695040888963407
	}
	return h
}
