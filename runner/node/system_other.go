//go:build !linux

package node

import (
	"errors"

	"github.com/acc/acc/runner/queue"
)

func assume(queue.User) error { return errors.New("acting as another user needs Linux") }
