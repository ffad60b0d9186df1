package program

import (
	"debug/buildinfo"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/acc/acc/rtlib/control"
)

func TestSettingsThatDifferAreNamed(t *testing.T) {
	made := func(release, version, tags, cpu string) *build {
		return &build{BuildInfo: &buildinfo.BuildInfo{
			GoVersion: release,
			Deps:      []*debug.Module{{Path: "example.com/shared", Version: version}, {Path: "example.com/" + cpu, Version: "v1.0.0"}},
			Settings:  []debug.BuildSetting{{Key: "-tags", Value: tags}, {Key: "GOARCH", Value: cpu}},
		}}
	}
	one := made("go1.26.1", "v1.0.0", "", "amd64")
	if got := one.compareSettings(made("go1.26.1", "v1.0.0", "", "arm64")); got != nil {
		t.Errorf("matching builds differ in %q", got)
	}
	want := []string{
		"Go's release is go1.26.1 in one and go1.26.2 in the other",
		"-tags is not set in one and fast in the other",
		"module example.com/shared is v1.0.0 in one and v1.1.0 in the other",
	}
	if got := one.compareSettings(made("go1.26.2", "v1.1.0", "fast", "arm64")); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzSourceRecords(f *testing.F) {
	f.Add("before", "a=b.go", uint32(7), control.SourceRecordStart)
	f.Fuzz(func(t *testing.T, before, file string, digest uint32, after string) {
		entry := control.SourceEntry(file, digest)
		records := sourceRecords([]byte(before + "." + control.SourceRecord("the/package", []string{entry}) + "." + after))
		if file == "" || strings.ContainsAny(file, "\t\x01") || strings.Contains(after, "the/package") {
			return
		}
		if got := records["the/package"][file]; file+got != entry {
			t.Errorf("the entry %q reads back as %q", entry, got)
		}
	})
}
