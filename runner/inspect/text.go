package inspect

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/quantity"
)

// heapRows is how many types the text shows. The JSON has them all.
const heapRows = 20

// WriteText writes the description for people, with ages as of now.
func (c *Contents) WriteText(w io.Writer, now time.Time) error {
	var p page
	c.overview(&p, now)
	p.row("")
	p.row("open files")
	for _, file := range c.Files {
		for _, opening := range file.Openings {
			p.row("  "+join(opening.Descriptors), string(file.Kind), describeOpening(file, opening))
		}
	}
	for _, stack := range c.Stacks {
		p.row("")
		writeStack(&p, stack)
	}
	p.row("")
	writeHeap(&p, c.Heap)

	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := p.WriteTo(table); err != nil {
		return err
	}
	return table.Flush()
}

func (c *Contents) overview(p *page, now time.Time) {
	when := func(t time.Time) string {
		return fmt.Sprintf("%s (%s)", t.In(now.Location()).Format(time.DateTime), humanize.RelTime(t, now, "ago", "from now"))
	}
	p.row("program", c.Program.Path)
	p.row("built", fmt.Sprintf("-acc=%s, %s, %s, sha256 %.16s",
		strings.Join(c.Program.Features, ","), c.Program.Go, c.Program.Platform, c.Program.SHA256))
	p.row("kept as", c.Program.Copy)
	if len(c.Args) > 1 {
		p.row("arguments", strings.Trim(fmt.Sprintf("%q", c.Args[1:]), "[]"))
	}
	p.row("directory", c.Dir)
	p.row("started", when(c.Started))
	p.row("saved", fmt.Sprintf("%s, checkpoint %d, %v", when(c.Saved), c.Checkpoints, quantity.Size(c.ImageBytes)))
	if c.Finished {
		p.row("finished", "the job has since run to its end")
	}
	p.row("used", fmt.Sprintf("%v units (cost model %d), %v allocated, %v live at most",
		quantity.Count(c.Usage.Units), c.Program.CostModel, quantity.Size(c.Usage.AllocBytes), quantity.Size(c.Usage.PeakLive)))
	if flags := limitFlags(c.Limits); flags != "" {
		p.row("limits", flags)
	}
	p.row("goroutines", strconv.Itoa(c.Goroutines))
}

func limitFlags(limits image.Limits) string {
	var flags []string
	if limits.Fuel != 0 {
		flags = append(flags, fmt.Sprint("fuel ", quantity.Count(limits.Fuel)))
	}
	if limits.CPU != 0 {
		flags = append(flags, fmt.Sprint("cpu ", quantity.Share(limits.CPU)))
	}
	if limits.Goroutines != 0 {
		flags = append(flags, fmt.Sprint("goroutines ", quantity.Count(limits.Goroutines)))
	}
	if limits.Mem != 0 {
		flags = append(flags, fmt.Sprint("mem ", quantity.Size(limits.Mem)))
	}
	if limits.Every != 0 {
		flags = append(flags, fmt.Sprint("every ", limits.Every))
	}
	return strings.Join(flags, ", ")
}

func describeOpening(file image.File, opening image.Opening) string {
	if file.Kind == image.Inherited {
		if streams := []string{"standard input", "standard output", "standard error"}; uint(file.Source) < 3 {
			return streams[file.Source]
		}
		return fmt.Sprintf("accrun's descriptor %d", file.Source)
	}
	var words []string
	if file.Path != "" {
		words = append(words, file.Path)
	}
	if file.Mode.IsRegular() {
		words = append(words, fmt.Sprintf("at byte %d of %d", opening.Offset, file.Size))
	}
	words = append(words, opening.Flags...)
	if len(opening.Locks) > 0 {
		words = append(words, "locked")
	}
	return strings.Join(words, ", ")
}

func writeStack(p *page, stack control.Stack) {
	title := fmt.Sprintf("goroutine %d [%s]", stack.ID, stack.State)
	if stack.Alike > 0 {
		title += fmt.Sprintf(", and %d more like it", stack.Alike)
	}
	p.row(title)
	for _, frame := range stack.Frames {
		p.row(fmt.Sprintf("  %s  %s:%d", frame.Function, frame.File, frame.Line))
		for _, local := range frame.Locals {
			p.row("      "+local.Name, local.Type, local.Value)
		}
	}
	if stack.Omitted > 0 {
		p.row(fmt.Sprintf("  and %d more frames", stack.Omitted))
	}
}

func writeHeap(p *page, heap []control.TypeUsage) {
	largest := slices.SortedStableFunc(slices.Values(heap), func(a, b control.TypeUsage) int { return cmp.Compare(b.Bytes, a.Bytes) })
	p.row("heap", "objects", "type")
	for _, usage := range largest[:min(len(largest), heapRows)] {
		p.row("  "+quantity.Size(usage.Bytes).String(), quantity.Count(usage.Objects).String(), usage.Type)
	}
	if len(heap) > heapRows {
		p.row(fmt.Sprintf("  and %d more types", len(heap)-heapRows))
	}
}

func join(fds []int) string { return strings.ReplaceAll(strings.Trim(fmt.Sprint(fds), "[]"), " ", ",") }

// A page is text on its way to a tabwriter.
type page struct{ bytes.Buffer }

// row drops control characters, with which an image could drive the terminal.
func (p *page) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = strings.Map(func(r rune) rune {
			if unicode.IsControl(r) {
				return unicode.ReplacementChar
			}
			return r
		}, cell)
	}
	p.WriteString(strings.Join(cells, "\t") + "\n")
}
