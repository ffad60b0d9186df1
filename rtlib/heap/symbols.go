package heap

import (
	"reflect"
	"strings"

	rt "github.com/acc/acc/rtlib/goruntime"
)

func (e *Encoder) symbolRef(symbol uint64, offset uintptr) {
	e.tag(refSymbol, symbol, offset)
	e.offset(offset)
}

// define returns the symbol for key, and has describe write its definition if it is new.
func (e *Encoder) define(key uintptr, kind symbolKind, describe func()) uint64 {
	symbol, known := e.symbols[key]
	if !known {
		e.control(controlDefine)
		e.Uint(uint64(kind))
		describe()
		// Numbered last, after the symbols that its definition has defined.
		symbol = uint64(len(e.symbols))
		e.symbols[key] = symbol
	}
	return symbol
}

func (e *Encoder) globalSymbol(g *global) uint64 {
	return e.define(g.address, symbolGlobal, func() {
		e.Text(g.name)
		e.Uint(uint64(g.hash()))
		e.Uint(uint64(g.typ.Size()))
	})
}

func (e *Encoder) place(name string, address uintptr) {
	e.Text(name)
	e.Uint(uint64(address - e.statics.Start))
}

func functionName(entry uintptr) string {
	_, name, _ := rt.FunctionAt(entry)
	return name
}

func typeName(t reflect.Type) string { return t.PkgPath() + " " + t.String() }

// code writes a word that may be the entry of a function.
func (e *Encoder) code(entry uintptr) {
	if !e.statics.isFunction(entry) {
		e.control(controlAddress)
		e.Uint(uint64(entry))
		return
	}
	e.symbolRef(e.define(entry, symbolCode, func() { e.place(functionName(entry), entry) }), 0)
}

func (e *Encoder) funcValueSymbol(address uintptr) uint64 {
	return e.define(address, symbolFuncValue, func() { e.place(functionName(*word(address)), address) })
}

func (e *Encoder) typeRef(descriptor uintptr) {
	if descriptor == 0 {
		e.Uint(controlNil)
		return
	}
	e.symbolRef(e.typeSymbol(e.plans.at(descriptor)), 0)
}

func (e *Encoder) typeSymbol(p *plan) uint64 {
	if p.symbol == 0 {
		t, descriptor := p.typ, uintptr(rt.Descriptor(p.typ))
		if e.statics.holdsType(descriptor) {
			p.symbol = 1 + e.define(descriptor, symbolType, func() {
				e.place(typeName(t), descriptor)
				e.Uint(uint64(rt.Header(t).Hash))
			})
		} else {
			p.symbol = 1 + e.define(descriptor, symbolMadeType, func() { e.madeType(t) })
		}
	}
	return p.symbol - 1
}

func (e *Encoder) itabRef(itab uintptr) {
	if itab == 0 {
		e.Uint(controlNil)
		return
	}
	e.symbolRef(e.define(itab, symbolItab, func() {
		header := rt.At[rt.ItabHeader](itab)
		e.typeRef(header.Interface)
		e.typeRef(header.Type)
		// The compiler compares itabs by address, and its own need not be the one in the runtime's table.
		if e.flag(e.statics.holds(itab)); e.statics.holds(itab) {
			e.Uint(uint64(itab - e.statics.Start))
		}
	}), 0)
}

func (e *Encoder) isItab(address uintptr) bool {
	if e.itabs == nil {
		e.itabs = map[uintptr]bool{}
		rt.Itabs(func(itab uintptr) { e.itabs[itab] = true })
	}
	return e.itabs[address]
}

func (d *Decoder) definition() symbol {
	switch symbolKind(d.Uint()) {
	case symbolGlobal:
		name, hash, size := d.Text(), uint32(d.Uint()), uintptr(d.Uint())
		g := d.statics.named(name)
		d.expect(g != nil && g.hash() == hash && (d.foreign == nil || d.foreign.takes(g, hash, size)), "variable", name)
		return symbol{g.address, d.plans.of(g.typ)}
	case symbolCode:
		name, address := d.place("function")
		d.expect(d.foreign != nil || functionName(address) == name, "function", name)
		return symbol{address: address}
	case symbolFuncValue:
		name, address := d.place("function")
		d.expect(d.foreign != nil || functionName(*word(address)) == name, "function", name)
		return symbol{address: address}
	case symbolType:
		name, address := d.place("type")
		hash := uint32(d.Uint())
		d.expect(d.foreign != nil || d.statics.holdsType(address) && rt.At[rt.TypeHeader](address).Hash == hash &&
			typeName(rt.TypeAt(address)) == name, "type", name)
		return symbol{address, d.plans.at(address)}
	case symbolBound:
		return symbol{address: d.bound[d.Uint()]}
	case symbolShared:
		return symbol{address: d.shared()}
	case symbolItab:
		inter, typ := d.ref(), d.ref()
		if d.flag() {
			if address := d.counterpart(uintptr(d.Uint())); address != 0 {
				return symbol{address: address}
			}
		}
		return symbol{address: rt.Itab(rt.Pointer(inter), rt.Pointer(typ))}
	}
	t := d.madeType()
	return symbol{uintptr(rt.Descriptor(t)), d.plans.of(t)}
}

func (d *Decoder) place(kind string) (name string, address uintptr) {
	name, place := d.Text(), uintptr(d.Uint())
	if d.foreign != nil {
		return name, d.translated(place, "the "+kind+" "+strings.TrimSpace(name))
	}
	d.expect(d.statics.holds(d.statics.Start+place), kind, name)
	return name, d.statics.Start + place
}

func (d *Decoder) expect(found bool, kind, name string) {
	if !found && d.foreign != nil {
		d.fail("the " + kind + " " + name + " is in use, and this CPU's build has nothing to match it")
	} else if !found {
		d.fail("the image is of another build: this one has no " + kind + " " + name)
	}
}
