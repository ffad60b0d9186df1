package program

import (
	"bytes"
	"cmp"
	"debug/buildinfo"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/runner/program/translate"
)

// A Mismatch says why a job cannot move between two binaries.
type Mismatch struct {
	// Differences has a phrase for each, such as "main.go of package main differs".
	Differences []string
}

func (m *Mismatch) Error() string {
	const most = 5
	text := strings.Join(m.Differences[:min(len(m.Differences), most)], "; ")
	if more := len(m.Differences) - most; more > 0 {
		text += fmt.Sprintf("; and %d more", more)
	}
	return "the builds do not match: " + text
}

// Match returns nil if a job can move between two binaries: they are the same,
// or are builds of one source for different CPUs. If they are not, the error is a *Mismatch.
//
// A restore may still be refused, if the job then holds something that belongs to one CPU.
func Match(a, b *Binary) error {
	_, err := compare(a, b)
	return err
}

// Translation returns what the binary to needs ahead of the state that from has
// saved, or nil if they are the same. It fails if they do not Match.
func Translation(from, to *Binary) ([]byte, error) {
	unlike, err := compare(from, to)
	if err != nil || from.info.Platform == to.info.Platform {
		return nil, err
	}
	return translate.Between(from, to, unlike)
}

// Platform is the system and CPU that the binary is for, such as "linux/arm64".
func (b *Binary) Platform() string { return b.info.Platform }

// A build is what a binary records of how it was made.
type build struct {
	*buildinfo.BuildInfo
	platform string
	// digests holds the entries of each package's source record.
	digests map[string]map[string]string
}

func readBuild(b *Binary) (*build, error) {
	content, err := io.ReadAll(b.content())
	if err != nil {
		return nil, err
	}
	info, err := buildinfo.Read(bytes.NewReader(content))
	return &build{info, b.info.Platform, sourceRecords(content)}, err
}

func sourceRecords(content []byte) map[string]map[string]string {
	records := map[string]map[string]string{}
	for _, rest := range bytes.Split(content, []byte(control.SourceRecordStart))[1:] {
		record, _, _ := bytes.Cut(rest, []byte(control.SourceRecordEnd))
		words := strings.Split(string(record), "\t")
		entries := map[string]string{}
		for _, entry := range words[1:] {
			if i := strings.LastIndexByte(entry, '='); i > 0 {
				entries[entry[:i]] += entry[i:] // a line may have several literals
			}
		}
		records[words[0]] = entries
	}
	return records
}

// compare returns the keys of the func literals that the builds lay out differently.
func compare(from, to *Binary) (unlike map[string]bool, err error) {
	one, err1 := from.digest()
	other, err2 := to.digest()
	if err := errors.Join(err1, err2); err != nil || one == other {
		return nil, err
	}
	a, err1 := readBuild(from)
	b, err2 := readBuild(to)
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	differences := a.compareSettings(b)
	if len(differences) == 0 {
		differences, unlike = a.compareSources(b)
	}
	if len(differences) == 0 && a.platform == b.platform {
		differences = []string{"they are different builds for " + a.platform + ", where an image needs the very binary that saved it"}
	}
	for _, binary := range []*Binary{from, to} {
		if len(differences) > 0 {
			break
		}
		if err := errors.Join(binary.Require(Need{true, "a move", []string{"move"}}), translate.Check(binary)); err != nil {
			differences = []string{fmt.Sprintf("the one for %s cannot move to another CPU, since %v", binary.Platform(), err)}
		}
	}
	if len(differences) > 0 {
		return nil, &Mismatch{differences}
	}
	return unlike, nil
}

// sharedSettings change the code that all CPUs share, or how its state is read.
var sharedSettings = []struct{ key, name string }{
	{"GOOS", "GOOS"}, {control.FeaturesSetting, "-acc"}, {control.RuntimeSetting, "accbuild's version"}, {control.CostModelSetting, "the cost model"},
	{"-tags", "-tags"}, {"-race", "-race"}, {"-cover", "-cover"}, {"-gcflags", "-gcflags"},
	{"GOEXPERIMENT", "GOEXPERIMENT"}, {"GOFIPS140", "GOFIPS140"}, {"DefaultGODEBUG", "the default GODEBUG"},
}

func (b *build) setting(key string) string {
	for _, s := range b.Settings {
		if s.Key == key {
			return s.Value
		}
	}
	return ""
}

func (b *build) versions() map[string]string {
	versions := map[string]string{}
	for _, module := range b.Deps {
		versions[module.Path] = cmp.Or(module.Replace, module).Version
	}
	return versions
}

func (b *build) compareSettings(other *build) (differences []string) {
	differ := func(what, one, two string) {
		if one != two {
			differences = append(differences, fmt.Sprintf("%s is %s in one and %s in the other", what, cmp.Or(one, "not set"), cmp.Or(two, "not set")))
		}
	}
	differ("Go's release", b.GoVersion, other.GoVersion)
	for _, s := range sharedSettings {
		differ(s.name, b.setting(s.key), other.setting(s.key))
	}
	ours, theirs := b.versions(), other.versions()
	for _, path := range slices.Sorted(maps.Keys(ours)) {
		if version, shared := theirs[path]; shared {
			differ("module "+path, ours[path], version)
		}
	}
	return differences
}

// compareSources passes over a package that only one build has: if shared code imports it, that code differs too.
func (b *build) compareSources(other *build) (differences []string, unlike map[string]bool) {
	unlike = map[string]bool{}
	for _, path := range slices.Sorted(maps.Keys(b.digests)) {
		ours, theirs := b.digests[path], other.digests[path]
		if theirs == nil {
			continue
		}
		keys := slices.AppendSeq(slices.Collect(maps.Keys(ours)), maps.Keys(theirs))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			switch file := key + " of package " + path; {
			case ours[key] == theirs[key]:
			case control.IsLiteralKey(key):
				unlike[key] = true
			case ours[key] == "" || theirs[key] == "":
				differences = append(differences, file+" is in only one")
			default:
				differences = append(differences, file+" differs")
			}
		}
	}
	if len(differences) > 0 && b.Path != other.Path {
		differences = []string{"one is of " + b.Path + " and the other of " + other.Path}
	}
	return differences, unlike
}
