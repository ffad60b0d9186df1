package rtlib

import "embed"

// Linked holds the sources of the packages that are linked into programs, so
// that an installed accbuild needs no checkout.
//
//go:embed agent/*.go away/*.go heap/*.go goruntime/*.go control/*.go internal/bridge/*.go
var Linked embed.FS
