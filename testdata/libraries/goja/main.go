// A JavaScript engine: closures, generators, exceptions, regular expressions and calls back into Go.
package main

import (
	"fmt"
	"log"

	"github.com/dop251/goja"
)

const script = `
function* primes() {
	const found = [];
	for (let n = 2; ; n++) if (found.every(p => n % p)) { found.push(n); yield n; }
}
class Ledger {
	#rows = new Map();
	add(key, n) { this.#rows.set(key, (this.#rows.get(key) ?? 0n) + BigInt(n) ** 9n); }
	toJSON() { return [...this.#rows].sort().map(([k, v]) => k + "=" + v); }
}
const source = primes(), ledger = new Ledger(), owners = new WeakMap(), keys = [];
for (let round = 0; round < 30; round++) {
	let caught = 0;
	for (let i = 0; i < 40; i++) {
		const p = source.next().value, key = {p};
		owners.set(key, p); keys.push(key);
		try {
			if (p % 7 == 3) throw new RangeError("p=" + p);
			ledger.add(String(p).replace(/(?<=\d)\d+/, "x"), twice(n => n + p, round));
		} catch (e) { caught += e.message.length; }
	}
	report(round, caught, keys.reduce((sum, key) => sum + owners.get(key), 0), JSON.stringify(ledger).length);
}
Promise.resolve(ledger).then(l => report(JSON.stringify(l)));
`

func main() {
	vm := goja.New()
	for name, f := range map[string]any{
		"report": func(values ...any) { fmt.Println(values...) },
		"twice":  func(f func(int) int, n int) int { return f(f(n)) },
	} {
		if err := vm.Set(name, f); err != nil {
			log.Fatal(err)
		}
	}
	if _, err := vm.RunString(script); err != nil {
		log.Fatal(err)
	}
}
