// A star cluster, simulated by an ordinary Go program that knows nothing of acc.
package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
)

type star struct{ position, velocity [3]float64 }

func main() {
	random := rand.New(rand.NewPCG(1, 2))
	stars := make([]star, 200)
	for i := range stars {
		stars[i].position = [3]float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()}
	}
	for epoch := 1; epoch <= 8; epoch++ {
		for range 100 {
			step(stars, 0.002)
		}
		fmt.Printf("epoch %d: kinetic energy %.12f\n", epoch, kineticEnergy(stars))
	}
}

func step(stars []star, dt float64) {
	var workers sync.WaitGroup
	for share := range slices.Chunk(stars, 50) {
		workers.Go(func() {
			for i := range share {
				share[i].fallTowards(stars, dt)
			}
		})
	}
	workers.Wait()
	for i := range stars {
		for axis, v := range stars[i].velocity {
			stars[i].position[axis] += v * dt
		}
	}
}

func (s *star) fallTowards(stars []star, dt float64) {
	const softening = 0.01
	for i := range stars {
		other := &stars[i].position
		offset := [3]float64{other[0] - s.position[0], other[1] - s.position[1], other[2] - s.position[2]}
		r2 := squared(offset) + softening
		for axis, d := range offset {
			s.velocity[axis] += d * dt / (r2 * math.Sqrt(r2) * float64(len(stars)))
		}
	}
}

func kineticEnergy(stars []star) (sum float64) {
	for _, s := range stars {
		sum += squared(s.velocity) / 2
	}
	return sum
}

func squared(v [3]float64) float64 { return v[0]*v[0] + v[1]*v[1] + v[2]*v[2] }
