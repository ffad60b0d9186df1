// Array holds so many random floats, and changes them as the file "order" says:
//
//	run      1% of them, all together
//	pages    1% of them, in runs of 4 KiB at random places
//	all      every one
//	nothing
//	exit     and fail unless they are as the changes left them
//
// It prints a line once it has made the array, and after each order.
package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"time"
)

var log []string // comes before the array, so that each order shifts that in the saved state

func digest(floats []float64) (h uint64) {
	for _, x := range floats {
		h = h*31 + math.Float64bits(x)
	}
	return h
}

func main() {
	const page = 512
	n, _ := strconv.Atoi(os.Args[1])
	floats, random := make([]float64, n), rand.New(rand.NewPCG(1, 2))
	change := func(part []float64) {
		for i := range part {
			part[i] = math.Float64frombits(random.Uint64())
		}
	}
	change(floats)
	for {
		want := digest(floats)
		fmt.Println("ready")
		for os.Rename("order", "taken") != nil {
			time.Sleep(5 * time.Millisecond)
		}
		order, _ := os.ReadFile("taken")
		if log = append(log, string(order)); digest(floats) != want {
			panic("the array has changed")
		}
		switch string(order) {
		case "run":
			change(floats[n/3:][:n/100])
		case "pages":
			for range n / 100 / page {
				change(floats[random.IntN(n-page):][:page])
			}
		case "all":
			change(floats)
		case "exit":
			return
		}
	}
}
