package control

// A Summary describes saved state for people. The program sends it as JSON,
// and a restore does not need it.
type Summary struct {
	// Goroutines counts them all; Stacks may show fewer.
	Goroutines int         `json:"goroutines"`
	Stacks     []Stack     `json:"stacks"`
	Heap       []TypeUsage `json:"heap"`
}

// A Stack is a goroutine's calls, innermost first.
type Stack struct {
	ID    uint64 `json:"id"`
	State string `json:"state"`
	// Alike counts the other goroutines that stand at the same calls.
	Alike  int     `json:"alike"`
	Frames []Frame `json:"frames"`
	// Omitted counts the outer frames left out of a deep stack.
	Omitted int `json:"omitted"`
}

// A Frame is one call, with the variables that it will still use.
type Frame struct {
	Function string  `json:"function"`
	File     string  `json:"file"`
	Line     int     `json:"line"`
	Locals   []Local `json:"locals"`
}

// A Local is a variable, with its value in brief.
type Local struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Value string `json:"value"`
}

// TypeUsage totals the saved objects of one type.
type TypeUsage struct {
	Type    string `json:"type"`
	Objects uint64 `json:"objects"`
	Bytes   uint64 `json:"bytes"`
}
