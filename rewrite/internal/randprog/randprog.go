// Package randprog generates random, well-typed Go programs, to find faults in
// a source rewriter by comparing a rewritten build with the plain one.
//
// A program is a function of its seed. It is deterministic and free of data
// races, it ends with status 0, and it prints a running checksum of nearly every
// value that it computes, so a skipped, repeated or reordered step shows.
//
// Programs are grown from templates (rule.go), which the tables in
// expressions.go, statements.go and functions.go hold. They call the fixed
// helpers of prelude.go. Three invariants let any rule nest in any other:
//
//   - Every value is usable. Nothing is nil, a slice has 4 to 6 elements and
//     indices are masked, so only a statement that means to panic does.
//   - Everything ends. Loops make a few trips, and each function starts by asking
//     whether the current step has made too many calls.
//   - Nothing shows a choice that the runtime is free to make: an address, a
//     capacity, a map's order or a goroutine's schedule.
package randprog

import (
	_ "embed"
	"fmt"
	"go/format"
	"slices"
	"strings"
)

//go:embed prelude.go
var preludeFile string

// prelude is package main without a main function.
var prelude = strings.TrimPrefix(preludeFile, "//go:build ignore\n\n")

// Options choose the kind of program.
type Options struct {
	// UnspecifiedOrder lets a statement read a variable that one of its calls
	// writes, as in x + bump(&x). The language leaves the result open, so such
	// a program is deterministic only for a given compiler.
	UnspecifiedOrder bool
}

// Generate returns the source of a main package whose output the language defines.
func Generate(seed uint64) []byte {
	return Options{}.Generate(seed)
}

// Generate returns the source of a main package, as one formatted file.
func (o Options) Generate(seed uint64) []byte {
	return formatted(fmt.Sprintf("%s\n%s\nfunc main() { %s() }\n", prelude, program(seed, o), entryName(seed)))
}

// Bundle returns a module, by file name, that links the programs of many seeds
// into one binary. Its first argument is the seed to run, in decimal, and it
// prints what Generate's program for that seed prints.
func (o Options) Bundle(seeds []uint64) map[string][]byte {
	files := map[string][]byte{
		"go.mod":     []byte("module randprog\n\ngo 1.26\n"),
		"prelude.go": []byte(prelude),
	}
	var cases strings.Builder
	for _, seed := range slices.Compact(slices.Sorted(slices.Values(seeds))) {
		code := program(seed, o)
		files[entryName(seed)+".go"] = formatted("package main\n" + importsOf(code) + code)
		fmt.Fprintf(&cases, "case \"%d\": %s()\n", seed, entryName(seed))
	}
	files["main.go"] = formatted(fmt.Sprintf(dispatcher, &cases))
	return files
}

const dispatcher = `package main
import "os"
func main() {
	switch os.Args[1] {
	%sdefault: panic("no program has seed " + os.Args[1])
	}
}
`

// entryName names a program's entry point and prefixes its other globals.
func entryName(seed uint64) string {
	return fmt.Sprintf("seed%d", seed)
}

// importsOf declares the packages that code mentions. The prelude imports them all.
func importsOf(code string) string {
	var imports strings.Builder
	for _, path := range []string{"iter", "maps", "runtime", "slices", "sync"} {
		if strings.Contains(code, path+".") {
			fmt.Fprintf(&imports, "import %q\n", path)
		}
	}
	return imports.String()
}

func formatted(source string) []byte {
	out, err := format.Source([]byte(source))
	if err != nil {
		panic(fmt.Sprintf("randprog: a rule is not valid Go: %v\n%s", err, source))
	}
	return out
}
