package rewrite

import (
	"fmt"
	"strings"
)

// Features is a domain type: what a program is built to allow.
type Features struct {
	CPU, Memory, Move bool

	// These two are for measuring and testing acc itself.
	NoStandard bool // the standard library gets no charges
	Reference  bool // every loop pays trip by trip
}

// AllFeatures is the default.
var AllFeatures = Features{CPU: true, Memory: true, Move: true}

// ParseFeatures reads the value of -acc.
func ParseFeatures(list string) (f Features, err error) {
	if list == "none" {
		return f, nil
	}
	for name := range strings.SplitSeq(list, ",") {
		switch strings.TrimSpace(name) {
		case "cpu":
			f.CPU = true
		case "mem":
			f.Memory = true
		case "move":
			f.Move = true
		case "nostd":
			f.NoStandard = true
		case "reference":
			f.Reference = true
		default:
			return f, fmt.Errorf("-acc=%s: %q is not a feature; give none, or any of cpu,mem,move", list, name)
		}
	}
	if f.NoStandard && f.Move {
		return f, fmt.Errorf("-acc=%s: move needs the standard library rewritten, so it cannot go with nostd", list)
	}
	return f, nil
}

func (f Features) String() string {
	var names []string
	for i, on := range []bool{f.CPU, f.Memory, f.Move, f.NoStandard, f.Reference} {
		if on {
			names = append(names, []string{"cpu", "mem", "move", "nostd", "reference"}[i])
		}
	}
	if names == nil {
		return "none"
	}
	return strings.Join(names, ",")
}

// charges reports whether code gets charges and polls. A stop needs them too.
func (f Features) charges() bool { return f.CPU || f.Move }
