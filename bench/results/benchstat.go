package results

import (
	"fmt"
	"io"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// WriteBenchstat writes every round in Go's benchmark format, for
// benchstat -col /variant.
func (r *Results) WriteBenchstat(w io.Writer) error {
	writer := benchfmt.NewWriter(w)
	config := []benchfmt.Config{
		{Key: "goos", Value: []byte(r.Machine.OS), File: true},
		{Key: "goarch", Value: []byte(r.Machine.Arch), File: true},
		{Key: "cpu", Value: []byte(r.Machine.CPU), File: true},
	}
	// A slash would start another part of the name, and a space would end it.
	escape := strings.NewReplacer("/", "_", " ", "_").Replace
	for _, suite := range r.Suites {
		for _, series := range suite.Series {
			name := fmt.Sprintf("Acc/suite=%s/program=%s/variant=%s", suite.Name, escape(series.Program), series.Variant)
			for _, value := range series.Values {
				values := []benchfmt.Value{{Value: value, Unit: series.Metric.benchmarkUnit()}}
				if err := writer.Write(&benchfmt.Result{Config: config, Name: benchfmt.Name(name), Iters: 1, Values: values}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// benchmarkUnit differs between metrics, since benchstat makes a table for each unit.
func (m Metric) benchmarkUnit() string {
	if m == Units {
		return "units/op"
	}
	return fmt.Sprintf("%s-%s/op", strings.TrimSuffix(string(m), "_bytes"), metrics[m].unit)
}
