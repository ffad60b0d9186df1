// Counter is a movable job for the queue's tests. It counts to 6, on stdout and
// in the file NAME.rows. Before an odd number N above 1, it computes until the
// file NAME.N exists.
//
// Usage: counter NAME [socket]
package main

import (
	"fmt"
	"io"
	"log"
	"os"
	"syscall"
	"time"
)

var sum int

func main() {
	name := os.Args[1]
	if len(os.Args) > 2 { // so that it cannot be saved
		if _, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0); err != nil {
			log.Fatal(err)
		}
	}
	rows, err := os.OpenFile(name+".rows", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		log.Fatal(err)
	}
	for n := 1; n <= 6; n++ {
		if n > 1 && n%2 == 1 {
			computeUntil(fmt.Sprint(name, ".", n))
		}
		fmt.Fprintln(io.MultiWriter(os.Stdout, rows), n)
	}
}

func computeUntil(path string) {
	for {
		if _, err := os.Stat(path); err == nil {
			return
		}
		for i := range 100_000 {
			sum += i
		}
		time.Sleep(time.Millisecond)
	}
}
