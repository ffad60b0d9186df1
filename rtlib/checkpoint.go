package rtlib

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/rtlib/internal/bridge"
)

// ErrNotHosted is returned when the program was not started by accrun.
var ErrNotHosted = errors.New("the program is not running under accrun")

// Checkpoint saves the whole program, with all its domains, to the image that
// accrun was given. It returns once in this process, and once more, with
// restored set, in each process that is restored from that image.
func Checkpoint(ctx context.Context) (restored bool, err error) {
	outcome, err := ask(ctx, control.RequestCheckpoint)
	if err != nil {
		return false, fmt.Errorf("rtlib: cannot checkpoint: %w", err)
	}
	return outcome.Restored, nil
}

// GoTo asks for the whole program to be moved to a host of its cluster, and
// returns there. If it cannot be moved, it stays where it is.
func GoTo(ctx context.Context, host string) error {
	for {
		outcome, err := ask(ctx, control.RequestMove+host)
		if err != nil {
			return fmt.Errorf("rtlib: cannot go to %s: %w", host, err)
		}
		// After a restore it asks again, and the runner of the right host just says yes.
		if outcome.Answered {
			return nil
		}
	}
}

// asking is the request that the runner has yet to answer. There is one at a time.
var asking *request

type request struct {
	answered chan struct{}
	outcome  bridge.AccOutcome
}

func ask(ctx context.Context, text string) (bridge.AccOutcome, error) {
	if err := movable(); err != nil {
		return bridge.AccOutcome{}, err
	}
	for mine := (&request{answered: make(chan struct{})}); ; {
		var awaited *request
		locked(func() {
			if root(); asking == nil && ctx.Err() == nil && bridge.Hooks.Ask(text) {
				asking = mine
			}
			awaited = asking
		})
		if awaited == nil && ctx.Err() == nil {
			return mine.outcome, ErrNotHosted
		} else if awaited == nil {
			return mine.outcome, context.Cause(ctx)
		}
		select {
		case <-awaited.answered:
		case <-ctx.Done():
			return bridge.AccOutcome{}, context.Cause(ctx)
		}
		if awaited == mine && mine.outcome.Refusal != "" {
			return mine.outcome, errors.New(mine.outcome.Refusal)
		} else if awaited == mine {
			return mine.outcome, nil
		}
	}
}

// A Hook lets a program put aside what cannot be saved, such as a connection.
// Either function may be nil. They run in the root domain, while the rest of the program runs too.
type Hook struct {
	// Before runs before each save, whoever asked for it. An error refuses the save.
	Before func() error
	// After runs when the program goes on, in this process or a restored one, if Before succeeded.
	After func(restored bool)
}

var hooks struct {
	all      []*Hook
	prepared []*Hook // those whose After is due
}

// OnCheckpoint adds a hook. The hooks' Before functions run newest first, and their After functions oldest first.
func OnCheckpoint(hook Hook) (remove func(), err error) {
	if err := movable(); err != nil {
		return nil, err
	}
	locked(func() {
		root()
		hooks.all, tree.program.BeforeSave = append(hooks.all, &hook), prepare
	})
	return func() {
		locked(func() { hooks.all = slices.DeleteFunc(hooks.all, func(h *Hook) bool { return h == &hook }) })
	}, nil
}

func prepare() error {
	var all []*Hook
	locked(func() { all = slices.Clone(hooks.all) })
	for _, hook := range slices.Backward(all) {
		if hook.Before != nil {
			if err := hook.Before(); err != nil {
				return fmt.Errorf("the program's hook failed: %w", err)
			}
		}
		locked(func() { hooks.prepared = append(hooks.prepared, hook) })
	}
	return nil
}

// resumed returns what runs when the program goes on.
func resumed(outcome bridge.AccOutcome) func() {
	return func() {
		var due []*Hook
		var answered *request
		locked(func() {
			due, hooks.prepared = hooks.prepared, nil
			if outcome.Answered || outcome.Restored {
				answered, asking = asking, nil
			}
		})
		for _, hook := range slices.Backward(due) {
			if hook.After != nil {
				hook.After(outcome.Restored)
			}
		}
		if answered != nil {
			answered.outcome = outcome
			close(answered.answered)
		}
	}
}
