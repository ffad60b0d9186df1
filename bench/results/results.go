// Package results holds accbench's measurements: their file format, their
// statistics, the verdicts drawn from them, and the ways to print them.
package results

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
)

// Format is the version of the JSON that this package reads and writes.
const Format = 1

// Results are everything that one run of accbench measured.
type Results struct {
	Format  int      `json:"format"`
	Machine Machine  `json:"machine"`
	Suites  []*Suite `json:"suites"`
}

// A Machine says where the measurements were taken.
type Machine struct {
	Go    string `json:"go"`
	OS    string `json:"os"`
	Arch  string `json:"arch"`
	CPU   string `json:"cpu"`
	Cores int    `json:"cores"`
}

func (m Machine) String() string {
	return fmt.Sprintf("%s %s/%s, %s, %d cores", m.Go, m.OS, m.Arch, m.CPU, m.Cores)
}

// A Suite is the measurements of one set of programs.
type Suite struct {
	Name       string     `json:"name"`
	Args       []string   `json:"args,omitempty"` // given to every program
	Series     []Series   `json:"series"`
	Mismatches []Mismatch `json:"mismatches,omitempty"`
}

// A Key says what was measured.
type Key struct {
	Program string  `json:"program"`
	Variant Variant `json:"variant"`
	Metric  Metric  `json:"metric"`
}

// A Series has one value for each round. Values at the same index of a
// program's series were measured back to back, so ratios pair them.
type Series struct {
	Key
	Values []float64 `json:"values"`
	// Functions divides a count among the functions that were charged for it.
	Functions map[string]int64 `json:"functions,omitempty"`
}

// A Mismatch is a run that did not do what the plain build did.
type Mismatch struct {
	Program string  `json:"program"`
	Variant Variant `json:"variant"`
	Detail  string  `json:"detail"`
}

func (m Mismatch) String() string {
	return fmt.Sprintf("%s (%s): %s", m.Program, m.Variant, m.Detail)
}

// A Variant is a way to build and run a program: one of the constants, or a
// list for accbuild's -acc flag.
type Variant string

const (
	Plain  Variant = "plain"  // without acc; the others are compared with it
	Cover  Variant = "cover"  // go build -cover
	Wazero Variant = "wazero" // built for wasip1, and run interruptibly by wazero
	Hosted Variant = "accrun" // the default domain type under accrun, with limits set

	Cachegrind Variant = "cachegrind" // the plain build, with its instructions counted by valgrind
)

// isPeer reports whether a variant is another tool's.
func (v Variant) isPeer() bool { return v == Cover || v == Wazero || v == Cachegrind }

// Add appends a round's value to a series.
func (s *Suite) Add(key Key, value float64) {
	i := s.index(key)
	if i < 0 {
		i, s.Series = len(s.Series), append(s.Series, Series{Key: key})
	}
	s.Series[i].Values = append(s.Series[i].Values, value)
}

// AddCount adds a series of one value, with its division among functions.
func (s *Suite) AddCount(key Key, count float64, functions map[string]int64) {
	s.Series = append(s.Series, Series{key, []float64{count}, functions})
}

// AddMismatch keeps the first mismatch of each program and variant.
func (s *Suite) AddMismatch(m Mismatch) {
	same := func(old Mismatch) bool { return old.Program == m.Program && old.Variant == m.Variant }
	if !slices.ContainsFunc(s.Mismatches, same) {
		s.Mismatches = append(s.Mismatches, m)
	}
}

// Values returns a series, or nil if it was not measured.
func (s *Suite) Values(key Key) []float64 {
	if i := s.index(key); i >= 0 {
		return s.Series[i].Values
	}
	return nil
}

func (s *Suite) index(key Key) int {
	return slices.IndexFunc(s.Series, func(series Series) bool { return series.Key == key })
}

// WriteJSON writes every value, and the tables drawn from them for scripts
// that would rather not repeat the statistics.
func (r *Results) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(struct {
		*Results
		Tables []Table `json:"tables"`
	}{r, r.Tables()})
}

// ReadFile reads what WriteJSON wrote.
func ReadFile(path string) (*Results, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r Results
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("%s: %w: give a file from accbench --json", path, err)
	}
	if r.Format != Format {
		return nil, fmt.Errorf("%s: format %d, not %d: give a file from this version's accbench --json", path, r.Format, Format)
	}
	if slices.Contains(r.Suites, nil) {
		return nil, fmt.Errorf("%s: a suite is null: give a file from accbench --json", path)
	}
	return &r, nil
}
