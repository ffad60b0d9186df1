package main

import "cpus/per-cpu-files/features"

var calls int

var name = features.Name()

func cpu() string { return name }

func init() { scale = double }

func square(x int) int { return x * x }

func sum(values []int) (total int) {
	type unused struct{}
	for _, v := range values {
		total += v
	}
	return total
}
