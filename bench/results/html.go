package results

import (
	_ "embed"
	"html/template"
	"io"
)

//go:embed page.html
var pageSource string

var page = template.Must(template.New("page").Parse(pageSource))

// WriteHTML writes a page of tables and charts that loads nothing and runs no script.
func (r *Results) WriteHTML(w io.Writer) error {
	type section struct {
		Table
		Chart chart
	}
	var sections []section
	for _, table := range r.Tables() {
		sections = append(sections, section{table, newChart(table)})
	}
	return page.Execute(w, struct {
		*Results
		Sections []section
	}{r, sections})
}

// A chart is a group of bars for each program. Bars start at zero, and
// positions are percentages of the chart's width.
type chart struct {
	Legend []Variant
	Groups []barGroup
	Plain  float64 // where a ratio of 1 lies, or 0 in a chart of values
}

type barGroup struct {
	Name string
	Bars []bar
}

type bar struct {
	Colour         int // an index into the legend
	Label          string
	End, Low, High float64
}

func newChart(t Table) chart {
	var c chart
	// In a table of ratios, the plain column is the line at 1.
	ratios := t.hasRatios()
	var columns []Column
	for _, column := range t.Columns {
		if column.Ratio == ratios {
			columns, c.Legend = append(columns, column), append(c.Legend, column.Variant)
		}
	}

	// The scale follows the estimates, so that one wide interval cannot flatten them.
	var longest float64
	if ratios {
		longest = 1
	}
	for _, column := range columns {
		for _, cell := range column.Cells {
			if cell != nil {
				longest = max(longest, cell.Center)
			}
		}
	}
	if longest == 0 {
		return chart{}
	}
	position := func(value float64) float64 { return min(100, 90*value/longest) }

	addGroup := func(name string, cell func(Column) *Estimate) {
		group := barGroup{Name: name}
		for i, column := range columns {
			if e := cell(column); e != nil {
				b := bar{Colour: i, Label: t.describe(column, e), End: position(e.Center)}
				if e.Interval != nil {
					b.Low, b.High = position(e.Interval.Low), position(e.Interval.High)
				}
				group.Bars = append(group.Bars, b)
			}
		}
		c.Groups = append(c.Groups, group)
	}
	for i, program := range t.Programs {
		addGroup(program, func(column Column) *Estimate { return column.Cells[i] })
	}
	if ratios {
		addGroup("geomean", func(column Column) *Estimate { return column.Geomean })
		c.Plain = position(1)
	}
	return c
}
