// Named results that have moved to the heap, in functions of each kind that a stop treats apart.
package main

import "fmt"

var (
	kept  *int
	later func() int
)

func work(n int) int {
	for i := 0; i < 3000; i++ {
		if n = n*31 + i%7; n%5 == 0 {
			i++ // so that the loop is not counted, and polls
		}
	}
	return n
}

func declared(n int) (r int) {
	r, kept = n, &r
	r += work(n)
	return
}

func forwardsAddressed(n int) (r int) {
	kept = &r
	return work(n)
}

func forwardsCaptured(n int) (r int) {
	later = func() int { return r }
	return work(n)
}

func main() {
	stored := func(n int) (r int, _ string) {
		r, kept = n, &r
		sum := work(n)
		return r + sum, "stored"
	}
	for n := 1; n <= 40; n++ {
		a, name := stored(n)
		b := func() (r int) {
			r, later = n, func() int { r++; return r }
			work(n)
			return later()
		}()
		c := func() (r int) {
			r, kept = n, &r
			return func() int { return work(n) }() + r
		}()
		fmt.Println(name, a, b, c, declared(n))
		forwardsAddressed(n)
		forwardsCaptured(n)
		fmt.Println(*kept, later())
	}
}
