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

func main() {
	for range 4 {
		(&walker[int]{trace}).walk()
		(&walker[string]{worker{}.work}).walk()
		global()
		ranging()
	}
}

func spin(h uint64, n int) uint64 {
	for range n {
		h = h*6364136223846793005 + 1442695040888963407
	}
	return h
}
