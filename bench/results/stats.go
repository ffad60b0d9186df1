package results

import (
	"math"
	"slices"

	"golang.org/x/perf/benchmath"
)

const confidence = 0.95

// An Estimate is a typical value with its 95% confidence interval.
type Estimate struct {
	Center   float64   `json:"center"`
	Interval *Interval `json:"interval,omitempty"` // nil when there are too few rounds
}

// An Interval includes its bounds.
type Interval struct {
	Low  float64 `json:"low"`
	High float64 `json:"high"`
}

// median estimates a quantity itself. An interval takes six rounds.
func median(values []float64) Estimate {
	s := summarize(benchmath.AssumeNothing, values)
	return estimate(s.Center, s.Lo, s.Hi)
}

// geomean estimates a ratio from its value in each round, with Student's
// interval on the logarithms. Unlike a median it averages over code layouts, and
// a column's geomean is exactly the geomean of the rows above it.
func geomean(ratios []float64) Estimate {
	logs := make([]float64, len(ratios))
	for i, ratio := range ratios {
		logs[i] = math.Log(ratio)
	}
	s := summarize(benchmath.AssumeNormal, logs)
	return estimate(math.Exp(s.Center), math.Exp(s.Lo), math.Exp(s.Hi))
}

func summarize(assumption benchmath.Assumption, values []float64) benchmath.Summary {
	// NewSample sorts in place, which would break the pairing of rounds.
	return assumption.Summary(benchmath.NewSample(slices.Clone(values), &benchmath.DefaultThresholds), confidence)
}

func estimate(center, low, high float64) Estimate {
	if width := high - low; math.IsInf(width, 0) || math.IsNaN(width) {
		return Estimate{Center: center}
	}
	return Estimate{center, &Interval{low, high}}
}

// pairedRatios divides round by round, which cancels a machine's slow drift.
// It returns nil unless every round has two positive values.
func pairedRatios(values, baseline []float64) []float64 {
	if len(values) != len(baseline) {
		return nil
	}
	var ratios []float64
	for i, value := range values {
		if value <= 0 || baseline[i] <= 0 {
			return nil
		}
		ratios = append(ratios, value/baseline[i])
	}
	return ratios
}

// geomeanOfPrograms estimates the geomean of several programs' ratios. The
// programs are fixed and only the rounds are a sample, so the interval comes
// from how the geomean varies between rounds.
// Every program must have the same number of rounds.
func geomeanOfPrograms(programs [][]float64) Estimate {
	rounds := make([]float64, len(programs[0]))
	for round := range rounds {
		var ratios []float64
		for _, program := range programs {
			ratios = append(ratios, program[round])
		}
		rounds[round] = geomean(ratios).Center
	}
	return geomean(rounds)
}
