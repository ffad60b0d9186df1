// This program does the same sums in another way on each CPU.
package main

import (
	"fmt"
	"runtime"
)

var (
	// Each CPU's init chooses it.
	scale func(int) int
	total int
)

func double(x int) int { return 2 * x }

func main() {
	type row struct{ values []int }
	r := row{make([]int, 3000)}
	for round := range 2000 {
		r.values[round] = scale(round)
		total += sum(r.values) + square(round%16)
		calls++
		if round%100 == 0 {
			fmt.Println(round, total, calls, cpu() == runtime.GOARCH)
		}
	}
}
