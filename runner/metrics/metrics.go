// Package metrics shows a cluster in Prometheus's text format. Prometheus's own
// client would slow the start of every accrun command.
package metrics

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/queue"
)

// mostJobs is how many running jobs get series of their own.
const mostJobs = 1000

// Gather asks the daemon for its figures.
func Gather(ctx context.Context, client api.Client) ([]byte, error) {
	overview, err := api.Call(ctx, client, api.Survey, api.SurveyRequest{Most: mostJobs, Measure: true})
	if err != nil {
		return nil, err
	}
	return format(overview), nil
}

// Handler serves /metrics.
func Handler(client api.Client) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		text, err := Gather(r.Context(), client)
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
		_, _ = w.Write(text) // the scraper has gone
	})
	return mux
}

// A family is a metric with a series for each T.
type family[T any] struct {
	name, help string
	value      func(T) float64
}

func (f family[T]) write(text *bytes.Buffer, label string, rows []T, labelOf func(T) string) {
	kind := "gauge"
	if strings.HasSuffix(f.name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(text, "# HELP accrun_%s %s\n# TYPE accrun_%s %s\n", f.name, f.help, f.name, kind)
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for _, row := range rows {
		fmt.Fprintf(text, "accrun_%s{%s=\"%s\"} %s\n", f.name, label, escape.Replace(labelOf(row)), strconv.FormatFloat(f.value(row), 'f', -1, 64))
	}
}

func writeAll[T any](text *bytes.Buffer, label string, rows []T, labelOf func(T) string, families []family[T]) {
	for _, f := range families {
		f.write(text, label, rows, labelOf)
	}
}

func format(o *api.Overview) []byte {
	var text bytes.Buffer
	var measured []api.HostLoad
	for _, h := range o.Hosts {
		if h.Load != 0 {
			measured = append(measured, h)
		}
	}
	running := o.Running()
	hostName := func(h api.HostLoad) string { return h.Name }

	writeAll(&text, "state", api.States(), func(s queue.State) string { return string(s) }, []family[queue.State]{
		{"jobs", "Jobs in each state.", func(s queue.State) float64 { return float64(o.Counts[s]) }},
	})
	writeAll(&text, "host", o.Hosts, hostName, []family[api.HostLoad]{
		{"host_up", "Whether the controller hears from the host.", func(h api.HostLoad) float64 { return oneIf(h.State == queue.Up) }},
		{"host_draining", "Whether the host is being emptied.", func(h api.HostLoad) float64 { return oneIf(h.Draining) }},
		{"host_slots", "Most jobs that the host runs at once.", func(h api.HostLoad) float64 { return float64(h.Slots) }},
		{"host_slots_used", "Jobs that the host runs.", func(h api.HostLoad) float64 { return float64(h.Running) }},
	})
	writeAll(&text, "host", measured, hostName, []family[api.HostLoad]{
		{"host_load", "Time that one more thread would take, over that on the fastest idle core.", func(h api.HostLoad) float64 { return h.Load }},
		{"host_score", "Deviation score of the load: 50 is the mean.", func(h api.HostLoad) float64 { return h.Score }},
		{"host_cores", "Threads that the host runs at once.", func(h api.HostLoad) float64 { return h.Cores }},
		{"host_threads", "Threads that run or wait for a core.", func(h api.HostLoad) float64 { return h.Threads }},
		{"host_memory_bytes", "Memory in all.", func(h api.HostLoad) float64 { return float64(h.Memory) }},
		{"host_memory_free_bytes", "Memory that the host can spare.", func(h api.HostLoad) float64 { return float64(h.Free) }},
	})
	writeAll(&text, "cause", o.Totals, func(t api.MoveTotal) string { return t.Cause }, []family[api.MoveTotal]{
		{"moves_total", "Moves made.", func(t api.MoveTotal) float64 { return float64(t.Made) }},
		{"failed_moves_total", "Moves that left the job where it was.", func(t api.MoveTotal) float64 { return float64(t.Failed) }},
	})
	writeAll(&text, "id", running, func(j api.JobLoad) string { return fmt.Sprint(j.ID) }, []family[api.JobLoad]{
		{"job_units_total", "Units that a running job has been charged.", func(j api.JobLoad) float64 { return float64(j.Units) }},
		{"job_cpu_cores", "Cores that a running job uses.", func(j api.JobLoad) float64 { return j.CPU }},
		{"job_resident_bytes", "Memory that a running job holds.", func(j api.JobLoad) float64 { return float64(j.Resident) }},
	})
	return text.Bytes()
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
