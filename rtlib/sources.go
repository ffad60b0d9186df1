// Package rtlib is the root of what acc links into programs:
//
//	agent      serves the runner: stops, saves and restores the program
//	heap       writes and reads everything that the program's variables reach
//	goruntime  the one door to Go's runtime, and in patch, the changes to it
//	control    the protocol between the agent and the runner
//
// Package image, the format of an image on disk, is used by the runner alone.
package rtlib

import "embed"

// Linked holds the sources of the packages that are linked into programs, so
// that an installed accbuild needs no checkout.
//
//go:embed agent/*.go heap/*.go goruntime/*.go control/*.go
var Linked embed.FS
