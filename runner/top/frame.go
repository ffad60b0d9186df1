package top

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/text/width"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/queue"
)

// A line is a row of the screen.
type line struct {
	text    string
	heading bool
}

const mostMoves = 5

// frame lays an overview out in at most so many lines, with the jobs from the one numbered skip.
func frame(o *api.Overview, height, skip int) []line {
	lines := []line{{text: summary(o)}, {}}
	lines = append(lines, cut(hostTable(o), max(3, height/3))...)
	if len(o.Moves) > 0 && height >= 20 {
		lines = append(append(lines, line{}), moveTable(o.Moves[:min(len(o.Moves), mostMoves, height/8)])...)
	}
	jobs := jobTable(o)
	jobs = slices.Delete(jobs, 1, min(1+skip, len(jobs)))
	lines = append(append(lines, line{}), cut(jobs, max(2, height-len(lines)-1))...)
	return lines[:min(len(lines), height)]
}

func cut(lines []line, most int) []line {
	if len(lines) <= most {
		return lines
	}
	return append(lines[:most-1], line{text: "..."})
}

func summary(o *api.Overview) string {
	var counts []string
	for _, state := range api.States() {
		if o.Counts[state] > 0 {
			counts = append(counts, fmt.Sprint(o.Counts[state], " ", state))
		}
	}
	return "jobs: " + cmp.Or(strings.Join(counts, ", "), "none")
}

func hostTable(o *api.Overview) []line {
	rows := [][]string{{"HOST", "STATE", "SLOTS", "THREADS/CORES", "LOAD", "SCORE", "FREE"}}
	for _, h := range o.Hosts {
		state := string(h.State)
		if h.Draining {
			state += ", draining"
		}
		row := []string{h.Name, state, fmt.Sprint(h.Running, "/", h.Slots), "-", "-", "-", "-"}
		if h.Load != 0 {
			copy(row[3:], []string{fmt.Sprintf("%.1f/%.3g", h.Threads, h.Cores), fmt.Sprintf("%.2f", h.Load), fmt.Sprintf("%.0f", h.Score), quantity.Size(h.Free).String()})
		}
		rows = append(rows, row)
	}
	return table(rows)
}

func moveTable(moves []api.MoveRecord) []line {
	rows := [][]string{{"MOVED", "JOB", "FROM", "TO", "WHY"}}
	for _, m := range moves {
		rows = append(rows, []string{m.At.Local().Format(time.TimeOnly), fmt.Sprint(m.Job), m.From, m.To, m.Why()})
	}
	return table(rows)
}

func jobTable(o *api.Overview) []line {
	rows := [][]string{{"ID", "USER", "STATE", "HOST", "CPU", "MEM", "MOVES", "TIME", "NAME"}}
	for _, j := range o.Jobs {
		host, cpu, memory, ran := cmp.Or(j.Host, "-"), "-", "-", "-"
		if j.State == queue.Moving {
			host += ">" + j.To
		}
		if j.Resident != 0 {
			cpu, memory = fmt.Sprintf("%.0f%%", 100*j.CPU), quantity.Size(j.Resident).String()
		}
		if j.Seconds != 0 {
			ran = (time.Duration(math.Round(j.Seconds)) * time.Second).String()
		}
		rows = append(rows, []string{fmt.Sprint(j.ID), j.User, string(j.State), host, cpu, memory, fmt.Sprint(j.Moves), ran, j.Name})
	}
	return table(rows)
}

func table(rows [][]string) (lines []line) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = api.Printable(row[i])
		}
		_, _ = fmt.Fprintln(columns, strings.Join(row, "\t")) // a Builder never fails
	}
	_ = columns.Flush()
	for row := range strings.Lines(text.String()) {
		lines = append(lines, line{text: strings.TrimSuffix(row, "\n"), heading: lines == nil})
	}
	return lines
}

// fit cuts or pads text to so many columns of a terminal.
func fit(text string, columns int) string {
	for i, r := range text {
		cells := 1
		if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			cells = 2
		} else if unicode.Is(unicode.Mn, r) {
			cells = 0
		}
		if cells > columns {
			text = text[:i]
			break
		}
		columns -= cells
	}
	return text + strings.Repeat(" ", columns)
}
