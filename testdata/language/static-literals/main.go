// Hazard: unnamed static data that its variable has let go of, and that only
// pointers of no known type still reach.
package main

import (
	"fmt"
	"reflect"
	"unsafe"
)

type link struct {
	count int
	name  string
	next  *link
}

var (
	list      = []int{1, 2, 3}
	chain     = &link{1, "first", &link{2, "second", nil}}
	held  any = &[2][]link{1: {{count: 3}, {count: 4}}}
)

func report(list []int, second *link) { fmt.Println(list, *second) }

func main() {
	// These arguments are kept in a closure on the stack.
	defer report(list[1:], chain.next)
	zero := reflect.Zero(reflect.TypeFor[link]()).Field(1)
	list[2], chain.next.name = 30, fmt.Sprint("changed", len(list))
	last := &held.(*[2][]link)[1][1]
	inside, first := unsafe.Pointer(&last.name), &chain.count
	whole := unsafe.Pointer(chain)
	list, chain, held = nil, nil, nil
	for round := range 20 {
		*(*string)(inside) += "x"
		(*link)(whole).name += "y"
		*first += int(spin(uint64(round), 100_000) % 10)
	}
	fmt.Println(*(*link)(unsafe.Add(inside, -8)), (*link)(whole).name, *first, zero.Len())
}

func spin(h uint64, n int) uint64 {
	for range n {
		h = h*6364136223846793005 + 1442695040888963407
	}
	return h
}
