package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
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

func reportPath(dir string) string { return filepath.Join(dir, "report.json") }
func imagePath(dir string) string  { return filepath.Join(dir, "image") }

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
