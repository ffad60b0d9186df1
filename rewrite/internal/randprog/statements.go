package randprog

import "slices"

// statementGroups are the groups that a program may favour or leave out.
var statementGroups = [][]rule{
	assignments, branches, loops, ranges, iterators, gotos, scopes, closures, defers, selects, goroutines,
}

// declarations add variables to the current block.
var declarations = rules(neutral,
	"#v:T := $T", "#v:T := $T", "#v:int := $int", "var #v:T = $T", "var #v:T $type = $T", "var #v:int int",
	"var #v:array [6]int", "#v:T, #w:int := $T, $int", "#n:int, #s:string := split($int)",
	"var #v:T, #w:bool = both($T, $bool)", "#n:int, #ok:bool := $any.(int)", "#v:T, #ok:bool := <-ready($T)",
	"#n:int, #ok:bool := maps.Clone($map)[3]", "#f:func := $func", "const #c:fixed = 1 << 40 >> 37",
)

var assignments = slices.Concat(
	rules(neutral,
		"@T = $T", "$place = $int", "$place, $place = $int, $int", "@T, $place = $T, $int", "_, @T = $int, $T",
		"$place, @string = split($int)", "@T, $place = both($T, $int)", "$place, @bool = $any.(int)",
		"$place, @bool = <-ready($int)", "*$recp = $rec", "@rec.p = $ptr", "$see($T)", "_ = $T",
		"delete($map, $key)", "copy($slice, $slice)", "clear($slice[:$index])", "@slice = append($slice[:2:4], $int, $int)",
		"{\n#s := $string\n#s += $string\nseeString(#s)\n}",
	),
	rules(reads,
		"$place += $int", "$place ^= $int", "$place <<= $index", "$place++", "$place--", "@byte *= $byte",
		"$place, @bool = $map[$key]", "bump($ptr, $int)", "see($func($int))", "see($shape.grow($int))",
	),
)

var branches = rules(neutral,
	"if $bool {\n$block\n}",
	"if $bool {\n$block\n} else {\n$block\n}",
	"if #v:T := $T; $bool {\n$block\n} else if $place = $int; $bool {\n$block\n}",
	"$label switch see($int) & 3 {\ncase 0, 1:\n$block:case\nfallthrough\ncase 2:\n$block:case\ndefault:\n$block:case\n}",
	"$label switch #v:int := $int; #v & 1 {\ncase see($index), see($bit):\n$block:case\ndefault:\n$block:case\nfallthrough\ncase see($bit):\nsee(#v)\n}",
	"$label switch {\ncase $bool:\n$block:case\ncase $bool, $bool:\n$block:case\n}",
	"switch $any {\ncase id($int), id($string):\n$block:case\ncase $any:\nsee(1)\n}",
	"$label switch #v := $any.(type) {\ncase int:\nsee(#v)\n$block:case\ncase string, bool:\nseeAny(#v)\ncase shape:\n$block:case\nseeShape(#v)\ndefault:\n$block:case\n}",
	"switch $place = $int; $shape.(type) {\ncase *rec, nil:\n$block:case\ncase level:\n$block:case\n}",
	"switch #v := any($T).(type) {\ncase $type:\n_ = #v:T\n$block:case\n}",
)

var loops = rules(neutral,
	"$label for #i:fixed := 0; #i < 3; #i++ {\n$block:loop\n}",
	"$label for #i:fixed := $index; #i >= 0; #i-- {\n$block:loop\n}",
	"$label for #i:fixed := see(0); #i < $trips; #i += 1 + $bit {\n$block:loop\n}",
	"$label for #v:T, #n := $T, 0; #n < 3 && ($bool || coin()); #v, #n = $T, #n+1 {\n$block:loop\n}",
	"{\n#n := 0\n$label for see(#n) < 3 {\n#n++\n$block:loop\n}\n}",
	"{\n#n := 0\n$label for {\nif #n++; #n > 3 {\nbreak\n}\n$block:loop\n}\n}",

	// Loops without calls, which a rewriter may charge once or run in strips.
	"{\n#sum, #s := $int, $slice\nfor #i, #n := 0, stretch(); #i < #n; #i++ {\n#sum = #sum*31 + #s[#i&3]\n}\nsee(#sum)\n}",
	"{\n#sum := $int\nfor #i := range stretch() {\nif #i%7 == 3 {\ncontinue\n}\nif #sum += #i; #sum&4095 == 0 {\nbreak\n}\n}\nsee(#sum)\n}",
	"{\n#sum, #n := $int, stretch()\nfor #i := 0; #i < #n; #i++ {\nif #sum += #i; #sum&3 == 0 {\n#i++\n#n--\n}\n}\nsee(#sum + #n)\n}",
)

var ranges = rules(neutral,
	"$label for range $trips {\n$block:loop\n}",
	"$label for #i:int := range $trips {\n$block:loop\n}",
	"$label for #b:byte := range $byte & 3 {\n$block:loop\n}",
	"$label for #i:int, #v:int := range $slice {\n$block:loop\n}",
	"$label for #i:int := range $slice {\n$block:loop\n}",
	"$label for _, #v:int := range $array {\n$block:loop\n}",
	"$label for #i:int := range $array {\n$block:loop\n}",
	"$label for #i:int, #v:int := range &@array {\n$block:loop\n}",
	"$label for #i:int, #r := range $string {\nsee(int(#r))\n$block:loop\n}",
	"$label for _, #v:T := range []$type{$T, $T} {\n$block:loop\n}",
	"$label for #v:T := range closed($T, $T) {\n$block:loop\n}",
	"$label for @int, @array[see(1)] = range $slice {\n$block:loop\n}",
	"$label for #k:int, #v:T := range map[int]$type{$int: $T} {\n$block:loop\n}",

	// A map's order must not show. The body of the first runs in a literal, so it
	// can neither change the map nor leave the loop with a partial sum.
	"{\n#sum := 0\nfor #k, #v := range maps.Clone($map) {\nfunc() {\n$body\n}()\n#sum += weigh(#k, #v)\n}\nsee(#sum)\n}",
	"{\n#sum, #m := 0, $map\nfor #k := range #m {\nif #sum += weigh(#k, #m[#k]); #k&1 == 0 {\ndelete(#m, #k)\n}\n}\nsee(#sum)\n}",
	"{\n#m := $map\nfor #k, #v := range #m {\n#m[#k] = weigh(#v, #k)\n}\nseeMap(#m)\n}",
)

var iterators = rules(neutral,
	"$label for #v:int := range $seq {\n$block:loop\n}",
	"$label for #v:int := range $seq {\ndefer see(#v)\n$block:loop\n}",
	"$label for range $seq {\n$block:loop\n}",
	"$label for @int = range $seq {\n$block:loop\n}",
	"$label for #i:int, #v:T := range slices.All([]$type{$T, $T}) {\n$block:loop\n}",
	"$label for range func(#yield func() bool) { _ = #yield() && coin() && #yield() } {\n$block:loop\n}",
	"{\n#next, #stop := iter.Pull(iter.Seq[int]($seq))\ndefer #stop()\n$label for #v:int, #ok := #next(); #ok; #v, #ok = #next() {\n$block:loop\n}\n}",
	"{\n#next, #stop := iter.Pull2(slices.Backward($slice))\n#i:int, #v:int, _ := #next()\nif coin() {\n#stop()\n}\n{\n$block\n}\n#i, #v, _ = #next()\nsee(#i + #v)\n#stop()\n}",
)

var gotos = rules(neutral,
	"{\n#n := 0\n$label if #n++; #n < 4 {\n$block:goto\n$goto\n}\n}",
	"{\n#n := 0\nvar #kept []*int\n$label #v:int := $int\n#kept = append(#kept, &#v)\nif #n++; #n < 3 {\n$block:goto\n$goto\n}\nsee(*#kept[0])\n}",
	"{\nif $bool {\ngoto #Over\n}\n{\n$block\n}\n#Over:\nsee($int)\n}",
	"{\nfor #v:int := range $seq {\n{\n$block:loop\n}\nif $sometimes {\ngoto #Out\n}\n}\nsee(0)\n#Out:\nsee(1)\n}",

	// A loop with two ways in.
	"{\n#n := 0\nif $bool {\ngoto #B\n}\n#A:\n{\n$block\n}\n#B:\n{\n$block\n}\nif #n++; #n < 3 {\ngoto #A\n}\n}",
)

var scopes = rules(neutral,
	"{\n$block\n}",
	"{\ntype #t struct {\nv $type\nnext *#t\n}\n#x := #t{$T, &#t{v: $T}}\n{\n$block\n}\n$see(id(#x).next.v)\n}",
	"{\ntype #t struct{ shape }\nvar #x shape = #t{$shape}\n{\n$block\n}\nseeShape(#x.(#t).shape)\n}",
	"{\ntype #t int\nconst (\n#a #t = iota + 1\n#b\n)\n#x := addUp(#a, #b, #t($int))\n{\n$block\n}\nsee(int(#x))\n}",
	"{\ntype #t = $type\nvar #x:T #t = $T\n{\n$block\n}\n}",
	"{\nconst #big = 1 << 100\n#n := uint(see($int) & 7)\nvar #b uint8 = 200 << #n >> see(1)\nseeFloat(#big / 3.0 * seeFloat(1))\nseeByte(#b)\n}",
	"{\n#n := $int\nint, bool, string, any := see(#n), see(1), see(2), see(3)\nfor range 2 {\nint += see(bool) + see(string) + any\n}\nsee(int)\n}",
	"{\n#v:int := $int\n{\n#v, #w := #v+see(1), #v\n#v, #x := see(#w), see(#v)\nsee(#v + #x)\n}\n{\n$block\n}\n}",
)

var closures = rules(neutral,
	"func() {\n$body\n}()",
	"{\n#f := func(#v:T $type) {\n$body\n}\n$forget#f($T)\n#f($T)\n}",
	"{\nvar #fs []func() int\n$label for #i:fixed := 0; #i < 3; #i++ {\n#fs = append(#fs, func() int { return see(#i) })\n$block:loop\n}\nfor _, #f := range #fs {\n#f()\n}\n}",
	"{\nvar #fs []func() int\nfor _, #v:int := range $slice {\n#fs = append(#fs, func() int { return bump(&#v, 1) })\n$block:loop\n}\nfor _, #f := range #fs {\n#f()\n}\n}",
	"{\nvar #f func(int) int\n#f = func(#n int) int {\nif #n == 0 {\nreturn $int\n}\nreturn see(#n) + #f(#n-1)\n}\nsee(#f($key))\n}",
	"@func = func(#n:int int) $returning:int",
	"{\n#f := func() $returning:pair\n$place, @string = #f()\n}",
	"{\n#s := slices.Clone($slice)\nslices.SortFunc(#s, func(#a, #b int) int { return see(#a&7) - #b&7 })\nseeSlice(#s)\n}",
)

var defers = rules(neutral,
	"defer $see($T)", "defer bump($ptr, $int)", "defer $func($int)", "defer $shape.grow($int)",
	"defer @rec.grow($int)", "defer total($int, $int, $int)", "defer join(split($int))",
	"defer delete($map, $key)", "defer copy($slice, $slice)",
	"defer func() {\n$body\n}()",
	"defer func(#v:T $type) {\n$body\n}$forget($T)",
)

// panics are used only where something nearby recovers. A method of a nil
// interface gets no argument with a call: whether the call comes before the
// panic depends on inlining, which any rewriter changes.
var panics = slices.Concat(
	rules(neutral,
		"if $sometimes {\npanic($any)\n}",
		"if $sometimes {\ndefer panic($int)\n}",
		"if $sometimes {\npanic(nil)\n}",
		"see($int / see($bit))",
		"see($slice[see($key)])",
		"seeString($string[see($index):])",
		"see(choose($bool, $any, any(1)).(int))",
		"see(choose($bool, $recp, nil).size())",
		"see(choose($bool, $shape, nil).size())",
		"choose($bool, $map, nil)[$key] = 1",
		"choose($bool, $func, nil)(see(1))",
		"seeSlice(make([]int, see($index)-1))",
		"for range func(#yield func() bool) { #yield(); #yield() } {\nif $sometimes {\nbreak\n}\n}",
	),
	rules(unspecified,
		"see($slice[see($key)] + see($int))",
		"$slice[see($key)], $place = $int, $int",
		"$place, *choose($bool, $ptr, nil) = $int, $int",
	),
)

// At most one case of each select is ready.
var selects = rules(neutral,
	"$label select {\ncase #v:T := <-ready($T):\n$block:case\ncase id[chan int](nil) <- see(1):\n}",
	"$label select {\ncase make(chan $type, $bit) <- $T:\n$block:case\ncase <-id(make(chan int)):\ndefault:\n$block:case\n}",
	"select {\ncase $place, @bool = <-closed($int):\n$block:case\ncase make(chan string) <- $string:\n}",
	"select {\ncase #v:int, #ok:bool := <-choose($bool, ready($int), nil):\n$block:case\n$forget\ndefault:\n$block:case\n}",
	"{\n#c := make(chan $type, 2)\nid(#c) <- $T\n#c <- $T\n{\n$block\n}\n$see(first(<-#c, <-#c))\n}",
)

// Goroutines either take strict turns or share only sums.
var goroutines = rules(neutral,
	"{\n#done := make(chan int)\ngo func(#v:T $type) {\ndefer close(#done)\ndefer rescue()\n$body:goroutine\n}$forget($T)\n<-#done\n}",
	"{\nvar #wg sync.WaitGroup\n#wg.Go(func() {\ndefer rescue()\n$body:goroutine\n})\n#wg.Wait()\n}",
	`{
		var #mu sync.Mutex
		#done := make(chan int)
		#mu.Lock()
		go locked(&#mu, func() {
			defer close(#done)
			defer rescue()
			$body:goroutine
		})
		func() {
			defer rescue()
			$body
		}()
		#mu.Unlock()
		<-#done
	}`,
	`{
		#in, #out := make(chan int), make(chan int)
		go func() {
			defer close(#out)
			defer rescue()
			for #v:int := range #in {
				func() {
					see(#v)
					$body:goroutine
				}()
				#out <- $int
			}$forget
		}()
		for range 3 {
			#in <- $int
			if _, #ok := <-#out; !#ok {
				break
			}
			see($int)
		}
		close(#in)
		<-#out
	}`,
	`{
		var #wg sync.WaitGroup
		var #mu sync.Mutex
		#sum := 0
		for #i := range 3 {
			#wg.Add(1)
			go func(#n int) {
				defer #wg.Done()
				locked(&#mu, func() { #sum += weigh(#i, #n) })
			}($int)
		}
		#wg.Wait()
		see(#sum)
	}`,
	`{
		#a, #b, #sum := make(chan int), make(chan int, 1), 0
		#send := func(#c chan<- int, #n int) { #c <- weigh(#n, 1) }
		go #send(#a, $int)
		go id(#send)(both(#b, $int))
		for range 2 {
			select {
			case #n := <-#a:
				#sum += weigh(#n, 2)
			case #n := <-#b:
				#sum += weigh(#n, 3)
			}
		}
		see(#sum)
	}`,
	"{\nvar #once sync.Once\nfor range 2 {\n#once.Do(func() {\n$body\n})\n}\n}",
)
