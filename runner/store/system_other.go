//go:build !linux

package store

import (
	"os"
)

// Only Linux takes these hints.
func startWriteback(*os.File, int64, int64) {}
func reserve(*os.File, int64, int64)        {}

func fileOwner() int { return os.Geteuid() }
