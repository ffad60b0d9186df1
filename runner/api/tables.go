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
	"github.com/acc/acc/runner/queue"
)

// WriteText writes a table for people.
func (l Listing) WriteText(w io.Writer) error {
	rows := [][]string{{"ID", "USER", "STATE", "HOST", "TIME", "UNITS", "NAME", "WHY"}}
	for _, j := range l.Jobs {
		ran := "-"
		if j.Host != "" {
			ran = time.Duration(j.Seconds * float64(time.Second)).Round(100 * time.Millisecond).String()
		}
		rows = append(rows, []string{strconv.FormatUint(uint64(j.ID), 10), j.User, string(j.State), whereabouts(j), ran, unlessZero(quantity.Count(j.Units)), j.Name, j.Reason})
	}
	return writeTable(w, rows)
}

func whereabouts(j queue.View) string {
	if j.To != "" && j.To != j.Host {
		return j.Host + ">" + j.To
	}
	return cmp.Or(j.Host, "-")
}

// WriteText writes a table for people.
func (l HostListing) WriteText(w io.Writer) error {
	rows := [][]string{{"HOST", "STATE", "SLOTS", "HOME OF", "PLATFORM", "ADDRESS", "SHARED"}}
	for _, h := range l.Hosts {
		state := string(h.State)
		if h.Draining {
			state += ", drained"
		}
		if h.Controller {
			state += ", controller"
		}
		rows = append(rows, []string{
			h.Name, state, usedOf(h.Running, h.Slots), unlessZero(uint64(h.Homed)), h.Platform, cmp.Or(h.Address, "-"), cmp.Or(strings.Join(h.Shared, ","), "-"),
		})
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
