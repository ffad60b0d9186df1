// Package gotool reads and writes what the go command passes to the compiler
// and the linker: their command lines, import configurations and archives.
package gotool

import (
	"os"
	"slices"
	"strings"
)

// A Command is a run of the compiler or the linker.
type Command struct {
	Tool  string
	Files []string
	flags []string
}

// ParseCommand reads a tool's arguments, which for a long list are in a response file.
func ParseCommand(tool string, arguments []string) (*Command, error) {
	if len(arguments) == 1 && strings.HasPrefix(arguments[0], "@") {
		text, err := os.ReadFile(arguments[0][1:])
		if err != nil {
			return nil, err
		}
		arguments = strings.Split(strings.TrimSpace(string(text)), "\n")
		for i := range arguments {
			arguments[i] = strings.NewReplacer(`\\`, `\`, `\n`, "\n").Replace(arguments[i])
		}
	}
	// The compiler takes Go files, and the linker one archive.
	n := len(arguments) - 1
	for n > 0 && strings.HasSuffix(arguments[n-1], ".go") && arguments[max(n-2, 0)] != "-p" && strings.HasSuffix(arguments[n], ".go") {
		n--
	}
	return &Command{tool, slices.Clone(arguments[n:]), slices.Clone(arguments[:n])}, nil
}

// Clone returns a copy that can be changed.
func (c *Command) Clone() *Command {
	return &Command{c.Tool, slices.Clone(c.Files), slices.Clone(c.flags)}
}

// Arguments returns the whole command line after the tool.
func (c *Command) Arguments() []string { return slices.Concat(c.flags, c.Files) }

// find returns where the last use of a flag is, or -1.
func (c *Command) find(name string) int {
	for i, word := range slices.Backward(c.flags) {
		if word == "-"+name || strings.HasPrefix(word, "-"+name+"=") {
			return i
		}
	}
	return -1
}

// Has reports whether a flag is given.
func (c *Command) Has(name string) bool { return c.find(name) >= 0 }

// Value returns the value of a flag, or "".
func (c *Command) Value(name string) string {
	i := c.find(name)
	if i < 0 {
		return ""
	}
	if _, value, joined := strings.Cut(c.flags[i], "="); joined || i+1 == len(c.flags) {
		return value
	}
	return c.flags[i+1]
}

// Set overrides a flag that may be given once.
func (c *Command) Set(name, value string) {
	if i := c.find(name); i >= 0 && c.flags[i] == "-"+name {
		c.flags[i+1] = value
	} else if i >= 0 {
		c.flags[i] = "-" + name + "=" + value
	} else {
		c.flags = append(c.flags, "-"+name+"="+value)
	}
}

// Remove drops a flag that takes no value.
func (c *Command) Remove(name string) {
	c.flags = slices.DeleteFunc(c.flags, func(word string) bool { return word == "-"+name })
}

// AssemblyFunctions returns the names that a symabis file defines, if there is one.
func AssemblyFunctions(path string) (map[string]bool, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	names := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) == 3 && words[0] == "def" {
			names[words[1][strings.LastIndex(words[1], ".")+1:]] = true
		}
	}
	return names, err
}
