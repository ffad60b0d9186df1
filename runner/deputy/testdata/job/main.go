// Job plays the scene that its first argument names. What it prints is the same wherever it runs.
package main

import (
	"fmt"
	"os"
)

var scenes = map[string]func(){}

func main() {
	step()
	scenes[os.Args[1]]()
}

// step waits while the test moves the job.
func step() { ask("move") }

// ask prints a request for the test, and waits for its answer.
func ask(request ...any) {
	fmt.Println(append([]any{"?"}, request...)...)
	must(os.Stdin.Read(make([]byte, 1)))
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
