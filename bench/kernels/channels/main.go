// Channels sends, receives and selects without ever blocking, so that it times
// the operations and not the scheduler.
package main

import "kernels/internal/kernel"

func main() {
	const batch = 64
	requests, replies := make(chan uint64, batch), make(chan uint64, batch)
	kernel.Main(80_000, func(n int) (sum uint64) {
		for i := range batch {
			requests <- uint64(n + i)
		}
		for range batch {
			replies <- 3 * <-requests
		}
		for {
			select {
			case reply := <-replies:
				sum = sum*31 + reply
			default:
				return sum
			}
		}
	})
}
