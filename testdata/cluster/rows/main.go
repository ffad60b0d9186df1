// Rows prints numbered rows, and appends each to the files that are named,
// until a file named "stop" exists. Each row depends on all before it.
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"time"
)

// ballast makes its state take a while to send.
var ballast = make([]uint64, 1<<17)

func main() {
	outputs := []io.Writer{os.Stdout}
	for _, name := range os.Args[1:] {
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		if err != nil {
			log.Fatal(err)
		}
		outputs = append(outputs, file)
	}
	for i := range ballast {
		ballast[i] = uint64(i) * 0x9e3779b97f4a7c15
	}
	for row := 1; ; row++ {
		ballast[0] += uint64(row)
		if _, err := fmt.Fprintln(io.MultiWriter(outputs...), row, ballast[0]); err != nil {
			log.Fatal(err)
		}
		if _, err := os.Stat("stop"); err == nil {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
}
