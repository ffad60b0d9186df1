//go:build !linux

package daemon

import (
	"errors"
)

func totalMemory() (uint64, error) { return 0, errors.New("the daemon needs Linux") }
