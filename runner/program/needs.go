package program

import (
	"fmt"
	"slices"
	"strings"

	"github.com/acc/acc/rtlib/image"
)

// A Need is a flag that, if it is used, takes one of some features.
type Need struct {
	Used  bool
	Flag  string
	AnyOf []string
}

// NeedsOf returns what it takes to hold a program to limits.
func NeedsOf(limits image.Limits) []Need {
	polls := []string{"cpu", "move"}
	return []Need{
		{limits.Fuel != 0, "--fuel", polls},
		{limits.CPU != 0, "--cpu", polls},
		{limits.Goroutines != 0, "--goroutines", polls},
		{limits.Mem != 0, "--mem", []string{"mem"}},
		{limits.Every != 0, "--every", []string{"move"}},
	}
}

// Require explains how to rebuild a program, unless its features meet the needs.
// One that accbuild did not build has none.
func Require(name string, features []string, needs ...Need) error {
	for _, need := range needs {
		if !need.Used || slices.ContainsFunc(need.AnyOf, func(f string) bool { return slices.Contains(features, f) }) {
			continue
		}
		if len(features) == 0 {
			return fmt.Errorf("%s was %w, which %s needs: leave the flag out, or build it with accbuild", name, ErrPlain, need.Flag)
		}
		wanted := slices.DeleteFunc(append(slices.Clone(features), need.AnyOf[0]), func(f string) bool { return f == "none" })
		slices.Sort(wanted)
		return fmt.Errorf("%s was built with -acc=%s, and %s needs %s: rebuild it with accbuild -acc=%s",
			name, strings.Join(features, ","), need.Flag, need.AnyOf[0], strings.Join(wanted, ","))
	}
	return nil
}
