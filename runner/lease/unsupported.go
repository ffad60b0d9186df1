//go:build !linux

package lease

// This file stands in for the package elsewhere than on Linux. The other documents it.

import (
	"errors"
	"time"
)

type (
	Instant = time.Duration
	Timer   struct{}
)

func Start(Instant, func()) (*Timer, error) {
	return nil, errors.New("a lease needs Linux, for a clock that counts through a suspend")
}
func Now() Instant            { return 0 }
func (*Timer) Extend(Instant) {}
func (*Timer) Stop()          {}
