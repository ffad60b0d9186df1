//go:build ignore

package main

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync"
)

var (
	checksum   uint64 // of everything seen so far, in order
	operations int

	// A step is one call from drive.
	stepStart int
	stepCalls int
	stretched bool
)

// drive takes the steps in turn, each at least once, until enough work is done.
func drive(enough int, steps ...func()) {
	for n := 0; n < len(steps) || operations < enough; n++ {
		stepStart, stepCalls, stretched = operations, 0, false
		attempt(steps[n%len(steps)])
		if n < 4*len(steps) || n%31 == 0 {
			fmt.Printf("step %d: %016x\n", n, checksum)
		}
	}
	fmt.Printf("checksum %016x after %d operations\n", checksum, operations)
}

func attempt(step func()) {
	defer rescue()
	step()
}

// spent ends the recursion that function variables and interfaces can form.
func spent() bool {
	stepCalls++
	operations++
	return stepCalls > 100 || operations-stepStart > 50_000
}

// stretch returns a trip count that is long once in each step.
func stretch() int {
	if stretched {
		return 5
	}
	stretched = true
	operations += 3000
	return 3000
}

// see adds n to the checksum. It loops so that a stop can fall inside it.
func see(n int) int {
	for i := range 2 + n&3 {
		checksum = (checksum ^ uint64(n+i)) * 0x100000001b3
		checksum ^= checksum >> 29
		operations++
	}
	return n
}

func seeByte(b uint8) uint8      { return uint8(see(int(b))) }
func seeFloat(f float64) float64 { see(int(math.Float64bits(f))); return f }
func seeArray(a [6]int) [6]int   { seeSlice(a[:]); return a }
func seePtr(p *int) *int         { see(*p); return p }
func seeRecp(r *rec) *rec        { seeRec(*r); return r }
func seeShape(s shape) shape     { see(s.size()); return s }

func seeBool(b bool) bool {
	if b {
		return see(1) == 1
	}
	return see(0) == 1
}

func seeString(s string) string {
	for _, r := range s {
		see(int(r))
	}
	return s
}

func seeSlice(s []int) []int {
	for _, n := range s {
		see(n)
	}
	return s
}

func seeMap(m map[int]int) map[int]int {
	for _, k := range slices.Sorted(maps.Keys(m)) {
		see(k ^ m[k])
	}
	return m
}

func seeRec(r rec) rec {
	see(r.size() + *r.p)
	seeString(r.s)
	return r
}

// seeFunc calls f, so unlike the other observers it may write variables.
func seeFunc(f func(int) int) func(int) int {
	see(f(1))
	return f
}

func seeAny(v any) any {
	switch v := v.(type) {
	case nil:
		see(-1)
	case int:
		see(v)
	case string:
		seeString(v)
	case shape:
		seeShape(v)
	case runtime.Error:
		seeString(v.Error())
	default:
		see(-2)
	}
	return v
}

// coin varies from call to call, unlike most conditions on few variables.
func coin() bool { return checksum%3 == 0 }

func rescue() { seeAny(recover()) }

// weigh touches nothing shared, so it may run in any order and on any goroutine.
func weigh(a, b int) int {
	for range 8 {
		a = a*31 + b ^ a>>7
	}
	return a
}

// clip keeps strings short. It may cut a rune in two.
func clip(s string) string { return s[max(0, len(s)-8):] }

// twice and inc have no loop, so a rewriter may leave them alone.
func twice(n int) int { return 2*n + 1 }
func inc(p *int) int  { *p++; return *p }

func bump(p *int, by int) int {
	*p += see(by) | 1
	return see(*p)
}

func split(n int) (int, string) { return see(n >> 1), string(rune('a' + n&15)) }
func join(n int, s string) int  { return see(n) + len(seeString(s)) }

func total(base int, rest ...int) int {
	for _, n := range rest {
		base = base*3 + see(n)
	}
	return base
}

func compose(f, g func(int) int) func(int) int {
	return func(n int) int {
		if spent() {
			return n
		}
		return f(g(n))
	}
}

func id[T any](v T) T                { see(7); return v }
func both[A, B any](a A, b B) (A, B) { see(8); return a, b }
func first[A, B any](a A, _ B) A     { see(9); return a }

func choose[T any](which bool, a, b T) T {
	if seeBool(which) {
		return a
	}
	return b
}

func exchange[T any](p *T, v T) (old T) {
	old, *p = *p, v
	see(10)
	return old
}

func addUp[N ~int | ~uint8](terms ...N) (sum N) {
	for _, term := range terms {
		sum += N(see(int(term)))
	}
	return sum
}

func ready[T any](v T) chan T {
	c := make(chan T, 1)
	c <- id(v)
	return c
}

func closed[T any](values ...T) <-chan T {
	c := make(chan T, len(values))
	for _, v := range values {
		c <- v
	}
	close(c)
	return c
}

func count(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		defer see(n)
		for i := range n {
			if !yield(see(i)) {
				return
			}
		}
	}
}

func locked(mu *sync.Mutex, f func()) {
	mu.Lock()
	defer mu.Unlock()
	f()
}

type box[T any] struct{ v T }

func (b box[T]) get() T                  { see(11); return b.v }
func (b *box[T]) swap(v T) T             { return exchange(&b.v, v) }
func (b box[T]) each(yield func(T) bool) { _ = yield(b.v) && yield(b.get()) }

type shape interface {
	size() int
	grow(by int) int
}

type rec struct {
	n int
	s string
	a [6]int
	p *int
}

func (r rec) size() int        { return total(r.n, r.a[:]...) }
func (r rec) plus(n int) int   { return see(n) + r.n }
func (r *rec) grow(by int) int { return bump(&r.n, by) }

type level int

func (l level) size() int       { return see(int(l)) }
func (l level) grow(by int) int { return see(by) + int(l) }

type byPointer struct {
	tag int
	*rec
}

type byValue struct {
	tag int
	rec
}

type byInterface struct{ shape }
