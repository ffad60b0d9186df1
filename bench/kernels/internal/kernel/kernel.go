// Package kernel holds what the kernels share: the command line and a source of input.
package kernel

import (
	"fmt"
	"log"
	"os"
	"strconv"
)

// Main calls round the given number of times per unit of scale, which is the
// program's argument, and prints a checksum of the results.
func Main(rounds int, round func(n int) uint64) {
	scale := 1
	if len(os.Args) > 1 {
		if scale, _ = strconv.Atoi(os.Args[1]); scale < 1 {
			log.Fatalf("usage: %s [scale]", os.Args[0])
		}
	}
	var sum uint64
	for n := range rounds * scale {
		sum = (sum ^ round(n)) * 0x100000001b3
	}
	fmt.Printf("checksum %016x\n", sum)
}

// Random is a xorshift generator, small enough to inline. It must not be zero.
type Random uint64

// Next returns the next number.
func (r *Random) Next() uint64 {
	*r ^= *r << 13
	*r ^= *r >> 7
	*r ^= *r << 17
	return uint64(*r)
}
