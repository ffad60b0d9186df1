package results

import (
	"bytes"
	"errors"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"
)

func resultsOf(series ...Series) *Results {
	return &Results{Format: Format, Suites: []*Suite{{Name: "suite", Series: series}}}
}

func cpu(program string, v Variant, values ...float64) Series {
	return Series{Key: Key{program, v, CPUTime}, Values: values}
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-3 }

func TestGeomeanInterval(t *testing.T) {
	// The logarithms are 0, 1 and 2, whose standard error is 1/√3; Student's t
	// for two degrees of freedom is 4.3027.
	e, half := geomean([]float64{1, math.E, math.E * math.E}), 4.3027/math.Sqrt(3)
	if !near(e.Center, math.E) || !near(math.Log(e.Interval.Low), 1-half) || !near(math.Log(e.Interval.High), 1+half) {
		t.Errorf("got %v in %v", e.Center, e.Interval)
	}
	if e := geomean([]float64{2}); e.Center != 2 || e.Interval != nil {
		t.Errorf("one round gave %v in %v, want 2 with no interval", e.Center, e.Interval)
	}
}

func TestMedianLeavesRoundsInOrder(t *testing.T) {
	rounds := []float64{6, 1, 5, 2, 4, 3}
	if e := median(rounds); !near(e.Center, 3.5) || *e.Interval != (Interval{1, 6}) {
		t.Errorf("got %v in %v", e.Center, e.Interval)
	}
	if slices.IsSorted(rounds) {
		t.Error("the rounds were sorted in place")
	}
}

func TestTables(t *testing.T) {
	for name, test := range map[string]struct {
		results *Results
		want    [][]string
	}{
		"pairing cancels a drift": {
			resultsOf(cpu("a", Plain, 1, 2, 4), cpu("a", "cpu", 2, 4, 8), cpu("b", Plain, 0.5, 0.25, 0.125), cpu("b", "cpu", 4, 2, 1)),
			[][]string{
				{"program", "plain", "cpu"},
				{"a", "2.00 s", "2.000 ±0.0%"},
				{"b", "250 ms", "8.000 ±0.0%"},
				{"geomean", "", "4.000 ±0.0%"},
				{"worst", "", "8.000 b"},
			},
		},
		"a time of zero has no ratio": {
			resultsOf(cpu("a", Plain, 0), cpu("a", "cpu", 1)),
			[][]string{{"program", "plain", "cpu"}, {"a", "0 ms", ""}, {"geomean", "", ""}},
		},
		"a latency shows its slowest round": {
			resultsOf(Series{Key: Key{"a", "move", StopTime}, Values: []float64{0.001, 0.009, 0.001}}, Series{Key: Key{"b", "move", StopTime}, Values: []float64{0.002}}),
			[][]string{{"program", "move"}, {"a", "1 ms"}, {"b", "2 ms"}, {"worst", "9 ms a"}},
		},
	} {
		if got := test.results.Tables()[0].Grid(); !reflect.DeepEqual(got, test.want) {
			t.Errorf("%s:\ngot  %q\nwant %q", name, got, test.want)
		}
	}
}

func TestCheckOverhead(t *testing.T) {
	for _, test := range []struct {
		variant Variant
		times   []float64
		want    error
	}{
		{"cpu", []float64{1.04, 1.05, 1.06}, nil},
		{"cpu", []float64{1.24, 1.25, 1.26}, ErrTooSlow},
		{Hosted, []float64{1.24, 1.25, 1.26}, ErrTooSlow},
		{Cover, []float64{1.24, 1.25, 1.26}, nil},
		{"cpu", []float64{0.90, 1.05, 1.20}, ErrTooNoisy},
		{"cpu", []float64{1.00, 1.15, 1.30}, ErrTooNoisy},
		{"cpu", []float64{1.00}, ErrTooNoisy},
	} {
		plain := cpu("a", Plain, slices.Repeat([]float64{1}, len(test.times))...)
		if err := resultsOf(plain, cpu("a", test.variant, test.times...)).CheckOverhead(10); !errors.Is(err, test.want) {
			t.Errorf("%s at %v: got %v, want %v", test.variant, test.times, err, test.want)
		}
	}
}

func TestPercent(t *testing.T) {
	var p Percent
	if err := p.Set("0.5%"); err != nil || p != 0.5 {
		t.Errorf("0.5%% gave %v, %v", p, err)
	}
	for _, text := range []string{"", "%", "1.1", "-1%", "NaN%", "Inf%", "ten%"} {
		if p.Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestJSONRoundTrip(t *testing.T) {
	want := resultsOf(cpu("a", Plain, 1), cpu("a", "cpu", 1.5)) // one round: no finite interval
	path := filepath.Join(t.TempDir(), "results.json")
	if err := (Files{JSON: path}).Write(want); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadFile(path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestBenchstatReadsEveryRound(t *testing.T) {
	var out bytes.Buffer
	if err := resultsOf(cpu("example.com/my sim", "cpu,mem", 1, 2)).WriteBenchstat(&out); err != nil {
		t.Fatal(err)
	}
	var got []float64
	for reader := benchfmt.NewReader(&out, "out"); reader.Scan(); {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok || result.Name.String() != "Acc/suite=suite/program=example.com_my_sim/variant=cpu,mem" {
			t.Fatalf("read %+v", reader.Result())
		}
		value, _ := result.Value("cpu-sec/op")
		got = append(got, value)
	}
	if !slices.Equal(got, []float64{1, 2}) {
		t.Errorf("read the values %v", got)
	}
}

func TestAVariantHasOneColourInEveryChart(t *testing.T) {
	colours := palette{}
	both := newChart(resultsOf(cpu("p", Plain, 1), cpu("p", "cpu", 2), cpu("p", "mem", 3)).Tables()[0], colours)
	alone := newChart(resultsOf(cpu("p", Plain, 1), cpu("p", "mem", 3)).Tables()[0], colours)
	if got, want := alone.Groups[0].Bars[0].Colour, both.Legend[1].Colour; got != want || want == both.Legend[0].Colour {
		t.Errorf("mem has colour %d alone, and the legend beside cpu is %v", got, both.Legend)
	}
}

func TestHTMLKeepsUsersTextAsText(t *testing.T) {
	const text = `"><script>alert(1)</script>`
	r := resultsOf(cpu(text, Plain, 1, 1), cpu(text, text, 2, 2))
	r.Machine.CPU, r.Suites[0].Args = text, []string{text}
	r.Suites[0].AddMismatch(Mismatch{text, text, text})
	var out strings.Builder
	if err := r.WriteHTML(&out); err != nil {
		t.Fatal(err)
	}
	for part, want := range map[string]bool{
		"<script": false, "ZgotmplZ": false, "src=": false, "href=": false,
		"&lt;script&gt;": true, `width="90.00%"`: true, `x1="45.00%"`: true, "Wrong output": true,
	} {
		if strings.Contains(out.String(), part) != want {
			t.Errorf("page holds %s: %v, want %v", part, !want, want)
		}
	}
}
