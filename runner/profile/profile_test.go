package profile

import (
	"bytes"
	"os"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/google/pprof/profile"

	"github.com/acc/acc/rtlib/control"
)

func TestResumeFunctionsTakeTheOriginalsName(t *testing.T) {
	s := symbols{originals: make(map[string]string)}
	for _, name := range []string{"a.b/p.(*T).m", "p.snake_case", "p.Map[...]"} {
		s.addOriginal(name)
	}
	for name, want := range map[string]string{
		"p.plain_name":                  "p.plain_name",
		"p._accResume_T_m":              "p.T.m",
		"a.b/p._accResume_T_m":          "a.b/p.(*T).m",
		"p._accResume_snake_case.func1": "p.snake_case.func1",
		"p._accResume_Map[...]":         "p.Map[...]",
	} {
		if got := s.shown(name); got != want {
			t.Errorf("%s is shown as %s, want %s", name, got, want)
		}
	}
}

func TestWriteNamesTheCaller(t *testing.T) {
	path, _ := os.Executable()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	table, err := readSymbols(bytes.NewReader(content))
	if err != nil {
		t.Fatal(err)
	}
	name := runtime.FuncForPC(reflect.ValueOf(Write).Pointer()).Name()
	samples := []control.Sample{{Units: 1}, {Units: 7, Bytes: 9, Stack: [30]uint64{table.table.LookupFunc(name).Entry + 1}}}
	var out bytes.Buffer
	if err := Write(&out, samples, bytes.NewReader(content), path); err != nil {
		t.Fatal(err)
	}
	got, err := profile.Parse(&out)
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []string{unattributed, name} {
		sample := got.Sample[i]
		if len(sample.Location) != 1 || sample.Location[0].Line[0].Function.Name != want ||
			!slices.Equal(sample.Value, []int64{int64(samples[i].Units), int64(samples[i].Bytes)}) {
			t.Errorf("sample %d is not of %s:\n%v", i, want, got)
		}
	}
}
