// Defers calls small functions that defer a method and a closure.
package main

import "kernels/internal/kernel"

type tracer struct{ depth, exits uint64 }

func (t *tracer) leave() {
	t.depth--
	t.exits++
}

func (t *tracer) descend(levels int, x uint64) (result uint64) {
	t.depth++
	defer t.leave()
	defer func() { result ^= t.exits }()
	if levels == 0 {
		return x * t.depth
	}
	return t.descend(levels-1, x+1) + 1
}

func main() {
	var t tracer
	kernel.Main(11_000_000, func(n int) uint64 { return t.descend(7, uint64(n)) })
}
