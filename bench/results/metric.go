package results

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// A Metric is a measured quantity. Times are in seconds and sizes in bytes.
type Metric string

const (
	CPUTime    Metric = "cpu"
	Units      Metric = "units"
	AllocBytes Metric = "alloc_bytes"

	StopTime  Metric = "stop"
	PauseTime Metric = "pause"

	SaveTime    Metric = "save"
	RestoreTime Metric = "restore"
	RoundTrip   Metric = "round_trip"
	ImageBytes  Metric = "image_bytes"

	ColdBuild   Metric = "cold_build"
	Rebuild     Metric = "rebuild"
	BinaryBytes Metric = "binary_bytes"
)

// A unit is named as in Go's benchmark format.
type unit string

const (
	seconds   unit = "sec"
	byteCount unit = "B"
	workUnits unit = "units"
)

var metrics = map[Metric]struct {
	title   string
	unit    unit
	latency bool // its slowest round matters more than its median
}{
	CPUTime:     {"CPU time", seconds, false},
	Units:       {"units charged", workUnits, false},
	AllocBytes:  {"bytes charged", byteCount, false},
	StopTime:    {"time until every goroutine is held", seconds, true},
	PauseTime:   {"pause for a checkpoint", seconds, true},
	SaveTime:    {"time to save", seconds, false},
	RestoreTime: {"time to restore", seconds, false},
	RoundTrip:   {"save and restore, against a checkpoint written for the data", seconds, false},
	ImageBytes:  {"image size", byteCount, false},
	ColdBuild:   {"build with empty caches", seconds, false},
	Rebuild:     {"rebuild after a one-line edit", seconds, false},
	BinaryBytes: {"binary size", byteCount, false},
}

// format writes a value for people. Units are exact, since they repeat exactly.
func (m Metric) format(value float64) string {
	switch metrics[m].unit {
	case seconds:
		if value < 1 {
			return fmt.Sprintf("%.4g ms", value*1e3)
		}
		return fmt.Sprintf("%.2f s", value)
	case byteCount:
		return humanize.Bytes(uint64(value))
	}
	return humanize.Comma(int64(value))
}
