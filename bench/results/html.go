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
	colours := palette{}
	for _, table := range r.Tables() {
		sections = append(sections, section{table, newChart(table, colours)})
	}
	return page.Execute(w, struct {
		*Results
		Sections []section
	}{r, sections})
}

// A chart is a group of bars for each program. Bars start at zero, and
// positions are percentages of the chart's width.
type chart struct {
	Legend []legendEntry
	Groups []barGroup
	Plain  float64 // where a ratio of 1 lies, or 0 in a chart of values
}

type legendEntry struct {
	Variant Variant
	Colour  int
}

// A palette numbers the variants, so that each has one colour throughout the page.
type palette map[Variant]int

func (p palette) entry(v Variant) legendEntry {
	if _, known := p[v]; !known {
		p[v] = len(p)
	}
	return legendEntry{v, p[v]}
}

type barGroup struct {
	Name string
	Bars []bar
}

type bar struct {
	Colour         int
	Label          string
	End, Low, High float64
}

func newChart(t Table, colours palette) chart {
	var c chart
	// In a table of ratios, the plain column is the line at 1.
	ratios := t.hasRatios()
	var columns []Column
	for _, column := range t.Columns {
		if column.Ratio == ratios {
			columns, c.Legend = append(columns, column), append(c.Legend, colours.entry(column.Variant))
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
				b := bar{Colour: c.Legend[i].Colour, Label: t.describe(column, e), End: position(e.Center)}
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
