package randprog

import "slices"

// A goType is a type that variables and holes can have.
type goType struct {
	name     string // in rules
	spelling string // in Go
	observer string // the prelude's function that adds a value to the checksum
	literals []string
}

var types = []*goType{
	{"int", "int", "see", []string{"0", "1", "2", "7", "42", "(-3)", "(1 << 70 >> 66)"}},
	{"byte", "uint8", "seeByte", []string{"uint8(3)", "uint8(200)"}},
	{"float", "float64", "seeFloat", []string{"0.5", "3.0"}},
	{"bool", "bool", "seeBool", []string{"(0 < 1)", "(1 < 0)"}},
	{"string", "string", "seeString", []string{`""`, `"go"`, `"añ世"`, `"x\xffy"`}},
	{"slice", "[]int", "seeSlice", []string{"[]int{1, 2, 3, 4}", "[]int{4: 9}"}},
	{"array", "[6]int", "seeArray", []string{"[6]int{}", "[...]int{1, 1, 2, 3, 5, 8}"}},
	{"map", "map[int]int", "seeMap", []string{"map[int]int{}", "map[int]int{1: 10, 2: 20, 5: 50}"}},
	{"ptr", "*int", "seePtr", []string{"(&[]int{5, 6}[1])"}},
	{"rec", "rec", "seeRec", []string{`(rec{n: 1, s: "r", p: &[]int{2}[0]})`}},
	{"recp", "*rec", "seeRecp", []string{`(&rec{n: 3, p: &[]int{4}[0]})`}},
	{"shape", "shape", "seeShape", []string{"shape(level(4))"}},
	{"any", "any", "seeAny", []string{"any(6)", `any("any")`}},
	{"func", "func(int) int", "seeFunc", []string{"twice", "see", "level(2).grow"}},
}

func typeNamed(name string) *goType {
	i := slices.IndexFunc(types, func(t *goType) bool { return t.name == name })
	if i < 0 {
		panic("randprog: a rule has the unknown hole or type " + name)
	}
	return types[i]
}
