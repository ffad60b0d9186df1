package results

import (
	"io"
	"strings"
	"text/tabwriter"
)

// WriteText writes the tables for a terminal.
func (r *Results) WriteText(w io.Writer) error {
	text := r.Machine.String() + "\n"
	for _, table := range r.Tables() {
		text += "\n" + table.Title() + "\n" + aligned(table.Grid())
	}
	_, err := io.WriteString(w, text)
	return err
}

func aligned(grid [][]string) string {
	var out strings.Builder
	columns := tabwriter.NewWriter(&out, 0, 0, 3, ' ', 0)
	for _, row := range grid {
		_, _ = io.WriteString(columns, strings.Join(row, "\t")+"\n") // a Builder never fails
	}
	_ = columns.Flush()
	return out.String()
}
