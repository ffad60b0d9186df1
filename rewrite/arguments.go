package rewrite

import (
	"fmt"
	"slices"
	"strings"
)

// An Invocation is a go command line, with accbuild's own flags taken out.
type Invocation struct {
	Verb     string // build, run, test or install
	Features Features
	Packages []string
	CPUs     []string // those to build for, if -cpus was given

	flags []goFlag
	rest  []string // the arguments of the program or the tests
}

type goFlag struct {
	name, value string
	words       []string // as given
}

// valueFlags are the go command's flags that take the next word as their value.
var valueFlags = strings.Fields(`acc cpus C o p asmflags buildmode compiler covermode coverpkg gccgoflags gcflags installsuffix
	ldflags mod modfile overlay pgo pkgdir tags toolexec exec vet debug-actiongraph debug-runtime-trace debug-trace
	bench benchtime blockprofile blockprofilerate count coverprofile cpu cpuprofile fuzz fuzzminimizetime fuzztime list
	memprofile memprofilerate mutexprofile mutexprofilefraction outputdir parallel run shuffle skip timeout trace`)

// CutVerb takes the verb out of accbuild's arguments. It may follow -acc and -cpus, and is build if there is none.
func CutVerb(arguments []string) (verb string, rest []string) {
	i := 0
	for i < len(arguments) && strings.HasPrefix(arguments[i], "-") && slices.Contains([]string{"acc", "cpus"}, splitFlag(arguments[i:]).name) {
		i += len(splitFlag(arguments[i:]).words)
	}
	if i < len(arguments) && slices.Contains([]string{"build", "run", "test", "install", "show", "check", "help"}, arguments[i]) {
		return arguments[i], slices.Concat(arguments[:i], arguments[i+1:])
	}
	return "build", arguments
}

// ParseInvocation reads the arguments that follow the verb. It leaves it to the go command to judge them.
func ParseInvocation(verb string, arguments []string) (*Invocation, error) {
	v := &Invocation{Verb: verb, Features: AllFeatures}
	for len(arguments) > 0 {
		word := arguments[0]
		isFlag := len(word) > 1 && word[0] == '-'
		switch {
		case verb == "test" && (word == "-args" || word == "--args"),
			verb == "run" && len(v.Packages) > 0 && (!strings.HasSuffix(word, ".go") || !strings.HasSuffix(v.Packages[0], ".go")),
			verb == "test" && !isFlag && len(v.rest) > 0:
			v.rest = append(v.rest, arguments...)
			return v, nil
		case !isFlag || len(v.Packages) > 0 && verb != "test":
			v.Packages, arguments = append(v.Packages, word), arguments[1:]
			continue
		}
		f := splitFlag(arguments)
		arguments = arguments[len(f.words):]
		switch {
		case f.name == "acc":
			var err error
			if v.Features, err = ParseFeatures(f.value); err != nil {
				return nil, err
			}
		case f.name == "cpus":
			var err error
			if v.CPUs, err = parseCPUs(verb, f.value); err != nil {
				return nil, err
			}
		case len(v.Packages) > 0 && !slices.Contains(valueFlags, f.name) && !slices.Contains(sharedFlags, f.name):
			v.rest = append(v.rest, f.words...) // it may be the tests' own, with a value to follow
		default:
			v.flags = append(v.flags, f)
		}
	}
	return v, nil
}

func splitFlag(arguments []string) goFlag {
	name, value, joined := strings.Cut(strings.TrimLeft(arguments[0], "-"), "=")
	switch {
	case joined:
	case slices.Contains(valueFlags, name) && len(arguments) > 1:
		return goFlag{name, arguments[1], arguments[:2]}
	case !slices.Contains(valueFlags, name):
		value = "true"
	}
	return goFlag{name, value, arguments[:1]}
}

// sharedFlags change how the runtime is compiled, so acc's own packages must be built with them too.
var sharedFlags = []string{"race", "msan", "asan", "trimpath", "tags", "gcflags", "asmflags", "buildmode", "installsuffix", "linkshared"}

// loadFlags change which packages a pattern names, or which files they have.
var loadFlags = []string{"race", "tags", "mod", "modfile", "overlay"}

// flagSet is the flags in force: those of GOFLAGS, then those of the command line.
type flagSet []goFlag

func (v *Invocation) flagsWith(goflags string) (set flagSet) {
	for _, word := range splitQuoted(goflags) {
		set = append(set, splitFlag([]string{word}))
	}
	return append(set, v.flags...)
}

func (set flagSet) value(name string) (value string) {
	for _, f := range set {
		if f.name == name {
			value = f.value
		}
	}
	return value
}

func (set flagSet) words(keep func(goFlag) bool) (words []string) {
	for _, f := range set {
		if keep(f) {
			words = append(words, f.words...)
		}
	}
	return words
}

func named(names ...string) func(goFlag) bool {
	return func(f goFlag) bool { return slices.Contains(names, f.name) }
}

// pattern returns the packages to which a -gcflags or -asmflags value applies; "" for those on the command line.
func (f goFlag) pattern() string {
	if pattern, _, found := strings.Cut(strings.TrimSpace(f.value), "="); found && !strings.HasPrefix(pattern, "-") {
		return pattern
	}
	return ""
}

func (f goFlag) perPackage() bool { return f.name == "gcflags" || f.name == "asmflags" }

func (set flagSet) shared() []string {
	return set.words(func(f goFlag) bool {
		return slices.Contains(sharedFlags, f.name) && (!f.perPackage() || f.pattern() != "")
	})
}

func (set flagSet) checkSupported() error {
	for _, name := range []string{"msan", "asan", "linkshared"} {
		if set.value(name) == "true" {
			return fmt.Errorf("-%s is not supported; use go build for that", name)
		}
	}
	if mode := set.value("buildmode"); !slices.Contains([]string{"", "default", "exe", "pie", "archive"}, mode) {
		return fmt.Errorf("-buildmode=%s is not supported, since acc hosts whole programs; use exe or pie", mode)
	}
	if compiler := set.value("compiler"); compiler != "" && compiler != "gc" {
		return fmt.Errorf("-compiler=%s is not supported; acc needs Go's own compiler", compiler)
	}
	return nil
}

// splitQuoted splits a list as the go command does: at spaces, but not within a word that is in quotes.
func splitQuoted(list string) (words []string) {
	for list = strings.TrimSpace(list); list != ""; list = strings.TrimSpace(list) {
		var word string
		if quote := list[:1]; quote == `"` || quote == "'" {
			word, list, _ = strings.Cut(list[1:], quote)
		} else {
			word, list, _ = strings.Cut(list, " ")
		}
		words = append(words, word)
	}
	return words
}

// quoteWord is the inverse of splitQuoted for one word.
func quoteWord(word string) string {
	if strings.Contains(word, "'") {
		return `"` + word + `"`
	}
	return "'" + word + "'"
}
