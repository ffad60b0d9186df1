//go:build !linux

package agent

import (
	"errors"

	rt "github.com/acc/acc/rtlib/goruntime"
	"github.com/acc/acc/rtlib/internal/bridge"
)

// Elsewhere than on Linux a program is metered and has domains, but is never stopped or saved.

func init() {
	needsLinux := errors.New("saving needs Linux")
	rt.Hooks().Wrap = func(_ *bridge.AccDomain, _ []any, done func([]byte, error)) { done(nil, needsLinux) }
	rt.Hooks().Unwrap = func(_ []byte, _ *bridge.AccDomain, _ []any, done func(error)) { done(needsLinux) }
}
