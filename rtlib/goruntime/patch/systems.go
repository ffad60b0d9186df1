package patch

import (
	"slices"
	"strings"
)

// What serves a runner needs Linux: all that is done to package syscall, and these files of the runtime.
var linuxFiles = []string{"away", "faults", "signals"}

// takes reports whether an edit is for the build's system.
func (b Build) takes(e edit) bool {
	return b.GOOS == "linux" || e.pkg != "syscall" && !slices.Contains(awayEdits, e)
}

// adds reports whether a file under _added is for the build's system and CPU.
func (b Build) adds(pkg, file string) bool {
	stem, platform, _ := strings.Cut(strings.TrimSuffix(file, ".go"), "_")
	if b.GOOS != "linux" && (pkg == "syscall" || pkg == "runtime" && slices.Contains(linuxFiles, stem)) {
		return false
	}
	return platform == "" || platform == b.GOOS || platform == b.GOARCH
}
