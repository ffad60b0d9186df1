// Hazard: rare forms of statement, each with a stop inside.
package main

import (
	"fmt"
	"iter"
	"math"
	"reflect"
	"unsafe"
)

type (
	flag  bool
	small int8
	pair  struct{ a, b int }
)

func id[T any](v T) T {
	spin(0, 70_000)
	return v
}

func two() (int, string) { return id(1), id("two") }

func commaOK() {
	var found flag
	var anything, held any
	m, c := map[int]int{1: 2}, make(chan int, 3)
	c <- 1
	c <- 2
	close(c)
	anything, found = m[id(1)]
	fmt.Println(anything, found)
	anything, held = <-id(c)
	fmt.Println(anything, held)
	m[id(5)], found = <-c
	(m[id(6)]), (found) = id(anything).(int)
	var n, ok = <-id(c)
	var x, y any = two()
	found = id(1) < id(2) && id(3) == 3
	fmt.Println(m, found, n, ok, x, y)
}

func constants() {
	const big, letter = 1 << 100, 'a'
	const (
		first small = iota - 1
		second
	)
	shift := id(uint(3))
	var wide int64 = 1<<shift + id(int64(1))
	var narrow = small(1<<shift)*id(second+16) + first
	var table [unsafe.Sizeof(wide) + uintptr(len([2]int{}))]byte
	fmt.Println(wide, narrow, len(table), id(big>>98), id(letter), float32(big), min(id(1.5), 2), 1<<shift == id(8))
}

func switches() {
	switch f := id(commaOK); f {
	case nil:
		fmt.Println("no function")
	}
	switch id(any(2)) {
	default:
		fmt.Println("default")
		fallthrough
	case id(1), nil, id("2"):
		fmt.Println(id("one"))
	}
	switch n, _ := two(); v := id(any(n)).(type) {
	case nil, string:
		fmt.Println(id(v))
	case int:
		defer func() { fmt.Println(id(v)) }()
		v++
	}
	switch flag(id(true)) {
	case id(1) > 2:
	case id(1) < 2:
		fmt.Println("flag")
	}
}

func loops() {
	var p pair
	var none *[3]int
	m := map[int]int{}
	for p.a, m[id(p.a)] = range id([]int{4, 5}) {
		id(0)
	}
	for i := range none {
		p.b += id(i)
	}
	for i := range small(3) {
		p.b += int(id(i))
	}
	var last uint8
	for last = range 3 {
		id(last)
	}
	var held any
	for _, held = range "aé\xff" {
		id(held)
	}
	for i := int64(math.MaxInt64 - 100_000); i < math.MaxInt64; i++ {
		p.a++
	}
	for i := uint32(100_000); i > 0; i-- {
		p.a++
	}
	for i := math.MinInt + 100_001; i >= math.MinInt+3; i -= 3 {
		p.a++
	}
	var copies []*int
	for i, square := 0, 0; i < p.b; i++ {
		square = i * i
		copies = append(copies, &square)
	}
	fmt.Println(p, m, last, held, *copies[0], *copies[2])
}

func lengths[S ~string | ~[]byte, A ~[2]int, C ~chan int, N ~int | ~int8, F ~func(func(int) bool)](s S, a A, c C, n N, f F) (sum int) {
	for i := 0; i < len(s); i++ {
		sum += int(s[i])
	}
	for _, v := range a {
		sum += id(v)
	}
	for v := range c {
		sum += id(v)
	}
	for i := N(0); i < n; i++ {
		sum += len(append([]byte(nil), s[:id(1)]...)) + len(string(s)+id("x"))
	}
	for v := range f {
		sum += id(v)
	}
	return
}

func deferred() (n int, err error) {
	c, m := make(chan int), map[int]int{1: 1}
	defer func() { fmt.Println(id(recover()), m, n) }()
	defer close(id(c))
	defer delete(m, id(1))
	defer recover()
	defer panic(id("deferred"))
	defer copy(make([]byte, 1), id("a"))
	for range iter.Seq[int](func(yield func(int) bool) { yield(id(1)) }) {
		return id(7), nil
	}
	return
}

func pointers() {
	p, q := new(id(3)), new(pair{id(1), id(2)})
	list := []*pair{{id(1), 2}, 2: {b: id(3)}}
	byKey := map[pair]*pair{{id(1), 2}: {id(3), 4}, {5, id(6)}: {}}
	get, add := (*pair).sum, id(q).sum
	*id(p) += id(1)
	id(list)[id(2)].b++
	fmt.Println(*p, get(list[2]), add(), *byKey[pair{1, 2}], *(*int)(unsafe.Add(unsafe.Pointer(q), id(8))))
}

// address returns an integer that its caller turns back into a pointer at once.
func address(p *int) uintptr { return reflect.ValueOf(id(p)).Pointer() }

func addresses() {
	p := new(5)
	both := []unsafe.Pointer{unsafe.Pointer(address(p)), unsafe.Pointer(reflect.ValueOf(p).Elem().UnsafeAddr()), unsafe.Pointer(id(id(id(p))))}
	fmt.Println(both[0] == both[2], both[1] == both[2])
}

func (p *pair) sum() int { return id(p.a) + p.b }

func main() {
	for range 3 {
		commaOK()
		constants()
		switches()
		loops()
		c := make(chan int, 1)
		c <- 1
		close(c)
		fmt.Println(lengths("ab", [2]int{1, 2}, c, small(2), func(yield func(int) bool) { yield(5) }))
		fmt.Println(deferred())
		pointers()
		addresses()
	}
}

func spin(h uint64, n int) uint64 {
	for range n {
		h = h*6364136223846793005 + 1442695040888963407
	}
	return h
}
