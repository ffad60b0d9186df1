package rewrite

import (
	"slices"
	"strings"
	"testing"
)

func all(goFlag) bool { return true }

func parse(line string) (*Invocation, error) { return ParseInvocation(CutVerb(strings.Fields(line))) }

func TestParseInvocation(t *testing.T) {
	// Each is wanted as "verb | features | the go command's flags | packages | the rest".
	for line, want := range map[string]string{
		"":                                     "build | cpu,mem,move |  |  | ",
		"-o run ./a ./b":                       "build | cpu,mem,move | -o run | ./a ./b | ",
		"-acc cpu install -v ./...":            "install | cpu | -v | ./... | ",
		"--acc=none -tags -acc .":              "build | none | -tags -acc | . | ",
		"./test":                               "build | cpu,mem,move |  | ./test | ",
		"run -acc=move,mem . -acc=own x.go":    "run | mem,move |  | . | -acc=own x.go",
		"run -race a.go b.go input c.go":       "run | cpu,mem,move | -race | a.go b.go | input c.go",
		"test ./a -run X -acc=cpu -race":       "test | cpu | -run X -race | ./a | ",
		"test ./a -own value -count 2":         "test | cpu,mem,move |  | ./a | -own value -count 2",
		"test ./a -v -args -acc=own":           "test | cpu,mem,move |  | ./a | -v -args -acc=own",
		"test -own=1 ./a":                      "test | cpu,mem,move | -own=1 | ./a | ",
		"show -tags x ./cmd/sim (*World).Step": "show | cpu,mem,move | -tags x | ./cmd/sim (*World).Step | ",
	} {
		v, err := parse(line)
		if err != nil {
			t.Errorf("%q: %v", line, err)
			continue
		}
		parts := []string{v.Verb, v.Features.String()}
		for _, words := range [][]string{flagSet(v.flags).words(all), v.Packages, v.rest} {
			parts = append(parts, strings.Join(words, " "))
		}
		if got := strings.Join(parts, " | "); got != want {
			t.Errorf("%q gives\n\t%s\nwant\n\t%s", line, got, want)
		}
	}
}

func TestRefusedFlags(t *testing.T) {
	for line, want := range map[string]string{
		"-acc":                "is not a feature",
		"-acc=none,cpu":       `"none" is not a feature`,
		"-msan":               "-msan is not supported",
		"-buildmode c-shared": "use exe or pie",
		"-compiler=gccgo":     "Go's own compiler",
	} {
		v, err := parse(line)
		if err == nil {
			err = v.flagsWith("").checkSupported()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want one with %q", line, err, want)
		}
	}
}

func TestCommandLineOverridesGOFLAGS(t *testing.T) {
	v, err := parse("-tags new -gcflags=-m")
	if err != nil {
		t.Fatal(err)
	}
	flags := v.flagsWith(`-tags=old '-gcflags=all=-N -l' -v`)
	if got := flags.value("tags"); got != "new" {
		t.Errorf("-tags is %q, want new", got)
	}
	// -gcflags with no pattern is not for the runtime.
	if got, want := flags.shared(), []string{"-tags=old", "-gcflags=all=-N -l", "-tags", "new"}; !slices.Equal(got, want) {
		t.Errorf("the runtime is built with %q, want %q", got, want)
	}
}

// Whatever the arguments, each reaches the go command exactly once, unless it belongs to -acc.
func FuzzParseInvocation(f *testing.F) {
	for _, line := range []string{"-o x .", "run a.go b -c", "test ./a -v x -args -- -", "-acc cpu test --=x -run", "-acc"} {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		verb, given := CutVerb(strings.Split(line, " "))
		v, err := ParseInvocation(verb, given)
		if strings.Contains(line, "-acc") {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		passed := slices.Concat(flagSet(v.flags).words(all), v.Packages, v.rest)
		if !slices.Equal(slices.Sorted(slices.Values(passed)), slices.Sorted(slices.Values(given))) {
			t.Errorf("%q became %q", given, passed)
		}
	})
}

func FuzzQuotedWords(f *testing.F) {
	f.Add("/two words/accbuild", "it's")
	f.Fuzz(func(t *testing.T, first, second string) {
		if both := first + second; strings.Contains(both, "'") && strings.Contains(both, `"`) {
			t.Skip("the go command has no way to quote this")
		}
		if got := splitQuoted(quoteWord(first) + " " + quoteWord(second)); !slices.Equal(got, []string{first, second}) {
			t.Errorf("%q and %q became %q", first, second, got)
		}
	})
}
