package gotool

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
)

// An ImportConfig tells a tool where compiled packages are.
type ImportConfig struct {
	Archives map[string]string // by import path
	renamed  map[string]string // vendored and test packages
	// buildInfo is the linker's text for runtime/debug.ReadBuildInfo, between two markers.
	buildInfo string
}

const markerSize = 16

// NewImportConfig returns one that has no packages.
func NewImportConfig() *ImportConfig {
	return &ImportConfig{Archives: map[string]string{}, renamed: map[string]string{}}
}

// Add says which package an import path means, and where that is.
func (c *ImportConfig) Add(importPath, pkg, archive string) {
	c.renamed[importPath], c.Archives[pkg] = pkg, archive
}

// ReadImportConfig reads an importcfg file.
func ReadImportConfig(path string) (*ImportConfig, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	c := NewImportConfig()
	for line := range strings.Lines(string(text)) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		key, value, _ := strings.Cut(rest, "=")
		switch verb {
		case "packagefile":
			c.Archives[key] = value
		case "importmap":
			c.renamed[key] = value
		case "modinfo":
			if c.buildInfo, err = strconv.Unquote(rest); err != nil {
				return nil, fmt.Errorf("%s: modinfo: %w", path, err)
			}
		}
	}
	return c, nil
}

// Write writes an importcfg file.
func (c *ImportConfig) Write(path string) error {
	var text strings.Builder
	for _, from := range slices.Sorted(maps.Keys(c.renamed)) {
		fmt.Fprintf(&text, "importmap %s=%s\n", from, c.renamed[from])
	}
	for _, pkg := range slices.Sorted(maps.Keys(c.Archives)) {
		fmt.Fprintf(&text, "packagefile %s=%s\n", pkg, c.Archives[pkg])
	}
	if c.buildInfo != "" {
		fmt.Fprintf(&text, "modinfo %q\n", c.buildInfo)
	}
	return os.WriteFile(path, []byte(text.String()), 0o666)
}

// WithoutBuildInfo turns the linker's configuration into one that the compiler accepts.
func (c *ImportConfig) WithoutBuildInfo() *ImportConfig { return &ImportConfig{Archives: c.Archives} }

// Resolve returns the package that an import path means.
func (c *ImportConfig) Resolve(path string) string { return cmp.Or(c.renamed[path], path) }

// Open opens the archive of a package.
func (c *ImportConfig) Open(path string) (io.ReadCloser, error) { return os.Open(c.Archives[path]) }

// Supply adds those of the named packages that it lacks.
func (c *ImportConfig) Supply(from map[string]string, paths ...string) {
	for _, path := range paths {
		if c.Archives[path] == "" && from[path] != "" {
			c.Archives[path] = from[path]
		}
	}
}

// Differs reports whether it has another build of any of the given packages.
func (c *ImportConfig) Differs(from map[string]string) bool {
	for path, archive := range from {
		if c.Archives[path] != archive && fingerprintOf(c.Archives[path]) != fingerprintOf(archive) {
			return true
		}
	}
	return false
}

// AddSetting adds a build setting to the linker's configuration.
func (c *ImportConfig) AddSetting(key, value string) {
	if end := len(c.buildInfo) - markerSize; end >= markerSize {
		c.buildInfo = c.buildInfo[:end] + "build\t" + key + "=" + value + "\n" + c.buildInfo[end:]
	}
}
