package results

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"
)

// A Diff compares the units and bytes of two runs.
type Diff []Change

// A Change is one count in both runs. A side that lacks it is nil.
type Change struct {
	Suite string
	Key
	Old, New *float64
	// Growth is how much more each function was charged, if both runs tell.
	Growth map[string]int64
}

// Compare pairs the counts of two runs. It fails if they did different work,
// or have no count in common.
func Compare(before, after *Results) (Diff, error) {
	for _, a := range before.Suites {
		for _, b := range after.Suites {
			if a.Name == b.Name && !slices.Equal(a.Args, b.Args) {
				return nil, fmt.Errorf("%s ran with the arguments %q, then with %q: measure both alike", a.Name, a.Args, b.Args)
			}
		}
	}
	var diff Diff
	diff.fill(before, func(c *Change, s Series) { c.Old, c.Growth = new(median(s.Values).Center), s.Functions })
	diff.fill(after, func(c *Change, s Series) {
		c.New, c.Growth = new(median(s.Values).Center), growth(c.Growth, s.Functions)
	})
	if !slices.ContainsFunc(diff, Change.paired) {
		return nil, errors.New("the files have no units or bytes in common: measure the same programs with the same --acc")
	}
	return diff, nil
}

func (d *Diff) fill(r *Results, set func(*Change, Series)) {
	for _, suite := range r.Suites {
		for _, series := range suite.Series {
			if series.Metric != Units && series.Metric != AllocBytes || len(series.Values) == 0 {
				continue
			}
			i := slices.IndexFunc(*d, func(c Change) bool { return c.Suite == suite.Name && c.Key == series.Key })
			if i < 0 {
				i, *d = len(*d), append(*d, Change{Suite: suite.Name, Key: series.Key})
			}
			set(&(*d)[i], series)
		}
	}
}

func growth(before, after map[string]int64) map[string]int64 {
	grown := make(map[string]int64)
	for name, count := range after {
		if len(before) > 0 && count > before[name] {
			grown[name] = count - before[name]
		}
	}
	return grown
}

// culprits lists the functions that grew most, if the count did.
func (c Change) culprits() string {
	const most = 5
	if !c.paired() || *c.New <= *c.Old || len(c.Growth) == 0 {
		return ""
	}
	names := slices.SortedFunc(maps.Keys(c.Growth), func(a, b string) int {
		return cmp.Or(cmp.Compare(c.Growth[b], c.Growth[a]), cmp.Compare(a, b))
	})
	var grid [][]string
	for _, name := range names[:min(most, len(names))] {
		grid = append(grid, []string{"", "+" + humanize.Comma(c.Growth[name]), name})
	}
	return fmt.Sprintf("\n%s (%s): %s grew most in\n%s", c.Program, c.Variant, c.Metric, aligned(grid))
}

func (c Change) paired() bool { return c.Old != nil && c.New != nil }

func (c Change) describe() string {
	switch {
	case c.Old == nil:
		return "added"
	case c.New == nil:
		return "removed"
	case *c.Old == *c.New:
		return "same"
	case *c.Old == 0:
		return "from zero"
	}
	return fmt.Sprintf("%+.3f%%", 100*(*c.New / *c.Old - 1))
}

// WriteText writes a row for each count, and then the functions that grew.
func (d Diff) WriteText(w io.Writer) error {
	exact := func(count *float64) string {
		if count == nil {
			return "-"
		}
		return humanize.Comma(int64(*count))
	}
	grid := [][]string{{"suite", "program", "variant", "count", "old", "new", "change"}}
	culprits := ""
	for _, c := range d {
		culprits += c.culprits()
		grid = append(grid, []string{c.Suite, c.Program, string(c.Variant), string(c.Metric), exact(c.Old), exact(c.New), c.describe()})
	}
	_, err := io.WriteString(w, aligned(grid)+culprits)
	return err
}

// Check returns ErrIncrease if a count grew by more than the limit.
func (d Diff) Check(limit Percent) error {
	var errs []error
	for _, c := range d {
		// Multiplied out, so that exactly the limit passes despite rounding.
		if c.paired() && 100*(*c.New-*c.Old) > float64(limit)**c.Old {
			errs = append(errs, fmt.Errorf("%w: %s (%s): %s %s, more than %v", ErrIncrease, c.Program, c.Variant, c.Metric, c.describe(), limit))
		}
	}
	return errors.Join(errs...)
}
