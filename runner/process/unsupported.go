//go:build !linux

package process

import (
	"errors"
)

// This file stands in for the package elsewhere than on Linux. The others document it.

var errNeedsLinux = errors.New("running a job needs Linux")

func Start(Spec) (*Process, error) { return nil, errNeedsLinux }
