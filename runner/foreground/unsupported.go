//go:build !linux

package foreground

import (
	"syscall"

	"github.com/acc/acc/runner/process"
)

// This file stands in for the package elsewhere than on Linux. The others document it.

// No job is ever started there, so there is nothing to relay.

type Relay struct{ Save, Stop chan struct{} }

func NewRelay(bool) *Relay             { return new(Relay) }
func (*Relay) Attach(*process.Process) {}
func (*Relay) Close()                  {}
func Die(syscall.Signal)               {}
