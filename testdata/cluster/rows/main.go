// Rows prints numbered rows, and appends each to the files that are named,
// until a file named "stop" exists. Each row depends on all before it. A file
// named "closed" is opened anew for each row.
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

func open(name string) *os.File {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		log.Fatal(err)
	}
	return file
}

type reopener string

func (name reopener) Write(row []byte) (int, error) {
	file := open(string(name))
	defer file.Close()
	return file.Write(row)
}

func main() {
	outputs := []io.Writer{os.Stdout}
	for _, name := range os.Args[1:] {
		if name == "closed" {
			outputs = append(outputs, reopener(name))
		} else {
			outputs = append(outputs, open(name))
		}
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
