package rtlib

import (
	"context"
	"errors"
	"fmt"

	"github.com/acc/acc/rtlib/internal/bridge"
)

// Wrap turns a running domain into bytes, and ends it. [Unwrap] starts them
// again, in this process or in another of the same executable. If Wrap fails,
// the domain runs on.
//
// Its goroutines and what they reach are copied. Package-level variables are
// not: the copy uses those of the process that it is in, and so too for an
// object that such a variable points at directly, like [os.Stdout] or a
// channel. Anything else that both the domain and the rest of the program can
// change is refused, by its path. So are open files and child domains.
//
// Wrap stops the whole program for as long as it takes to walk its heap.
func (d *Domain) Wrap() ([]byte, error) {
	if err := movable(); err != nil {
		return nil, err
	}
	type result struct {
		wrapped []byte
		err     error
	}
	results := make(chan result, 1)
	if caller, _ := Current(); caller == d || d.parent == nil {
		results <- result{err: errors.New("a domain is wrapped from outside")}
	} else {
		bridge.Hooks.Wrap(d.raw, d.bound(), func(wrapped []byte, err error) { results <- result{wrapped, err} })
	}
	r := <-results
	if r.err != nil {
		return nil, fmt.Errorf("rtlib: cannot wrap domain %s: %w", d.name, r.err)
	}
	<-d.done
	return r.wrapped, nil
}

// bound lists the objects by which a domain's goroutines know it.
func (d *Domain) bound() []any { return []any{d, d.raw, d.done} }

// Unwrap starts a wrapped domain as a child of the calling one, as [Start]
// would. The same bytes can be started any number of times. They are trusted
// as code is: they are checked against damage, but not against malice.
func Unwrap(ctx context.Context, name string, resources ResSet, wrapped []byte) (d *Domain, err error) {
	if err := movable(); err != nil {
		return nil, err
	}
	results := make(chan error, 1)
	uninterrupted(func() {
		if locked(func() { d, err = current().newChild(ctx, name, resources) }); err != nil {
			return
		}
		bridge.Hooks.Unwrap(wrapped, d.raw, d.bound(), func(err error) {
			bridge.Hooks.Leave(d.raw)
			results <- err
		})
	})
	if err != nil {
		return nil, err
	}
	if err := <-results; err != nil {
		return nil, fmt.Errorf("rtlib: cannot unwrap domain %s: %w", name, err)
	}
	return d, nil
}
