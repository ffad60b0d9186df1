// Package features is in the build for only one CPU.
package features

var known bool

func init() { known = true }

// Name is right only if the package has been initialised.
func Name() string {
	if known {
		return "amd64"
	}
	return "unknown"
}
