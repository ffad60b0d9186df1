// Closures passes values through a pipeline of functions that capture state.
package main

import "kernels/internal/kernel"

type stage func(uint64) uint64

func scaled(by uint64) stage {
	return func(x uint64) uint64 { return x*by + 1 }
}

func accumulated() stage {
	var total uint64
	return func(x uint64) uint64 {
		total += x
		return total >> 3
	}
}

func then(first, second stage) stage {
	return func(x uint64) uint64 { return second(first(x)) }
}

func main() {
	var stages []stage
	for i := range uint64(32) {
		stages = append(stages, then(scaled(2*i+3), accumulated()))
	}
	kernel.Main(3_000_000, func(n int) uint64 {
		x := uint64(n)
		for _, apply := range stages {
			x = apply(x)
		}
		return x
	})
}
