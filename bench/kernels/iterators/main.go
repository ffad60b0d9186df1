// Iterators ranges over a chain of adaptors that the compiler can inline, and
// over a recursive walk that it cannot.
package main

import (
	"iter"

	"kernels/internal/kernel"
)

func upTo(n uint64) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for i := range n {
			if !yield(i) {
				return
			}
		}
	}
}

func filter[T any](seq iter.Seq[T], keep func(T) bool) iter.Seq[T] {
	return func(yield func(T) bool) {
		for v := range seq {
			if keep(v) && !yield(v) {
				return
			}
		}
	}
}

type tree struct {
	left, right *tree
	value       uint64
}

func grow(lo, hi uint64) *tree {
	if lo == hi {
		return nil
	}
	mid := (lo + hi) / 2
	return &tree{grow(lo, mid), grow(mid+1, hi), mid}
}

func (t *tree) walk(yield func(uint64) bool) bool {
	return t == nil || t.left.walk(yield) && yield(t.value) && t.right.walk(yield)
}

func (t *tree) all(yield func(uint64) bool) { t.walk(yield) }

func main() {
	root := grow(0, 1000)
	kernel.Main(50_000, func(n int) uint64 {
		sum := uint64(n)
		for v := range filter(upTo(4000), func(v uint64) bool { return v%3 != 0 }) {
			sum = sum*31 + v
		}
		for v := range root.all {
			sum = sum*31 + v
		}
		return sum
	})
}
