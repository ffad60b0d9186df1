package heap

import (
	"slices"

	rt "github.com/acc/acc/rtlib/goruntime"
)

// A package-level variable is written as its form, its name and a hash of its
// declaration. Then comes its value, unless that is zero.
const (
	formEnd = iota
	formZero
	formValue
	// A value without pointers can be passed over by a build that lacks the variable,
	// so its place and size come first.
	formBytes
	formSettledBytes // it has not changed since its package was initialised
)

// Globals writes the package-level variables that go to any CPU.
func (e *Encoder) Globals() { e.globals(false) }

// PerCPUGlobals writes the rest, which a restore on another CPU does without.
func (e *Encoder) PerCPUGlobals() { e.globals(true) }

func (e *Encoder) globals(perCPU bool) {
	for _, g := range e.statics.globals {
		if g.role == rt.AccKept || (g.role == rt.AccPerCPU) != perCPU || e.err != nil {
			continue
		}
		p := e.plans.of(g.typ)
		form := uint64(formValue)
		switch {
		case !p.pointers && g.role == rt.AccSettled:
			form = formSettledBytes
		case !p.pointers:
			form = formBytes
		case isZero(rt.Bytes(g.address, p.size)):
			form = formZero
		}
		e.Uint(form)
		e.place(g.name, g.address)
		e.Uint(uint64(g.hash()))
		if e.Uint(uint64(p.size)); form != formZero {
			e.trace.root(g.name, g.address, g.typ)
			e.values(p, g.address, 1)
			e.drain()
		}
	}
	e.Uint(formEnd)
}

func isZero(memory []byte) bool {
	return !slices.ContainsFunc(memory, func(b byte) bool { return b != 0 })
}

// Globals overwrites the variables that Encoder.Globals or PerCPUGlobals wrote.
func (d *Decoder) Globals() {
	for form := d.Uint(); form != formEnd; form = d.Uint() {
		name, place, hash, size := d.Text(), uintptr(d.Uint()), uint32(d.Uint()), uintptr(d.Uint())
		g := d.statics.named(name)
		if d.foreign != nil && !d.foreign.takes(g, hash, size) {
			d.passOver(form, name, place, size, g != nil)
			continue
		}
		d.expect(g != nil && g.hash() == hash, "variable", name)
		if g.restored = true; form == formZero {
			clear(rt.Bytes(g.address, size))
		} else {
			d.overwrite(d.plans.of(g.typ), g.address, 1)
			d.drain()
		}
	}
}

// passOver drops a variable that this build lacks or declares otherwise, if nothing is lost with it.
func (d *Decoder) passOver(form uint64, name string, place, size uintptr, declared bool) {
	if form != formValue {
		value := make([]byte, size)
		if form != formZero {
			d.Bytes(value)
		}
		if form == formSettledBytes && !declared || d.foreign.beganAs(place, value) {
			return
		}
	}
	if declared {
		d.fail("the variable " + name + " is in use, and this CPU's build declares it or lays it out otherwise")
	}
	d.fail("the variable " + name + " is in use, and this CPU's build lacks it")
}

// Global returns the address of a package-level variable, or 0.
func (d *Decoder) Global(name string) uintptr {
	if g := d.statics.named(name); g != nil {
		return g.address
	}
	return 0
}

// Restored reports whether the state had a value for a package-level variable.
func (d *Decoder) Restored(name string) bool {
	g := d.statics.named(name)
	return g != nil && g.restored
}
