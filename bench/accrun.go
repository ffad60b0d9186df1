package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/pprof/profile"
)

// exitStopped is accrun's exit status after it saved and stopped a program.
const exitStopped = 75

// A report holds the fields of accrun's --report that accbench uses.
type report struct {
	Units       float64  `json:"units"`
	AllocBytes  float64  `json:"alloc_bytes"`
	Checkpoints int      `json:"checkpoints"`
	StopMS      *float64 `json:"stop_ms"`
	PauseMS     float64  `json:"pause_ms"`
	ImageBytes  float64  `json:"image_bytes"`
}

func reportPath(dir string) string  { return filepath.Join(dir, "report.json") }
func profilePath(dir string) string { return filepath.Join(dir, "profile") }
func imagePath(dir string) string   { return filepath.Join(dir, "image") }

// underAccrun returns the command that hosts c and leaves its report in dir.
func (h *harness) underAccrun(c command, dir string, flags ...string) command {
	c.args = slices.Concat([]string{h.accrun, "run", "--quiet", "--report", reportPath(dir)}, flags, []string{"--"}, c.args)
	return c
}

func readReport(dir string) (report, error) {
	var r report
	data, err := os.ReadFile(reportPath(dir))
	if err == nil {
		err = json.Unmarshal(data, &r)
	}
	if err != nil {
		return r, fmt.Errorf("reading accrun's report: %w", err)
	}
	return r, nil
}

// readProfile returns what each function was charged, without its callees.
func readProfile(dir string) (units, bytes map[string]int64, err error) {
	data, err := os.ReadFile(profilePath(dir))
	if err != nil {
		return nil, nil, fmt.Errorf("reading accrun's profile: %w", err)
	}
	parsed, err := profile.ParseData(data)
	if err != nil {
		return nil, nil, fmt.Errorf("reading accrun's profile: %w", err)
	}
	units, bytes = make(map[string]int64), make(map[string]int64)
	for _, sample := range parsed.Sample {
		for i, totals := range []map[string]int64{units, bytes} {
			if sample.Value[i] != 0 {
				totals[sample.Location[0].Line[0].Function.Name] += sample.Value[i]
			}
		}
	}
	return units, bytes, nil
}
