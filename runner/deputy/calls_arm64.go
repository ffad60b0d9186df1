//go:build linux

package deputy

var (
	localOnThisCPU []uintptr
	rulesOnThisCPU map[uintptr]rule
)

func modernize(*message) {}
