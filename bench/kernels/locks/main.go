// Locks takes uncontended mutexes and updates atomics around tiny critical sections.
package main

import (
	"sync"
	"sync/atomic"

	"kernels/internal/kernel"
)

type account struct {
	mu      sync.Mutex
	balance uint64
}

type bank struct {
	open      sync.RWMutex
	accounts  [64]account
	transfers atomic.Uint64
}

func (a *account) add(amount uint64) uint64 {
	a.mu.Lock()
	a.balance += amount
	balance := a.balance
	a.mu.Unlock()
	return balance
}

func (b *bank) transfer(from, to int, amount uint64) uint64 {
	b.open.RLock()
	defer b.open.RUnlock()
	b.accounts[from].add(-amount)
	return b.accounts[to].add(amount) + b.transfers.Add(1)
}

func main() {
	var b bank
	kernel.Main(8_000_000, func(n int) uint64 { return b.transfer(n&63, n>>3&63, uint64(n)) })
}
