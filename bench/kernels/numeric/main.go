// Numeric runs tight loops over floats: a matrix product and a stencil.
package main

import (
	"math"

	"kernels/internal/kernel"
)

const size = 96

func multiply(product, a, b []float64) {
	for i := range size {
		for j := range size {
			sum := 0.0
			for k := range size {
				sum += a[i*size+k] * b[k*size+j]
			}
			product[i*size+j] = sum / size
		}
	}
}

func smooth(to, from []float64) {
	for i := size; i < len(from)-size; i++ {
		to[i] = (from[i-1] + from[i+1] + from[i-size] + from[i+size]) / 4
	}
}

func main() {
	random := kernel.Random(1)
	a, b, c := make([]float64, size*size), make([]float64, size*size), make([]float64, size*size)
	for i := range a {
		a[i], b[i] = float64(random.Next()%1000), float64(random.Next()%1000)
	}
	kernel.Main(400, func(n int) uint64 {
		multiply(c, a, b)
		for range 20 {
			smooth(b, a)
			smooth(a, b)
		}
		return math.Float64bits(c[n%len(c)])
	})
}
