package rtlib_test

import (
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/acc/acc/rtlib"
)

func TestTheSumOverTheTreeIsConstant(t *testing.T) {
	const total = 1_000_000
	top := must(must(rtlib.Current()).Resources().Get(rtlib.Fuel).Split(total))
	var (
		mu        sync.Mutex
		all       = []*rtlib.Res{top}
		succeeded int
		group     sync.WaitGroup
	)
	for seed := range uint64(8) {
		group.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 2000 {
				mu.Lock()
				r := all[random.IntN(len(all))]
				mu.Unlock()
				var part *rtlib.Res
				var err error
				switch amount := random.Int64N(2*r.Limit()+2) - 1; {
				case r == top || random.IntN(3) == 0:
					part, err = r.Split(amount)
				case random.IntN(2) == 0:
					err = r.SetLimit(amount)
				default:
					err = r.Combine()
				}
				mu.Lock()
				if part != nil {
					all = append(all, part)
				}
				if err == nil {
					succeeded++
				}
				mu.Unlock()
			}
		})
	}
	group.Wait()
	sum := int64(0)
	for _, r := range all {
		if sum += r.Limit(); r.Limit() < 0 {
			t.Errorf("a limit is %d", r.Limit())
		}
	}
	if sum != total || succeeded < 100 {
		t.Errorf("the limits add up to %d after %d changes, want %d", sum, succeeded, total)
	}
}
