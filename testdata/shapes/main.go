// Shapes builds a heap without making garbage, and prints its size. It then
// waits for a file named "go", and says whether the heap is intact.
//
//	shapes SHAPE MEGABYTES
package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"time"
)

type node struct {
	key, value  int
	left, right *node
}

// A shape builds about so many bytes, and returns a function that sums them.
var shapes = map[string]func(bytes int) (sum func() int){
	"floats": floats, "tree": tree, "list": list, "index": index, "map": table,
}

func floats(bytes int) func() int {
	all := make([]float64, bytes/8)
	for i := range all {
		all[i] = rand.Float64()
	}
	return func() int {
		sum := 0.0
		for _, x := range all {
			sum += x
		}
		return int(sum * 1000)
	}
}

func newNode(left, right *node) *node { return &node{rand.IntN(1000), rand.Int(), left, right} }

func grow(n int) *node {
	if n == 0 {
		return nil
	}
	return newNode(grow(n/2), grow((n-1)/2))
}

func (n *node) sum() (sum int) {
	for ; n != nil; n = n.right {
		sum += n.key ^ n.value + n.left.sum()
	}
	return sum
}

func tree(bytes int) func() int { return grow(bytes / 32).sum }

// Each link of the list has a leaf, which a depth-first walk would leave waiting.
func list(bytes int) func() int {
	var head *node
	for range bytes / 64 {
		head = newNode(grow(1), head)
	}
	return head.sum
}

func index(bytes int) func() int {
	all := make([]*node, bytes/40)
	for i := range all {
		all[i] = grow(1)
	}
	return func() (sum int) {
		for _, n := range all {
			sum = 31*sum + n.sum()
		}
		return sum
	}
}

func table(bytes int) func() int {
	all := make(map[int]*node, bytes/64)
	for i := range bytes / 64 {
		all[i] = grow(1)
	}
	return func() (sum int) {
		for key, n := range all {
			sum += key ^ n.sum()
		}
		return sum
	}
}

func main() {
	megabytes, err := strconv.Atoi(os.Args[2])
	if err != nil {
		panic(err)
	}
	sum := shapes[os.Args[1]](megabytes * 1e6)
	want := sum()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	fmt.Println(stats.HeapAlloc)
	for _, err := os.Stat("go"); err != nil; _, err = os.Stat("go") {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("intact", sum() == want)
}
