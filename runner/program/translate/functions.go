package translate

import (
	"cmp"
	"debug/elf"
	"debug/gosym"
	"regexp"
	"slices"
	"strconv"

	"github.com/acc/acc/rtlib/control"
)

// The fields that matter here of runtime.pcHeader, and of runtime._func.
const (
	headerFunctions   = 8
	headerNames       = 32
	headerUnits       = 40 // that table follows the names
	headerFiles       = 48
	headerValues      = 56 // that table follows the files
	headerFunctionTab = 64

	recordStartLine = 36
	recordSize      = 44
)

type function struct {
	name          string
	entry, record uint64
	literal       string // its control.LiteralKey, if it is a func literal or an init
}

// table returns the address of one of the runtime's tables about code.
func (x *executable) table(field uint64) uint64 {
	return x.address("runtime.pclntab") + x.word(x.address("runtime.pclntab")+field)
}

// serialNumbers matches the parts of a function's name that count its like. They
// depend on what has been inlined, and on the other files of its package.
var serialNumbers = regexp.MustCompile(`(\.func|\.deferwrap|\.gowrap|-range|\.)[0-9]+\b`)

// functions groups the functions by a key that does not depend on the CPU.
func (x *executable) functions() (map[string][]function, error) {
	pclntab, text := x.address("runtime.pclntab"), x.address("runtime.text")
	count, index := x.word(pclntab+headerFunctions), x.table(headerFunctionTab)
	if count > uint64(len(x.data))/recordSize {
		return nil, errMalformed
	}
	lines, err := gosym.NewTable(nil, gosym.NewLineTable(x.bytes(pclntab, x.inData[1]-pclntab), text))
	if err != nil {
		return nil, err
	}
	// Unlike the runtime's names, the linker's tell assembly from its wrapper.
	names := map[uint64]string{}
	for _, s := range x.symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Size > 0 {
			names[s.Value] = s.Name
		}
	}
	groups := map[string][]function{}
	for i := range count {
		f := function{entry: text + x.number(index+8*i, 4), record: index + x.number(index+8*i+4, 4)}
		f.name = names[f.entry]
		key := serialNumbers.ReplaceAllString(f.name, "$1")
		if key != f.name {
			file, _, _ := lines.PCToLine(f.entry)
			f.literal = control.LiteralKey(file, int(x.number(f.record+recordStartLine, 4)))
			key += " " + f.literal
		}
		groups[key] = append(groups[key], f)
	}
	for _, group := range groups {
		slices.SortFunc(group, func(a, b function) int { return cmp.Or(len(a.name)-len(b.name), cmp.Compare(a.name, b.name)) })
	}
	return groups, nil
}

func (t *translator) matchFunctions(unlike map[string]bool) error {
	old, err := t.old.functions()
	if err != nil {
		return err
	}
	now, err := t.new.functions()
	if err != nil {
		return err
	}
	for key, group := range old {
		for i, f := range group {
			// Literals that share a line can be told apart only by their order.
			if len(now[key]) != len(group) || f.name == "" {
				t.missing(f.entry, 1, "the function "+f.name)
			} else if unlike[f.literal] {
				t.refuse(control.Missing, f.entry, 1, t.new.start,
					"the func literal "+f.name+" is in use, and what it captures depends on a constant that differs between the CPUs")
			} else {
				t.functions[f.entry] = now[key][i].entry
				t.add(control.Same, f.entry, 1, now[key][i].entry)
				t.add(control.Same, f.record, recordSize, now[key][i].record)
			}
		}
	}
	t.matchNames()
	return nil
}

// matchNames covers the names of functions and of their files, into which a program's strings may point.
func (t *translator) matchNames() {
	numbers := map[string]int32{}
	t.new.eachText(headerNames, headerUnits, func(address uint64, name []byte) {
		numbers[string(name)] = int32(address - t.new.table(headerNames))
	})
	t.old.eachText(headerNames, headerUnits, func(address uint64, name []byte) {
		if number, found := numbers[string(name)]; found {
			t.names = append(t.names, control.Name{From: int32(address - t.old.table(headerNames)), To: number})
			t.add(control.Same, address, uint64(len(name)), t.new.table(headerNames)+uint64(number))
		} else {
			t.add(control.Copied, address, uint64(len(name)), t.new.start)
		}
	})
	t.old.eachText(headerFiles, headerValues, func(address uint64, name []byte) {
		t.add(control.Copied, address, uint64(len(name)), t.new.start)
	})
}

func (x *executable) eachText(table, next uint64, visit func(address uint64, text []byte)) {
	for address, end := x.table(table), min(x.table(next), x.inData[1]); x.dataAt <= address && address < end; {
		text := x.cString(address)
		visit(address, text)
		address += uint64(len(text)) + 1
	}
}

// funcValues returns their extent. In a position-independent executable they lie with the data that is relocated.
func (x *executable) funcValues() (from, to uint64) {
	if x.named["go:funcdescrel"] != nil {
		return x.group("go:funcdescrel")
	}
	return x.group("go:funcdesc")
}

// matchFuncValues covers the func values that capture nothing. Types have further ones, to compare and to hash.
func (t *translator) matchFuncValues(ofTypes []uint64) {
	values := map[uint64]uint64{}
	for address, end := t.new.funcValues(); address < end; address += wordSize {
		values[t.new.word(address)] = address
	}
	notes := map[uint64]uint32{}
	for _, s := range t.spans {
		if s.Kind == control.Missing {
			notes[t.old.start+uint64(s.From)] = s.Note
		}
	}
	match := func(address uint64, plain bool) {
		code := t.old.word(address)
		switch entry := t.functions[code]; {
		case entry == 0 && notes[code] == 0:
			t.missing(address, wordSize, "the func value at 0x"+strconv.FormatUint(address, 16))
		case entry == 0:
			t.add(control.Missing, address, wordSize, t.new.start)
			t.spans[len(t.spans)-1].Note = notes[code]
		case plain && values[entry] != 0:
			t.add(control.Same, address, wordSize, values[entry])
		default:
			t.add(control.FuncValue, address, wordSize, entry)
		}
	}
	for address, end := t.old.funcValues(); address < end; address += wordSize {
		match(address, true)
	}
	slices.Sort(ofTypes)
	for _, address := range slices.Compact(ofTypes) {
		match(address, false)
	}
}
