// Containers sorts through a generic heap and counts in a generic hash table.
package main

import "kernels/internal/kernel"

type heap[T any] struct {
	items []T
	less  func(a, b T) bool
}

func (h *heap[T]) push(v T) {
	h.items = append(h.items, v)
	for i := len(h.items) - 1; i > 0 && h.before(i, (i-1)/2); i = (i - 1) / 2 {
		h.swap(i, (i-1)/2)
	}
}

func (h *heap[T]) pop() T {
	top, last := h.items[0], len(h.items)-1
	h.swap(0, last)
	h.items = h.items[:last]
	for i, child := 0, 1; child < last; i, child = child, 2*child+1 {
		if child+1 < last && h.before(child+1, child) {
			child++
		}
		if !h.before(child, i) {
			break
		}
		h.swap(i, child)
	}
	return top
}

func (h *heap[T]) before(i, j int) bool { return h.less(h.items[i], h.items[j]) }
func (h *heap[T]) swap(i, j int)        { h.items[i], h.items[j] = h.items[j], h.items[i] }

type hashable interface {
	comparable
	hash() uint64
}

// A table must never fill up.
type table[K hashable, V any] [4096]struct {
	key   K
	value V
	used  bool
}

func (t *table[K, V]) at(key K) *V {
	for i := key.hash(); ; i++ {
		if slot := &t[i%uint64(len(t))]; !slot.used || slot.key == key {
			slot.key, slot.used = key, true
			return &slot.value
		}
	}
}

type point struct{ x, y uint8 }

func (p point) hash() uint64 { return (uint64(p.x)<<8 | uint64(p.y)) * 0x9e3779b97f4a7c15 >> 40 }

func main() {
	random := kernel.Random(1)
	queue := heap[uint64]{less: func(a, b uint64) bool { return a < b }}
	counts := new(table[point, uint64])
	kernel.Main(4000, func(int) (sum uint64) {
		for range 1000 {
			queue.push(random.Next())
		}
		for range 1000 {
			v := queue.pop()
			count := counts.at(point{uint8(v & 63), uint8(v >> 6 & 31)})
			*count++
			sum = sum*31 + *count
		}
		return sum
	})
}
