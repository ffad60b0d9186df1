package api

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode/utf8"

	"github.com/acc/acc/runner/quantity"
)

// WriteText writes a table for people.
func (l Listing) WriteText(w io.Writer) error {
	rows := [][]string{{"ID", "USER", "STATE", "TIME", "UNITS", "NAME", "WHY"}}
	for _, j := range l.Jobs {
		ran := "-"
		if j.Host != "" {
			ran = time.Duration(j.Seconds * float64(time.Second)).Round(100 * time.Millisecond).String()
		}
		rows = append(rows, []string{strconv.FormatUint(uint64(j.ID), 10), j.User, string(j.State), ran, unlessZero(quantity.Count(j.Units)), j.Name, j.Reason})
	}
	return writeTable(w, rows)
}

// WriteText writes a table for people.
func (t Tree) WriteText(w io.Writer) error {
	rows := [][]string{{"USER", "SLOTS", "CPU", "MEM", "SHARE"}}
	for _, n := range t.Nodes {
		share := "-"
		if n.User != "" {
			share = fmt.Sprint(max(1, n.Quota.Share))
		}
		rows = append(rows, []string{
			cmp.Or(n.User, "(host)"), usedOf(quantity.Count(n.Used.Slots), quantity.Count(n.Quota.Slots)),
			usedOf(quantity.Share(n.Used.CPU), quantity.Share(n.Quota.CPU)), usedOf(quantity.Size(n.Used.Mem), quantity.Size(n.Quota.Mem)), share,
		})
	}
	return writeTable(w, rows)
}

func usedOf[T ~uint64](used, limit T) string {
	if limit == 0 {
		return fmt.Sprint(used)
	}
	return fmt.Sprint(used, " of ", limit)
}

func unlessZero[T ~uint64](value T) string {
	if value == 0 {
		return "-"
	}
	return fmt.Sprint(value)
}

func writeTable(w io.Writer, rows [][]string) error {
	buffered := bufio.NewWriter(w)
	table := tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = Printable(row[i])
		}
		_, _ = io.WriteString(table, strings.Join(row, "\t")+"\n") // the buffer keeps any error
	}
	_ = table.Flush()
	return buffered.Flush()
}

// Printable quotes a user's text if it could break a line or command a terminal.
func Printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return text
	}
	return strconv.QuoteToGraphic(text)
}
