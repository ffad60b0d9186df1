package randprog

import "slices"

// expressions holds the rules for each type. Where a constant operand could
// overflow or repeat a case, the rule passes it through see or id.
var expressions = map[string][]rule{
	"int": slices.Concat(
		rules(neutral,
			"see($int)", "see($int)", "twice($int)", "($int + $int)", "($int - $int)", "($int ^ $int)",
			"(see($int) * $int)", "($int / ($int&7 + 1))", "($int % ($int&7 + 2))", "(-$int)", "(^$int)",
			"($int >> $index)", "int(1 << (see($int) & 63))", "int($byte)", "min($int, $int)",
			"max($int, $int, $int)", "len($string)", "len($slice)", "len([2]int{$int, $int})",
			`int(($string + "ab")[$bit])`, "$array[$index]", "$rec.n", "$rec.a[$index]", "$rec.size()",
			"$rec.plus($int)", "rec.plus($rec, $int)", "$shape.size()", "any($int).(int)",
			"total($int)", "total($int, $int, $int)", "total($int, $slice...)", "total(both($int, $int))",
			"join(split($int))", "int(addUp(level($int), level($int)))",
			"int(real(complex(float64(see($int)&7), $float)))",
		),
		rules(reads,
			"$slice[$index]", "@array[$index]", "$map[$key]", "len(id($map))", "(*$ptr)", "$recp.n", "(*$rec.p)",
			"$recp.a[$index]", "(byPointer{$int, $recp}).n",
		),
		rules(writes,
			"bump(&@int, $int)", "bump($ptr, $int)", "inc(&@int)", "$func($int)", "$func($int)",
			"@rec.grow($int)", "$recp.grow($int)", "$shape.grow($int)", "shape.grow($shape, $int)",
			"(*rec).grow($recp, $int)", "(byInterface{$shape}).grow($int)", "join(func() $returning:pair())",
		),
		rules(unspecified,
			"func() int { #p := &@int; return *#p + bump(#p, $int) + *#p }()",
			"(@int + bump(&@int, $int) - @int)", "total(@int, inc(&@int), @int)", "$recp.plus(@rec.grow($int))",
			"(@rec.n + @rec.grow($int))", "@slice[see(exchange(&@slice, $slice)[0])&3]",
			"@func(exchange(&@func, $func)($int))", "@shape.grow(exchange(&@shape, $shape).size())",
			"(copy($slice, $slice) + @slice[0])",
		),
	),
	"byte": rules(neutral,
		"uint8(see($int))", "(seeByte($byte) + $byte)", "(seeByte($byte) << $index)", "addUp($byte, $byte)",
		"(seeByte($byte) + 1<<(see($int)&15)>>2)", // the untyped 1 is a uint8 here
	),
	"float": rules(neutral,
		"seeFloat($float)", "float64(see($int) & 255)", "float64(($float + $float) / 2)", "max($float, 1)",
	),
	"bool": rules(neutral,
		"seeBool($bool)", "(!$bool)", "($bool && $bool)", "($bool || $bool)", "($bool && seeBool($bool) || $bool)",
		"($int < $int)", "($int&1 == 0)", "($string <= $string)", "($float < $float)", "($byte != $byte)",
		"($ptr == $ptr)", "($array == $array)", "($rec != $rec)", "($any == $any)", "($any == $int)", "($shape != nil)",
	),
	"string": slices.Concat(
		rules(neutral,
			"seeString($string)", "clip($string + $string + $string)", "string(rune(see($int) & 0x3ff))",
			`clip(($string + "abc")[$bit : 2+$bit])`, "string([]byte($string))", "clip(string([]rune($string)))", "$rec.s",
		),
		rules(reads, "$recp.s"),
	),
	"slice": slices.Concat(
		rules(neutral,
			"[]int{$int, $int, $int, $int}", "[]int{3: $int, 1: $int}", "make([]int, 4+$bit)", "seeSlice($slice)",
			"@array[$bit : 5+$bit]", "@array[:]", "$recp.a[$bit:5:6]", "$slice[:4]",
		),
		rules(reads, "append($slice[$bit:4:4], $int, $int)", "append([]int{$int}, $slice[:4]...)"),
	),
	"array": slices.Concat(
		rules(neutral, "[6]int{$int, 4: $int}", "seeArray($array)", "$rec.a"),
		rules(reads, "[6]int(append($slice[:4:4], $int, $int))", "$recp.a"),
	),
	"map": rules(neutral,
		"map[int]int{$index: $int, 4 + $index: $int}", "make(map[int]int, $key)", "seeMap($map)", "maps.Collect(slices.All($slice))",
	),
	"ptr": rules(neutral,
		"(&@int)", "(&@int)", "(&@array[$index])", "(&$slice[$index])", "(&@rec.n)", "(&$recp.a[$index])",
		"$rec.p", "new(int)", "new($int)",
	),
	"rec": slices.Concat(
		rules(neutral, "(rec{$int, $string, $array, $ptr})", "(rec{p: $ptr, n: $int})", "seeRec($rec)", "any($rec).(rec)"),
		rules(reads, "(*$recp)"),
	),
	"recp": rules(neutral,
		"(&@rec)", "(&rec{s: $string, p: $ptr})", "new($rec)", "(&(&byValue{rec: $rec}).rec)", "shape($recp).(*rec)",
	),
	"shape": rules(neutral,
		"shape($recp)", "shape(level($int))", "shape(byPointer{$int, $recp})", "shape(&byValue{$int, $rec})",
		"shape(byInterface{$recp})", "any($shape).(shape)",
	),
	"any": rules(neutral,
		"any($int)", "any($string)", "any($bool)", "any($rec)", "any($recp)", "any($shape)", "any($array)", "seeAny($any)",
	),
	"func": rules(neutral,
		"func(#n:int int) $returning:int", "func(#n:int int) $returning:int", "func(#n:int int) $returning:int",
		"$rec.plus", "@rec.grow", "$recp.grow", "$shape.grow", "(byPointer{$int, $recp}).grow",
		"(&box[int]{$int}).swap", "(func(int) int)(id[int])", "compose($func, $func)",
	),
}

// anyTypeExpressions yield the type T, whatever it is.
var anyTypeExpressions = slices.Concat(
	rules(neutral,
		"id($T)", "choose($bool, $T, $T)", "first(both($T, $int))", "(box[$type]{$T}).get()", "(<-ready($T))",
		"[]$type{$T, $T}[$bit]", "map[bool]$type{true: $T, false: $T}[$bool]",
		"(struct{ n int; v $type }{$int, $T}).v",
	),
	rules(writes,
		"exchange(&@T, $T)", "exchange(&@T, $T)", "func() $returning:T()", "func(#v:T $type) $returning:T$forget($T)",
	),
)

// phrases are the holes that are not types.
var phrases = map[string][]rule{
	"bit":       rules(neutral, "($int & 1)"),
	"index":     rules(neutral, "($int & 3)"),
	"key":       rules(neutral, "($int & 7)"),
	"trips":     rules(neutral, "3", "($int&3 + 1)", "see($index)"),
	"sometimes": rules(neutral, "see($int)&3 == 1", "see($int)%3 == 0", "coin()", "coin() && $bool"),

	// An int that can be assigned to.
	"place": rules(neutral,
		"@int", "@int", "*$ptr", "$slice[$index]", "@array[$index]", "$map[$key]", "@rec.n", "@rec.a[$index]", "$recp.n",
	),

	// An iterator over ints.
	"seq": rules(neutral,
		"count($trips)", "slices.Values($slice)", "(box[int]{$int}).each",
		"func(#yield func(int) bool) {\nfor #i:fixed := range 3 {\nfunc() {\n$body\n}()\nif !#yield(#i + $int) {\nreturn\n}\n}\n}",
		"func(#yield func(int) bool) {\ndefer see($int)\nif #yield($int) {\n$body\n#yield(see(2))\n}\n}",
		"func(#yield func(int) bool) {\nfor #v := range count($trips) {\nif !#yield(#v + $int) {\nbreak\n}\n}\n}",
	),
}
