package rtlib

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/acc/acc/rtlib/internal/bridge"
)

// ErrNotInstrumented is returned in a program that accbuild did not build.
var ErrNotInstrumented = errors.New("rtlib: the program is not instrumented; build it with accbuild")

// Instrumented returns nil if the program can use domains, and otherwise says why not.
func Instrumented() error {
	switch hooks := bridge.Hooks; {
	case hooks == nil:
		return ErrNotInstrumented
	case hooks.Version != bridge.AccBridgeVersion:
		return fmt.Errorf("%w of the same release as the rtlib that it imports", ErrNotInstrumented)
	case !hooks.Metered:
		return fmt.Errorf("%w -acc=cpu", ErrNotInstrumented)
	}
	return nil
}

func movable() error {
	if err := Instrumented(); err != nil || bridge.Hooks.Movable {
		return err
	}
	return fmt.Errorf("%w -acc=move", ErrNotInstrumented)
}

// tree guards the resources and the domains.
var tree struct {
	sync.Mutex
	program *bridge.AccProgram
}

// uninterrupted runs f with no charge, and without the goroutine being stopped or killed in it.
func uninterrupted(f func()) {
	if Instrumented() == nil {
		defer bridge.Hooks.Exit(bridge.Hooks.Enter())
	}
	f()
}

// locked runs f uninterrupted, with the tree to itself.
func locked(f func()) {
	uninterrupted(func() {
		tree.Lock()
		defer tree.Unlock()
		f()
	})
}

// root returns the root domain. Until it is first needed, domains cost the program nothing.
func root() *Domain {
	if tree.program == nil {
		d := &Domain{name: "main", done: make(chan struct{})}
		for kind := range Kind(kinds) {
			limit := bridge.Hooks.ProcessLimit(int(kind))
			if kind == CPU {
				limit = WholeCPU
			} else if limit == 0 {
				limit = Unlimited
			}
			d.resources.members[kind] = newRes(kind, limit)
		}
		d.attach()
		tree.program = &bridge.AccProgram{Root: d.raw, Resumed: resumed}
		bridge.Hooks.Adopt(tree.program)
	}
	return tree.program.Root.Owner.(*Domain)
}

func current() *Domain {
	d := root()
	if raw := bridge.Hooks.Current(); raw != nil {
		d = raw.Owner.(*Domain)
	}
	return d
}

// Current returns the domain of the calling goroutine. The program starts in the root domain.
func Current() (d *Domain, err error) {
	if err = Instrumented(); err == nil {
		locked(func() { d = current() })
	}
	return d, err
}

// Unlimited is the limit of the root domain's resources, where accrun has set none.
const Unlimited = math.MaxInt64 / 2
