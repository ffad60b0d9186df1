// Recursion makes many calls that each do almost nothing.
package main

import "kernels/internal/kernel"

func fib(n int) int {
	if n < 2 {
		return n
	}
	return fib(n-1) + fib(n-2)
}

func tak(x, y, z int) int {
	if y >= x {
		return z
	}
	return tak(tak(x-1, y, z), tak(y-1, z, x), tak(z-1, x, y))
}

func main() {
	kernel.Main(96, func(n int) uint64 { return uint64(fib(28+n%2) + tak(22, 14, 6+n%2)) })
}
