//go:build !amd64

package main

import "strings"

var calls int

var (
	name    = strings.ToLower(upper)
	upper   = strings.ToUpper("arm64")
	squares [16]int
)

func cpu() string { return name }

func init() {
	scale = double
	for i := range squares {
		squares[i] = i * i
	}
}

func square(x int) int { return squares[x] }

func sum(values []int) int {
	if len(values) <= 100 {
		total := 0
		for i := len(values) - 1; i >= 0; i-- {
			total += values[i]
		}
		return total
	}
	return sum(values[:len(values)/2]) + sum(values[len(values)/2:])
}
