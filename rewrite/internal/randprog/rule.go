package randprog

import (
	"regexp"
	"strings"
)

// A rule is a template for an expression, a statement or a declaration: Go
// source with holes, which are filled from left to right.
//
//	$int           an expression of that type (see types)
//	@int           a variable of that type
//	#x             a fresh name, the same throughout the rule
//	#x:int         the same, and later holes may use the variable: from the next
//	               semicolon or newline, to $forget or the end of the rule
//	#x:fixed       the same, for an int that must not be written
//	$T, @T, #x:T   the same for the rule's own type, which $type spells and $see observes
//	$block         statements; $block:loop, $block:case and $block:goto may jump to $label
//	$label         where the label goes, if a jump uses it; $goto jumps to it
//	$body          the statements of a function literal without results
//	$returning:T   a function's results and body; $returning:pair returns (int, string)
//
// Any other hole names a list in phrases. An expression rule must be usable as
// an operand anywhere, so it brings its own parentheses.
type rule struct {
	text   string
	access access
}

// access says how a rule touches variables, which decides what it may share a
// statement with. The language orders calls among themselves, but does not order
// a read against a call.
type access int

const (
	neutral     access = iota
	reads              // it reads memory outside any call
	writes             // it makes a call that may write any variable
	unspecified        // it does both
)

func rules(a access, texts ...string) []rule {
	list := make([]rule, len(texts))
	for i, text := range texts {
		list[i] = rule{text, a}
	}
	return list
}

var (
	holePattern = regexp.MustCompile(`([$@#])([A-Za-z]+)(?::([A-Za-z]+))?`)
	wordPattern = regexp.MustCompile(`[$@#]?\w+`)
)

// mentions reports whether the rule's own text uses an identifier.
func (r rule) mentions(name string) bool {
	if !strings.Contains(r.text, name) {
		return false
	}
	for _, word := range wordPattern.FindAllString(r.text, -1) {
		if word == name {
			return true
		}
	}
	return false
}

func (r rule) containsAny(parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(r.text, part) {
			return true
		}
	}
	return false
}

// nests reports whether the rule holds further statements.
func (r rule) nests() bool {
	return r.containsAny("$block", "$body", "$returning")
}

// hasLiteral reports whether the rule holds a function literal or a local type.
func (r rule) hasLiteral() bool {
	return r.containsAny("func(", "type #")
}
