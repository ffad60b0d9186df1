package profile

import (
	"cmp"
	"debug/elf"
	"debug/gosym"
	"errors"
	"io"
	"regexp"
	"strings"
)

// unattributed stands for the stacks that the table had no room for.
const unattributed = "(other)"

// symbols names the places in an executable's text.
type symbols struct {
	table *gosym.Table
	// originals finds a function by the name that its resume function is made from.
	originals map[string]string
}

func readSymbols(executable io.ReaderAt) (*symbols, error) {
	file, err := elf.NewFile(executable)
	if err != nil {
		return nil, err
	}
	section := file.Section(".gopclntab")
	if section == nil {
		return nil, errors.New("the program has no table of functions")
	}
	data, err := section.Data()
	if err != nil {
		return nil, err
	}
	table, err := gosym.NewTable(nil, gosym.NewLineTable(data, 0)) // from 0, so addresses are offsets
	if err != nil {
		return nil, err
	}
	s := &symbols{table: table, originals: make(map[string]string)}
	for _, function := range table.Funcs {
		s.addOriginal(function.Name)
	}
	return s, nil
}

// callAt describes the call that returns to an offset.
func (s *symbols) callAt(offset uint64) (name, file string, line int) {
	file, line, function := s.table.PCToLine(offset - 1)
	if function == nil {
		return unattributed, "", 0
	}
	return s.shown(function.Name), file, line
}

var (
	flattener  = strings.NewReplacer("(*", "", ")", "", "[...]", "", ".", "_")
	resumeName = regexp.MustCompile(`^(.*\.)_acc[^.]*?Resume_([^.\[]+)(?:\[\.\.\.\])?(.*)$`)
)

func (s *symbols) addOriginal(name string) { s.originals[flattener.Replace(name)] = name }

// shown gives a resume function the name of the function that it stands in for.
func (s *symbols) shown(name string) string {
	match := resumeName.FindStringSubmatch(name)
	if match == nil {
		return name
	}
	pkg, flat, literal := match[1], match[2], match[3]
	return cmp.Or(s.originals[flattener.Replace(pkg+flat)], pkg+strings.ReplaceAll(flat, "_", ".")) + literal
}
