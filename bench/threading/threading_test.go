// Package threading compares two ways for an account to reach a function. Under
// go test, Parameter is an account threaded by hand; under accbuild test, Plain
// is one kept in the goroutine.
package threading

import "testing"

const (
	depth  = 25
	answer = 75025
)

func fib(n int) int {
	if n < 2 {
		return n
	}
	return fib(n-1) + fib(n-2)
}

type account struct{ fuel int64 }

//go:noinline
func (a *account) refill() { a.fuel = 1 << 18 }

func threadedFib(a *account, n int) int {
	if a.fuel -= 10; a.fuel < 0 {
		a.refill()
	}
	if n < 2 {
		return n
	}
	return threadedFib(a, n-1) + threadedFib(a, n-2)
}

func BenchmarkPlain(b *testing.B) {
	for b.Loop() {
		if fib(depth) != answer {
			b.Fatal("wrong answer")
		}
	}
}

func BenchmarkParameter(b *testing.B) {
	a := new(account)
	for b.Loop() {
		if threadedFib(a, depth) != answer {
			b.Fatal("wrong answer")
		}
	}
}
