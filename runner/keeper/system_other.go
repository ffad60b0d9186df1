//go:build !linux

package keeper

import (
	"errors"
	"syscall"

	"github.com/acc/acc/runner/queue"
)

// A keeper fails at its first step, adoptOrphans, so the rest is never called.

var errNeedsLinux = errors.New("keeping jobs needs Linux, for its subreapers and pidfds")

func adoptOrphans() error                    { return errNeedsLinux }
func makePipe(*[2]int) error                 { return errNeedsLinux }
func tiedToKeeper(*int) *syscall.SysProcAttr { return nil }
func signalDescendants(syscall.Signal)       {}
func reapDescendants()                       {}
func reapOrphans(int)                        {}
func killSession(int, queue.UID)             {}
