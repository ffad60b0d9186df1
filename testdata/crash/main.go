// Crash uses files in every way that must survive a kill. Each step would fail,
// or leave another result, if it met what a later step had done.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func count(name string) []byte {
	return strconv.AppendInt(nil, int64(must(strconv.Atoi(string(must(os.ReadFile(name)))))+1), 10)
}

func main() {
	const steps, stepsInPart = 400, 25
	check(os.WriteFile("rewritten", []byte("0"), 0o666))
	check(os.WriteFile("replaced", []byte("0"), 0o666))
	check(os.WriteFile("token-0", []byte("token"), 0o666))
	table := must(os.Create("table"))
	must(table.Write(make([]byte, 16)))
	var part *os.File
	var h uint64
	for step := range steps {
		for i := range 100_000 {
			h = h*31 + uint64(i)
		}
		fmt.Println(step, h)

		rows := must(os.OpenFile("rows", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666))
		must(fmt.Fprintln(rows, step, h))
		check(rows.Close())

		check(os.WriteFile("rewritten", count("rewritten"), 0o666))
		check(os.WriteFile("replaced.new", count("replaced"), 0o666))
		check(os.Rename("replaced.new", "replaced"))

		check(os.WriteFile(fmt.Sprint("token-", step+1), must(os.ReadFile(fmt.Sprint("token-", step))), 0o666))
		check(os.Remove(fmt.Sprint("token-", step)))

		cell := make([]byte, 1)
		must(table.ReadAt(cell, int64(h>>60)))
		cell[0]++
		must(table.WriteAt(cell, int64(h>>60)))

		if step%stepsInPart == 0 {
			check(os.Mkdir("unfinished", 0o777))
			check(os.Symlink("rows", "unfinished/link"))
			part = must(os.OpenFile("unfinished/rows", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666))
		}
		must(fmt.Fprintln(part, step))
		if step%stepsInPart == stepsInPart-1 {
			check(part.Close())
			check(os.Rename("unfinished", fmt.Sprint("part-", step/stepsInPart)))
		}
	}
}
