package translate

import (
	"bytes"
	"reflect"
	"slices"
	"strings"

	"github.com/acc/acc/rtlib/control"
)

type typeKey struct {
	text, path string
	hash       uint64
}

func groupTypes(all []descriptor, byHash bool) map[typeKey][]descriptor {
	groups := map[typeKey][]descriptor{}
	for _, d := range all {
		key := typeKey{text: d.String(), path: d.packagePath()}
		if byHash {
			key.hash = d.hash()
		}
		groups[key] = append(groups[key], d)
	}
	return groups
}

// pairTypes returns the counterpart of each old type that has one.
func pairTypes(old, now []descriptor) map[descriptor]descriptor {
	pairs, taken := map[descriptor]descriptor{}, map[descriptor]bool{}
	candidates := groupTypes(now, true)
	for key, group := range groupTypes(old, true) {
		for _, d := range group {
			others := candidates[key]
			if len(others) > 1 {
				// The compiler may have a second descriptor for its own use, which cannot compare.
				others = slices.DeleteFunc(slices.Clone(others), func(other descriptor) bool { return other.compares() != d.compares() })
			}
			if len(others) == 1 {
				pairs[d], taken[others[0]] = others[0], true
			}
		}
	}
	// The hash of a function's own type counts those before it in its package, in per-CPU files too.
	candidates = groupTypes(slices.DeleteFunc(slices.Clone(now), func(d descriptor) bool { return taken[d] }), false)
	for key, group := range groupTypes(slices.DeleteFunc(slices.Clone(old), func(d descriptor) bool { return pairs[d].at != 0 }), false) {
		if len(group) == 1 && len(candidates[key]) == 1 {
			pairs[group[0]] = candidates[key][0]
		}
	}
	return pairs
}

func (d descriptor) compares() bool { return d.word(d.at+typeEqual) != 0 }

// matchTypes returns the func values that the old types point to.
func (t *translator) matchTypes() (funcValues []uint64) {
	old := t.old.descriptors()
	pairs, layouts := pairTypes(old, t.new.descriptors()), layouts{}
	var unmatched []name
	for _, d := range old {
		if d.compares() {
			funcValues = append(funcValues, d.word(d.at+typeEqual))
		}
		if d.kind() == reflect.Map {
			funcValues = append(funcValues, d.word(d.at+mapHasher))
		}
		other, paired := pairs[d]
		function, isFrame := frameOf(d)
		switch culprit := layouts.difference(d, other); {
		case d.String() == "runtime.Frames":
			t.refuse(control.Differs, d.at, d.extent(), other.at, "a runtime.Frames is in use, and it holds places in the other CPU's code")
		case isFrame && (!paired || culprit == d):
			t.refuse(control.Missing, d.at, d.extent(), t.new.start, "a goroutine is in "+function+", which this CPU's build lacks or has in another form")
		case !paired:
			t.missing(d.at, d.extent(), "the type "+d.String())
		case isFrame && culprit.at != 0:
			t.refuse(control.Missing, d.at, d.extent(), t.new.start, "a goroutine is in "+function+", which has a "+culprit.String()+", and the CPUs lay that out differently")
		case isFrame && holdsOffset(d):
			t.refuse(control.Missing, d.at, d.extent(), t.new.start, "a goroutine is in "+function+", which holds a place in its executable")
		case culprit.at != 0:
			t.refuse(control.Differs, d.at, d.extent(), other.at, "a "+d.String()+" is in use, and the CPUs lay out "+culprit.String()+" differently")
		default:
			t.add(control.Same, d.at, min(d.extent(), other.extent()), other.at)
			t.matchTypeNames(d.names(), other.names())
		}
		unmatched = append(unmatched, d.names()...)
	}
	// Spans that came earlier prevail.
	for _, n := range unmatched {
		t.add(control.Copied, n.address, n.size, t.new.start)
	}
	return funcValues
}

func (t *translator) matchTypeNames(old, now []name) {
	for i, n := range old[:min(len(old), len(now))] {
		if n.size == now[i].size && n.equals(now[i]) {
			t.add(control.Same, n.address, n.size, now[i].address)
		}
	}
}

func (n name) equals(other name) bool {
	return bytes.Equal(n.text, other.text) && bytes.Equal(n.tag, other.tag)
}

// frameOf returns the function whose variables a type holds, if it is one of the rewriter's frames.
func frameOf(d descriptor) (function string, isFrame bool) {
	if d.kind() != reflect.Struct || d.count() == 0 || d.field(0).typ.String() != "runtime.AccFrame" {
		return "", false
	}
	_, function, isFrame = strings.Cut(d.String(), "_accFrame_")
	function, _, _ = strings.Cut(strings.TrimPrefix(function, "0"), "[")
	return d.packagePath() + "." + function, isFrame
}

// holdsOffset reports whether a value has one of the integers by which reflect finds names, types and code.
func holdsOffset(d descriptor) bool {
	if d.kind() != reflect.Struct {
		return slices.Contains([]string{"abi.NameOff", "abi.TypeOff", "abi.TextOff"}, d.String())
	}
	for i := range d.count() {
		if holdsOffset(d.field(i).typ) {
			return true
		}
	}
	return false
}

// layouts remembers, for an old and a new type, the old type within that makes them differ.
type layouts map[[2]descriptor]descriptor

// difference returns the zero descriptor if a value of the old type can be read as one of the new.
func (l layouts) difference(old, now descriptor) (culprit descriptor) {
	if now.at == 0 {
		return old
	}
	pair := [2]descriptor{old, now}
	culprit, known := l[pair]
	if !known {
		l[pair] = descriptor{}
		culprit = l.compare(old, now)
		l[pair] = culprit
	}
	return culprit
}

func (l layouts) compare(old, now descriptor) (culprit descriptor) {
	switch old.packagePath() + " " + old.String() {
	case "os os.fileStat": // the agent converts it
		return culprit
	case "crypto/internal/fips140/aes/gcm gcm.GCM": // each CPU's assembly fills its table in its own way
		return old
	}
	if old.kind() != now.kind() || old.count() != now.count() {
		return old
	}
	switch old.kind() {
	case reflect.Pointer, reflect.Slice, reflect.Chan:
		// An object that holds pointers comes with its own type. Any other is known only by what points to it.
		if elem := old.part(typeElem); elem.pointerBytes() == 0 {
			culprit = l.difference(elem, now.part(typeElem))
		}
	case reflect.Array:
		culprit = l.difference(old.part(typeElem), now.part(typeElem))
	case reflect.Map:
		if culprit = l.difference(old.part(typeElem), now.part(typeElem)); culprit.at == 0 {
			culprit = l.difference(old.part(mapElem), now.part(mapElem))
		}
	case reflect.Struct:
		culprit = l.compareFields(old, now)
	}
	if culprit.at == 0 && (old.size() != now.size() || old.pointerBytes() != now.pointerBytes()) {
		return old
	}
	return culprit
}

func (l layouts) compareFields(old, now descriptor) descriptor {
	for i := range old.count() {
		a, b := old.field(i), now.field(i)
		if !a.equals(b.name) || a.offset != b.offset || a.typ.String() != b.typ.String() {
			return old
		}
		if culprit := l.difference(a.typ, b.typ); culprit.at != 0 {
			return culprit
		}
	}
	return descriptor{}
}
