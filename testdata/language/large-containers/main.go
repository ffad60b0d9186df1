// Large arrays, maps and lists, which the codec takes in another order than
// small ones, and spans that hold objects of one type and of several.
package main

import (
	"fmt"
	"math"
	"runtime"
)

type owner struct{ visits int }

type item struct {
	payload *payload
	next    *item
	owner   *owner
	n       int64
}

// It shares item's size class, with its pointers elsewhere.
type payload struct {
	u    uint64
	name string
	back *item
}

type key struct {
	item  *item
	label any
}

// Each level is large, and the levels go deeper than the codec recurses.
type level struct {
	below []*level
	depth int
}

var (
	extremes = []int64{0, 1, -1, 63, 64, -64, -65, 1 << 13, 1 << 55, -1 << 55, 1 << 56, math.MaxInt64, math.MinInt64}
	table    [1000]*item
)

func main() {
	owners := make([]*owner, 12)
	for i := range owners {
		owners[i] = new(owner)
	}
	var list *item
	index, byKey := []*item{}, map[key]*payload{}
	for i := range 40_000 {
		list = &item{next: list, owner: owners[i*i%len(owners)], n: extremes[i*7%len(extremes)]}
		if i > 2000 {
			list.payload = &payload{uint64(i) * 0x9e3779b97f4a7c15, fmt.Sprint(i % 100), list}
		}
		if i%50 == 0 {
			index, byKey[key{list, i}] = append(index, list), list.payload
		}
	}
	unindexed := (*item)(nil)
	for i := range 40_000 {
		unindexed = &item{payload: &payload{u: uint64(i)}, next: unindexed}
	}
	copy(table[:], index)
	var top *level
	for depth := range 20 {
		next := &level{make([]*level, 300), depth}
		next.below[0], next.below[150], next.below[299] = &level{depth: depth}, top, &level{depth: -depth}
		top = next
	}

	for round := range 12 {
		sum := uint64(0)
		for _, it := range []*item{list, unindexed} {
			for ; it != nil; it = it.next {
				if sum = sum*31 + uint64(it.n); it.owner != nil {
					it.owner.visits++
				}
				if p := it.payload; p != nil && (p.back == nil || p.back == it) {
					sum += p.u + uint64(len(p.name))
				}
			}
		}
		for i, it := range index {
			if p, found := byKey[key{it, i * 50}]; !found || p != it.payload || table[i] != it {
				fmt.Println("lost", i)
			}
			it.n++
			it.next = &item{next: it.next, n: int64(round)} // among objects that a restore allocated
		}
		for l := top; l != nil; l = l.below[150] {
			sum = sum*31 + uint64(l.depth+2*l.below[0].depth+5*l.below[299].depth)
		}
		runtime.GC()
		fmt.Println(round, sum, owners[0].visits, owners[1].visits, owners[4].visits, owners[9].visits)
	}
}
