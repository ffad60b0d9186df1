// Dispatch evaluates an expression tree through tiny interface methods.
package main

import "kernels/internal/kernel"

type node interface{ eval(x uint64) uint64 }

type (
	constant uint64
	variable struct{}
	sum      struct{ left, right node }
	product  struct{ left, right node }
)

func (c constant) eval(uint64) uint64   { return uint64(c) }
func (variable) eval(x uint64) uint64   { return x }
func (s *sum) eval(x uint64) uint64     { return s.left.eval(x) + s.right.eval(x) }
func (p *product) eval(x uint64) uint64 { return p.left.eval(x)*p.right.eval(x) | 1 }

func grow(random *kernel.Random, depth int) node {
	switch heads := random.Next()&1 == 0; {
	case depth == 0 && heads:
		return constant(random.Next())
	case depth == 0:
		return variable{}
	case heads:
		return &sum{grow(random, depth-1), grow(random, depth-1)}
	}
	return &product{grow(random, depth-1), grow(random, depth-1)}
}

func main() {
	tree := grow(new(kernel.Random(1)), 7)
	kernel.Main(850_000, func(n int) uint64 { return tree.eval(uint64(n)) })
}
