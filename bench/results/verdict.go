package results

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// The verdicts. Each comes wrapped with the figures behind it.
var (
	ErrWrongOutput = errors.New("wrong output")
	ErrTooSlow     = errors.New("too slow")
	ErrTooNoisy    = errors.New("too noisy")
	ErrIncrease    = errors.New("counts grew")
)

// A Percent is an allowed increase: 10 allows 1.1 times as much. It is a flag value.
type Percent float64

// Set requires the sign, since 1.1 could mean a ratio as well as a percentage.
func (p *Percent) Set(text string) error {
	number, signed := strings.CutSuffix(text, "%")
	value, err := strconv.ParseFloat(number, 64)
	if !signed || err != nil || value < 0 || math.IsNaN(value) || math.IsInf(value, 0) {
		return errors.New("want a percentage, such as 10% or 0.5%")
	}
	*p = Percent(value)
	return nil
}

func (p Percent) String() string { return fmt.Sprintf("%g%%", float64(p)) }

// Type names the value in a command's help.
func (Percent) Type() string { return "percent" }

func (p Percent) ratio() float64 { return 1 + float64(p)/100 }

// CheckOutputs returns ErrWrongOutput if any run differed from the plain build's.
func (r *Results) CheckOutputs() error {
	var errs []error
	for _, suite := range r.Suites {
		for _, mismatch := range suite.Mismatches {
			errs = append(errs, fmt.Errorf("%w: %s: %v", ErrWrongOutput, suite.Name, mismatch))
		}
	}
	return errors.Join(errs...)
}

// CheckOverhead holds the geomean of CPU time in each suite, for each of acc's
// variants, to a limit. It returns ErrTooSlow if an interval lies above the
// limit, and ErrTooNoisy if one lies on both sides of it. It may return both.
func (r *Results) CheckOverhead(limit Percent) error {
	var errs []error
	for _, table := range r.Tables() {
		for _, column := range table.Columns {
			if table.Metric != CPUTime || !column.Ratio || column.Variant.isPeer() {
				continue
			}
			place := fmt.Sprintf("%s (%s)", table.Suite, column.Variant)
			switch e := column.Geomean; {
			case e == nil || e.Interval == nil:
				errs = append(errs, fmt.Errorf("%w: %s has too few rounds for an interval: raise --runs", ErrTooNoisy, place))
			case e.Interval.Low > limit.ratio():
				errs = append(errs, fmt.Errorf("%w: %s takes %.3f times the plain build's time, more than %v over",
					ErrTooSlow, place, e.Center, limit))
			case e.Interval.High > limit.ratio():
				errs = append(errs, fmt.Errorf("%w: %s lies between %.3f and %.3f, on both sides of %v: raise --runs or use a quieter machine",
					ErrTooNoisy, place, e.Interval.Low, e.Interval.High, limit))
			}
		}
	}
	return errors.Join(errs...)
}
