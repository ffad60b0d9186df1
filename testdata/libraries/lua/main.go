// A Lua interpreter, which packs numbers into interfaces with package unsafe and raises errors by panicking.
package main

import (
	"log"

	lua "github.com/yuin/gopher-lua"
)

const script = `
local function walk(depth)
	if depth == 0 then coroutine.yield(1.5) else walk(depth - 1); walk(depth - 1) end
end
local fib = setmetatable({[0] = 0, 1}, {__index = function(t, n) t[n] = (t[n-1] + t[n-2]) % 1000003; return t[n] end})
for round = 1, 30 do
	local sum, words = 0, {}
	for leaf in coroutine.wrap(function() walk(11) end) do sum = sum + leaf * round end
	for i = 1, 600 do words[i] = string.format("%x", fib[i + round * 20]) end
	table.sort(words, function(a, b) return a > b end)
	local text, changes = table.concat(words, " "):gsub("(%a)(%d)", function(a, d) return d .. a:upper() end)
	local ok, problem = pcall(function() error({code = changes}) end)
	print(round, sum, text:sub(1, 24), ok, problem.code)
end
`

func main() {
	state := lua.NewState()
	defer state.Close()
	if err := state.DoString(script); err != nil {
		log.Fatal(err)
	}
}
