// Hazard: a stack that moves at each possible moment of a panic, while calls
// that a range over a function has deferred are being handed to their frame.
package main

import (
	"fmt"
	"slices"
)

func deferring(depth int) (log []int) {
	defer func() {
		recover()
		log = append(log, 0)
	}()
	for n := range slices.Values([]int{1, 2}) {
		defer func() { log = append(log, n) }()
	}
	panicAt(depth)
	return nil
}

func panicAt(depth int) {
	if depth == 0 {
		panic("on purpose")
	}
	panicAt(depth - 1)
}

func main() {
	counts := map[string]int{}
	for depth := range 2000 {
		log := make(chan []int)
		go func() { log <- deferring(depth) }()
		counts[fmt.Sprint(<-log)]++
	}
	fmt.Println(counts)
}
