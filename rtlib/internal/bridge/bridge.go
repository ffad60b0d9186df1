// Package bridge connects package rtlib with the runtime of an instrumented program.
package bridge

import _ "unsafe" // for go:linkname

// Hooks is nil unless accbuild built the program, in which case its runtime has set it.
//
//go:linkname Hooks runtime.accHooks
var Hooks *AccHooks
