package metrics

import (
	"bytes"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/queue"
)

func TestPrometheusReadsIt(t *testing.T) {
	const name = "a\"b\\c\nd"
	text := format(&api.Overview{
		Hosts:  []api.HostLoad{{HostView: queue.HostView{Name: name, State: queue.Up}, Load: 1.5}, {HostView: queue.HostView{Name: "new"}}},
		Jobs:   []api.JobLoad{{View: queue.View{ID: 7, State: queue.Running, Units: 5e12}}, {View: queue.View{ID: 8, State: queue.Done}}},
		Totals: []api.MoveTotal{{Cause: "load", Made: 3}},
	})
	if problems, err := promlint.New(bytes.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Fatalf("%v %v in\n%s", err, problems, text)
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	if loads := families["accrun_host_load"].Metric; len(loads) != 1 || loads[0].Label[0].GetValue() != name || loads[0].Gauge.GetValue() != 1.5 {
		t.Errorf("loads: %v", loads)
	}
	if units := families["accrun_job_units_total"].Metric; len(units) != 1 || units[0].Counter.GetValue() != 5e12 {
		t.Errorf("units: %v", units)
	}
}
