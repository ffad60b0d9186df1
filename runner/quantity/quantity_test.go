package quantity

import (
	"math"
	"testing"
)

func TestParse(t *testing.T) {
	const bad = 0
	for text, want := range map[string]struct {
		count Count
		size  Size
	}{
		"5_000":  {5000, 5000},
		"010":    {10, 10},
		"5e9":    {5e9, 5e9},
		"5G":     {5e9, 5 << 30},
		"1.5g":   {15e8, 3 << 29},
		"512MB":  {bad, 512e6},
		"512MiB": {bad, 512 << 20},
		"100b":   {bad, 100},
		"1.5":    {bad, 1},
		"none":   {math.MaxUint64, math.MaxUint64},
		"":       {}, "0": {}, "-1": {}, "1e30": {}, "5x": {}, "1,5G": {}, "0x10": {}, "5_": {}, "5ib": {},
	} {
		var count Count
		if err := count.Set(text); count != want.count || (err != nil) != (count == bad) {
			t.Errorf("count %q = %d, %v; want %d", text, count, err, want.count)
		}
		var size Size
		if err := size.Set(text); size != want.size || (err != nil) != (size == bad) {
			t.Errorf("size %q = %d, %v; want %d", text, size, err, want.size)
		}
	}
}

func FuzzCountReadsWhatItPrints(f *testing.F) {
	f.Add("1.25e3k")
	f.Add("none")
	f.Fuzz(func(t *testing.T, text string) {
		var first, second Count
		if first.Set(text) != nil {
			return
		}
		if err := second.Set(first.String()); err != nil || first != second {
			t.Errorf("%q is %v, which reads as %v, %v", text, first, second, err)
		}
	})
}

func TestParseShare(t *testing.T) {
	for text, want := range map[string]Share{"50%": 500, "200%": 2000, "0.1%": 1, "none": math.MaxUint64, "50": 0, "0%": 0, "NaN%": 0, "-5%": 0} {
		var share Share
		if err := share.Set(text); share != want || (err != nil) != (want == 0) {
			t.Errorf("share %q = %d, %v; want %d", text, share, err, want)
		}
	}
}
