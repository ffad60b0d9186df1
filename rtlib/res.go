package rtlib

import (
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/acc/acc/rtlib/internal/bridge"
)

// A Kind is a kind of resource.
type Kind int

// The kinds of resource.
const (
	// CPU is a share of the processors, in parts of [WholeCPU]. Domains that want
	// the CPU at the same time get it in proportion. Its usage is in nanoseconds.
	CPU Kind = bridge.AccCPU
	// Memory is live memory in bytes: stacks, and the objects that a domain has
	// allocated, until they are collected.
	Memory Kind = bridge.AccMemory
	// Goroutines and Domains count those that exist at once.
	Goroutines Kind = bridge.AccGoroutines
	Domains    Kind = bridge.AccDomains
	// GoroutinesTotal and DomainsTotal count all that were ever started.
	GoroutinesTotal Kind = bridge.AccGoroutinesTotal
	DomainsTotal    Kind = bridge.AccDomainsTotal
	// Fuel is units of work, as accrun's --fuel counts them.
	Fuel Kind = bridge.AccFuel

	kinds = bridge.AccKinds
)

// WholeCPU is the share of the CPU that a program starts with.
const WholeCPU = bridge.AccWholeCPU

func (k Kind) String() string {
	if k < 0 || k >= kinds {
		return fmt.Sprintf("Kind(%d)", int(k))
	}
	return [kinds]string{
		CPU: "CPU", Memory: "memory", Fuel: "fuel",
		Goroutines: "goroutines", GoroutinesTotal: "goroutines in total", Domains: "domains", DomainsTotal: "domains in total",
	}[k]
}

// Errors of operations on resources.
var (
	ErrInsufficient = errors.New("not enough")
	ErrInUse        = errors.New("still in use")
	ErrCombined     = errors.New("already combined")
	ErrNotOwned     = errors.New("not the calling domain's")
)

// A Res is an amount of one resource. It is split from another and combined
// with it again, so the sum of the limits over the tree never changes. Any
// number of domains may share one. Its methods are safe for concurrent use.
type Res struct {
	kind   Kind
	raw    *bridge.AccRes
	parent *Res

	splitBy  *Domain
	children map[*Res]bool
	users    int // running domains
	combined bool
	// transient is set for one that is to be combined as soon as nothing uses it.
	transient bool
}

func newRes(kind Kind, limit int64) *Res { return &Res{kind: kind, raw: &bridge.AccRes{Limit: limit}} }

// Kind returns what r is an amount of.
func (r *Res) Kind() Kind { return r.kind }

// Limit returns how much r has, which leaves out what has been split from it.
func (r *Res) Limit() int64 { return atomic.LoadInt64(&r.raw.Limit) }

// Usage returns how much of r is in use. Memory is as of the last collection,
// with all that has been allocated since. The root's is the whole process's.
func (r *Res) Usage() int64 {
	if r.kind == Memory && Instrumented() == nil {
		return bridge.Hooks.LiveMemory(r.raw)
	}
	return atomic.LoadInt64(&r.raw.Used)
}

// spare returns how much of the limit r can do without.
func (r *Res) spare() int64 {
	if r.kind == CPU {
		return r.Limit()
	}
	return r.Limit() - r.Usage()
}

func (r *Res) errorf(operation string, err error) error {
	return fmt.Errorf("rtlib: cannot %s %v: %w", operation, r.kind, err)
}

// Split takes limit from what r is not using, and returns it as a new Res.
// Whatever a domain has split is combined again when it ends.
func (r *Res) Split(limit int64) (part *Res, err error) {
	locked(func() { part, err = r.split(limit, caller()) })
	return part, err
}

// caller is current, but lets the arithmetic of resources work in any build.
func caller() *Domain {
	if Instrumented() != nil {
		return nil
	}
	return current()
}

func (r *Res) split(limit int64, by *Domain) (*Res, error) {
	switch {
	case r.combined:
		return nil, r.errorf("split", ErrCombined)
	case !by.owns(r):
		return nil, r.errorf("split", ErrNotOwned)
	case limit < 0 || limit > r.spare():
		return nil, r.errorf("split", fmt.Errorf("%w: %d is wanted, and %d is spare", ErrInsufficient, limit, r.spare()))
	case r.kind == Memory && by != nil && !bridge.Hooks.CountsMemory:
		return nil, fmt.Errorf("%w -acc=mem", ErrNotInstrumented)
	}
	part := newRes(r.kind, limit)
	part.parent, part.splitBy = r, by
	atomic.AddInt64(&r.raw.Limit, -limit)
	add(&r.children, part)
	if by != nil {
		add(&by.splits, part)
		part.countCPUSplit(1)
	}
	return part, nil
}

func add[T comparable](set *map[T]bool, member T) {
	if *set == nil {
		*set = map[T]bool{}
	}
	(*set)[member] = true
}

func (r *Res) countCPUSplit(n int32) {
	if r.kind == CPU {
		atomic.AddInt32(&tree.program.CPUSplits, n)
	}
}

// SetLimit moves an amount between r and the Res that it was split from. Only
// a domain that has that one may do so.
func (r *Res) SetLimit(limit int64) (err error) {
	locked(func() {
		switch more := limit - r.Limit(); {
		case r.combined:
			err = ErrCombined
		case r.parent == nil || !caller().owns(r.parent):
			err = ErrNotOwned
		case limit < 0 || more < 0 && -more > r.spare():
			err = fmt.Errorf("%w: %d is in use", ErrInUse, r.Usage())
		case more > 0 && more > r.parent.spare():
			err = fmt.Errorf("%w: %d more is wanted, and %d is spare", ErrInsufficient, more, r.parent.spare())
		default:
			atomic.AddInt64(&r.parent.raw.Limit, -more)
			atomic.StoreInt64(&r.raw.Limit, limit)
		}
	})
	if err != nil {
		return r.errorf("set the limit of", err)
	}
	return nil
}

// Combine gives r, and its usage, back to the Res that it was split from. No
// running domain may have r, and nothing may be split from it.
func (r *Res) Combine() (err error) {
	locked(func() {
		switch {
		case r.combined:
			err = ErrCombined
		case r.parent == nil || !caller().owns(r.parent):
			err = ErrNotOwned
		case r.users > 0 || len(r.children) > 0:
			err = ErrInUse
		default:
			r.combine()
		}
	})
	if err != nil {
		return r.errorf("combine", err)
	}
	return nil
}

func (r *Res) combine() {
	r.combined = true
	delete(r.parent.children, r)
	atomic.AddInt64(&r.parent.raw.Limit, atomic.SwapInt64(&r.raw.Limit, 0))
	if r.kind == Memory && r.splitBy != nil {
		bridge.Hooks.MergeMemory(r.raw, r.parent.raw)
	} else {
		atomic.AddInt64(&r.parent.raw.Used, atomic.SwapInt64(&r.raw.Used, 0))
	}
	if r.splitBy != nil {
		delete(r.splitBy.splits, r)
		r.countCPUSplit(-1)
	}
}

// settle combines r and those above it, as far as they are transient and unused.
func (r *Res) settle() {
	for ; r.transient && !r.combined && r.users == 0 && len(r.children) == 0; r = r.parent {
		r.combine()
	}
}

// A ResSet holds one Res of each kind. It is a value: assigning it makes a copy.
type ResSet struct{ members [kinds]*Res }

// Get returns the member of one kind.
func (s ResSet) Get(kind Kind) *Res { return s.members[kind] }

// With returns a copy of s in which r replaces the member of its kind.
func (s ResSet) With(r *Res) ResSet {
	s.members[r.kind] = r
	return s
}

// Combine combines the members that the calling domain has split off.
func (s ResSet) Combine() (err error) {
	for _, r := range s.members {
		mine := false
		locked(func() { mine = r != nil && r.parent != nil && r.splitBy == caller() && !r.combined })
		if mine {
			err = errors.Join(err, r.Combine())
		}
	}
	return err
}
