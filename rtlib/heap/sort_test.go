package heap

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSortIsStableSort(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	byTens := func(a, b int) int { return a/10 - b/10 }
	for n := range 300 {
		got := random.Perm(n)
		want := slices.SortedStableFunc(slices.Values(got), byTens)
		if Sort(got, byTens); !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}
