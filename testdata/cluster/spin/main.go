// Spin computes, and prints a row for each step, until it has made as many steps
// as it is told or a file named "stop" exists. Each row depends on all before it.
// Given a file too, it spends most of each step on reading that afresh.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
)

func main() {
	steps, err := strconv.Atoi(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	x := uint64(1)
	for step := 1; step <= steps; step++ {
		for range 20_000_000 {
			x = (x ^ x>>29) * 0x9e3779b97f4a7c15
		}
		for i := 0; len(os.Args) > 2 && i < 5000; i++ {
			if _, err := os.ReadFile(os.Args[2]); err != nil {
				log.Fatal(err)
			}
		}
		fmt.Printf("step %d: %016x\n", step, x)
		if step%8 == 0 && exists("stop") {
			return
		}
	}
}

func exists(name string) bool {
	_, err := os.Stat(name)
	return err == nil
}
