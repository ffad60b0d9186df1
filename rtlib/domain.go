package rtlib

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/acc/acc/rtlib/internal/bridge"
)

// A Domain is a group of goroutines with resources of its own. A goroutine is
// in the domain of the one that started it.
//
// A domain ends when its function returns, when one of its goroutines panics,
// when it passes a limit, or when it or its parent is killed. Its remaining
// goroutines then end as by [runtime.Goexit], wherever they are: their deferred
// calls run, though only briefly, and locks that they still hold are released.
type Domain struct {
	name      string
	raw       *bridge.AccDomain
	resources ResSet
	parent    *Domain
	done      chan struct{}

	splits  map[*Res]bool // that it has made, and not yet combined
	unwatch func() bool   // ends the tie to the context that it was started with
	cause   error         // of that context
	status  *Status
}

// Limits says how much of each kind of resource to split off for a domain.
type Limits map[Kind]int64

// Go runs f in a new child of the calling domain. It splits the limits from the
// caller's resources, and gives them back when the child ends. Kinds that
// limits leaves out are shared with the caller.
//
// The child is killed when ctx is done. The context that f gets is done when
// the child has ended, and has none of ctx's values.
func Go(ctx context.Context, name string, limits Limits, f func(context.Context)) (d *Domain, err error) {
	if err := Instrumented(); err != nil {
		return nil, err
	}
	uninterrupted(func() {
		locked(func() { d, err = current().newLimitedChild(ctx, name, limits) })
		d.run(f)
	})
	return d, err
}

func (d *Domain) newLimitedChild(ctx context.Context, name string, limits Limits) (*Domain, error) {
	set := d.resources
	for kind, limit := range limits {
		if kind < 0 || kind >= kinds {
			return nil, fmt.Errorf("rtlib: there is no resource %v", kind)
		}
		part, err := set.Get(kind).split(limit, d)
		if err != nil {
			return nil, err
		}
		part.transient, set = true, set.With(part)
		defer part.settle()
	}
	return d.newChild(ctx, name, set)
}

// Start runs f in a new child of the calling domain, with the given resources.
// They must be the caller's own, or split from those. Otherwise it is like [Go].
func Start(ctx context.Context, name string, resources ResSet, f func(context.Context)) (d *Domain, err error) {
	if err := Instrumented(); err != nil {
		return nil, err
	}
	uninterrupted(func() {
		locked(func() { d, err = current().newChild(ctx, name, resources) })
		d.run(f)
	})
	return d, err
}

// run starts the first goroutine of a new domain, unless d is nil.
func (d *Domain) run(f func(context.Context)) {
	if d == nil {
		return
	}
	bridge.Hooks.Go(d.raw, func() {
		f((*domainContext)(d))
		bridge.Hooks.Kill(bridge.Hooks.Current(), bridge.AccReturned)
	})
	bridge.Hooks.Leave(d.raw)
}

// newChild returns a domain that is kept from ending until Leave is called for it.
func (d *Domain) newChild(ctx context.Context, name string, resources ResSet) (*Domain, error) {
	if err := d.admit(ctx, resources); err != nil {
		return nil, fmt.Errorf("rtlib: cannot start domain %s: %w", name, err)
	}
	child := &Domain{name: name, resources: resources, parent: d, done: make(chan struct{})}
	child.attach()
	child.raw.Parent, child.raw.Live, child.raw.Ended = d.raw, 1, child.end
	atomic.AddInt64(&d.resources.Get(Domains).raw.Used, 1)
	atomic.AddInt64(&d.resources.Get(DomainsTotal).raw.Used, 1)
	if _, own := ctx.(*domainContext); !own && ctx.Done() != nil {
		child.unwatch = context.AfterFunc(ctx, func() {
			locked(func() { child.cause = context.Cause(ctx) })
			child.Kill()
		})
	}
	return child, nil
}

func (d *Domain) admit(ctx context.Context, resources ResSet) error {
	for kind, r := range resources.members {
		switch {
		case r == nil:
			return fmt.Errorf("the set has no %v; begin with the parent's Resources", Kind(kind))
		case r.combined:
			return fmt.Errorf("its %v is %w", r.kind, ErrCombined)
		case !d.owns(r):
			return fmt.Errorf("its %v is %w", r.kind, ErrNotOwned)
		}
	}
	for _, r := range []*Res{d.resources.Get(Domains), d.resources.Get(DomainsTotal), resources.Get(Goroutines), resources.Get(GoroutinesTotal)} {
		if r.spare() < 1 {
			return fmt.Errorf("%w %v: the limit is %d", ErrInsufficient, r.kind, r.Limit())
		}
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if !bridge.Hooks.Hold(d.raw) {
		return errors.New("its parent is ending")
	}
	return nil
}

func (d *Domain) attach() {
	d.raw = &bridge.AccDomain{Owner: d}
	for kind, r := range d.resources.members {
		d.raw.Res[kind] = r.raw
		r.users++
	}
}

// owns reports whether r is one of d's resources, or was split from one.
func (d *Domain) owns(r *Res) bool {
	for ; d != nil && r != nil; r = r.parent {
		if r == d.resources.Get(r.kind) {
			return true
		}
	}
	return d == nil
}

// end is called by the runtime when the last of d's goroutines and children has gone.
func (d *Domain) end() {
	locked(func() {
		d.status = d.describe()
		if d.unwatch != nil {
			d.unwatch()
		}
		atomic.AddInt64(&d.parent.resources.Get(Domains).raw.Used, -1)
		for r := range d.splits {
			r.transient = true
			defer r.settle()
		}
		for _, r := range d.resources.members {
			r.users--
			defer r.settle()
		}
	})
	close(d.done)
}

// Name returns the name that the domain was started with.
func (d *Domain) Name() string { return d.name }

// Parent returns the domain that started d, or nil for the root.
func (d *Domain) Parent() *Domain { return d.parent }

// Resources returns what the domain runs on.
func (d *Domain) Resources() ResSet { return d.resources }

// Kill ends the domain and its children. It does not wait for that, and does
// nothing to the root or to a domain that is ending already.
func (d *Domain) Kill() {
	if d.parent != nil {
		bridge.Hooks.Kill(d.raw, bridge.AccKilled)
	}
}

// Done returns a channel that is closed when the domain and its children have ended.
func (d *Domain) Done() <-chan struct{} { return d.done }

// Status returns how the domain ended, or nil while it runs.
func (d *Domain) Status() *Status {
	select {
	case <-d.done:
		return d.status
	default:
		return nil
	}
}

// Wait waits for the domain to end. It returns nil if its function returned, and otherwise its [*Status].
func (d *Domain) Wait() error {
	if <-d.done; d.status.Ending != Returned {
		return d.status
	}
	return nil
}

// A domainContext is the same object as its domain, so that an unwrapped domain finds its new one there.
type domainContext Domain

func (*domainContext) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*domainContext) Value(any) any               { return nil }
func (c *domainContext) Done() <-chan struct{}     { return c.done }

func (c *domainContext) Err() error {
	if (*Domain)(c).Status() != nil {
		return context.Canceled
	}
	return nil
}
