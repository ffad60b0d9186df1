//go:build linux

package agent

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// C's variables have no types that the agent could know. So it notes what they
// hold before Go's packages are initialised, which every process has alike, and
// saves the words that have changed since. It refuses if one of those may point
// to memory that would be lost, or is in a shared library, which may be another
// after a move.

// A cData is a stretch of C's variables.
type cData struct {
	file    string
	library bool
	bias    uintptr // from the addresses in the file to those in memory
	start   uintptr
	first   [][]uintptr // by page; the pages that were zero share their memory
}

// A cChange is a run of words that have changed.
type cChange struct {
	address uintptr
	words   []uintptr
}

// cChanges are the saved form. The heap codec moves the addresses with the executable.
type cChanges struct {
	architecture string
	runs         []cChange
}

// callsC reports whether the program has C code other than the standard library's.
func callsC() bool {
	return slices.ContainsFunc(rt.Packages(), func(p *rt.AccPackage) bool {
		return strings.Contains(" "+p.Imports+" ", " runtime/cgo ") && !slices.Contains([]string{"net", "os/user", "plugin", "runtime/race"}, p.Path)
	})
}

// systemLibraries change whenever a thread starts, so their changes say nothing.
var systemLibraries = []string{"ld-", "ld.", "libc.", "libc-", "libpthread", "libdl", "libresolv", "libm.", "libm-", "librt", "libgcc_s", "libnss_"}

func findCData() (all []cData) {
	layout, space := rt.Executable(), readAddressSpace()
	i := slices.IndexFunc(space, func(a area) bool { return a.start <= layout.Text && layout.Text < a.end })
	if i < 0 || rt.Sanitized() {
		return nil
	}
	seen := map[string]bool{}
	for _, a := range space {
		name, library := a.path[strings.LastIndexByte(a.path, '/')+1:], a.path != space[i].path
		system := slices.ContainsFunc(systemLibraries, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
		if a.offset != 0 || seen[a.path] || library && (system || !strings.Contains(name, ".so")) {
			continue
		}
		seen[a.path] = true
		file := cData{file: a.path, library: library}
		if !library {
			file.file = "/proc/self/exe"
		}
		all = append(all, file.stretches(a.start, layout)...)
	}
	return all
}

// stretches returns the variables of a file that is loaded at base, without Go's.
func (c cData) stretches(base uintptr, layout rt.Layout) (all []cData) {
	f := openELF(c.file)
	defer f.close()
	if _, dynamic := f.section(".interp"); !dynamic && !c.library {
		return nil // the C library's variables are among them
	}
	c.bias = base - f.base()
	for _, name := range []string{".data", ".bss"} {
		section, _ := f.section(name)
		start := c.bias + uintptr(section.Address)
		end := start + uintptr(section.Size)
		for _, ofGo := range layout.Writable {
			if start <= ofGo[0] && ofGo[0] < end {
				all, start = append(all, c.between(start, ofGo[0])), ofGo[1]
			}
		}
		all = append(all, c.between(start, end))
	}
	return all
}

const wordsPerPage = pageSize / rt.WordSize

var zeroPage [wordsPerPage]uintptr

func (c cData) between(start, end uintptr) cData {
	if c.start = start &^ (rt.WordSize - 1); end <= start {
		return c
	}
	for page := range slices.Chunk(wordsAt(c.start, int(end-c.start+rt.WordSize-1)/rt.WordSize), wordsPerPage) {
		if slices.Equal(page, zeroPage[:len(page)]) {
			c.first = append(c.first, zeroPage[:len(page)])
		} else {
			c.first = append(c.first, slices.Clone(page))
		}
	}
	return c
}

func wordsAt(address uintptr, n int) []uintptr { return unsafe.Slice(rt.At[uintptr](address), n) }

func readCChanges(all []cData, space addressSpace) (cChanges, error) {
	changes := cChanges{architecture: runtime.GOARCH}
	for _, c := range all {
		for i, first := range c.first {
			page := c.start + uintptr(i)*pageSize
			for j, word := range wordsAt(page, len(first)) {
				switch address := page + uintptr(j)*rt.WordSize; {
				case word == first[j]:
				case c.library:
					return changes, errors.New(c.describe(address) + " has changed, and a shared library's variables are not saved")
				case space.wouldLose(word):
					return changes, errors.New(c.describe(address) + " seems to point to memory that would be lost, such as malloc's")
				default:
					changes.add(address, word)
				}
			}
		}
	}
	return changes, nil
}

func (c *cChanges) add(address, word uintptr) {
	if n := len(c.runs); n == 0 || c.runs[n-1].address+uintptr(len(c.runs[n-1].words))*rt.WordSize != address {
		c.runs = append(c.runs, cChange{address: address})
	}
	last := &c.runs[len(c.runs)-1]
	last.words = append(last.words, word)
}

func (c cData) describe(address uintptr) string {
	f := openELF(c.file)
	defer f.close()
	what := "a variable of C"
	if name := f.symbolAt(address - c.bias); name != "" {
		what = "C's variable " + name
	}
	if c.library {
		what += " in " + c.file
	}
	return what
}

func (c *cChanges) apply() error {
	if len(c.runs) > 0 && c.architecture != runtime.GOARCH {
		return errors.New("the image holds C's variables, which only " + c.architecture + " can restore")
	}
	for _, run := range c.runs {
		copy(wordsAt(run.address, len(run.words)), run.words)
	}
	return nil
}
