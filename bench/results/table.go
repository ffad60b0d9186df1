package results

import (
	"fmt"
	"slices"
)

// A Table shows one metric of one suite: a row for each program, a column for
// each variant. Where the plain build was measured, the others are ratios to it.
type Table struct {
	Suite    string   `json:"suite"`
	Metric   Metric   `json:"metric"`
	Programs []string `json:"programs"`
	Columns  []Column `json:"columns"`
}

// A Column is one variant's estimates.
type Column struct {
	Variant Variant     `json:"variant"`
	Ratio   bool        `json:"ratio"`
	Cells   []*Estimate `json:"cells"` // by program; nil where there is none
	Geomean *Estimate   `json:"geomean,omitempty"`
	Worst   *Worst      `json:"worst,omitempty"`
}

// Worst is a column's highest ratio or, for a latency, its slowest single round.
type Worst struct {
	Program string  `json:"program"`
	Value   float64 `json:"value"`
}

// Tables summarizes the results, in the order of measurement.
func (r *Results) Tables() []Table {
	var tables []Table
	for _, suite := range r.Suites {
		for _, metric := range distinct(suite.Series, func(s Series) Metric { return s.Metric }) {
			tables = append(tables, suite.table(metric))
		}
	}
	return tables
}

func (s *Suite) table(metric Metric) Table {
	series := slices.DeleteFunc(slices.Clone(s.Series), func(s Series) bool { return s.Metric != metric })
	table := Table{Suite: s.Name, Metric: metric, Programs: distinct(series, func(s Series) string { return s.Program })}
	variants := distinct(series, func(s Series) Variant { return s.Variant })
	for _, variant := range variants {
		if variant != Plain && slices.Contains(variants, Plain) {
			table.Columns = append(table.Columns, s.ratioColumn(table.Programs, variant, metric))
		} else {
			table.Columns = append(table.Columns, s.valueColumn(table.Programs, variant, metric))
		}
	}
	return table
}

func (s *Suite) ratioColumn(programs []string, variant Variant, metric Metric) Column {
	column := Column{Variant: variant, Ratio: true, Cells: make([]*Estimate, len(programs))}
	var all [][]float64
	for i, program := range programs {
		ratios := pairedRatios(s.Values(Key{program, variant, metric}), s.Values(Key{program, Plain, metric}))
		if ratios != nil {
			column.Cells[i] = new(geomean(ratios))
			column.noteWorst(program, column.Cells[i].Center)
			all = append(all, ratios)
		}
	}
	if all != nil {
		column.Geomean = new(geomeanOfPrograms(all))
	}
	return column
}

func (s *Suite) valueColumn(programs []string, variant Variant, metric Metric) Column {
	column := Column{Variant: variant, Cells: make([]*Estimate, len(programs))}
	for i, program := range programs {
		if values := s.Values(Key{program, variant, metric}); len(values) > 0 {
			column.Cells[i] = new(median(values))
			if metrics[metric].latency {
				column.noteWorst(program, slices.Max(values))
			}
		}
	}
	return column
}

func (c *Column) noteWorst(program string, value float64) {
	if c.Worst == nil || value > c.Worst.Value {
		c.Worst = &Worst{program, value}
	}
}

// distinct returns each value of a field once, in order of appearance.
func distinct[T comparable](series []Series, field func(Series) T) []T {
	var values []T
	for _, s := range series {
		if value := field(s); !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	return values
}

func (t Table) hasRatios() bool {
	return slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Ratio })
}

// Title says what the table shows.
func (t Table) Title() string {
	title := t.Suite + ": " + metrics[t.Metric].title
	if t.hasRatios() {
		title += ", as ratios to plain"
	}
	return title
}

// Grid returns the table as text: a heading, the programs, then any summaries.
func (t Table) Grid() [][]string {
	grid := [][]string{t.row("program", func(c Column) string { return string(c.Variant) })}
	for i, program := range t.Programs {
		grid = append(grid, t.row(program, func(c Column) string { return t.describe(c, c.Cells[i]) }))
	}
	if t.hasRatios() {
		grid = append(grid, t.row("geomean", func(c Column) string { return t.describe(c, c.Geomean) }))
	}
	if slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Worst != nil }) {
		grid = append(grid, t.row("worst", func(c Column) string {
			if c.Worst == nil {
				return ""
			}
			return t.format(c, c.Worst.Value) + " " + c.Worst.Program
		}))
	}
	return grid
}

func (t Table) row(name string, cell func(Column) string) []string {
	row := []string{name}
	for _, column := range t.Columns {
		row = append(row, cell(column))
	}
	return row
}

// describe gives an interval as its wider side, as benchstat does.
func (t Table) describe(c Column, e *Estimate) string {
	switch {
	case e == nil:
		return ""
	case e.Interval == nil || e.Center == 0:
		return t.format(c, e.Center)
	}
	spread := max(e.Interval.High-e.Center, e.Center-e.Interval.Low) / e.Center
	return fmt.Sprintf("%s ±%.1f%%", t.format(c, e.Center), 100*spread)
}

func (t Table) format(c Column, value float64) string {
	if c.Ratio {
		return fmt.Sprintf("%.3f", value)
	}
	return t.Metric.format(value)
}
