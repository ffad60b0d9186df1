package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"syscall"
	"time"
)

// These scenes are for benchmarks. They print nanoseconds.
func init() { scenes["echo"], scenes["call"], scenes["transfer"] = echo, call, transfer }

func number(i int) int { return must(strconv.Atoi(os.Args[i])) }

// echo is the other end of the bare network. It answers each message of the given size with a byte.
func echo() {
	conn, message := must(net.Dial("tcp", os.Args[2])), make([]byte, number(3))
	for {
		if _, err := io.ReadFull(conn, message); err != nil {
			return
		}
		must(conn.Write(message[:1]))
	}
}

func call() {
	var times []time.Duration
	for range number(2) {
		began := time.Now()
		var stat syscall.Stat_t
		check(syscall.Stat(".", &stat))
		times = append(times, time.Since(began))
	}
	for _, t := range times {
		fmt.Println(t.Nanoseconds())
	}
}

// transfer writes so many bytes in pieces of the given size, and reads them back.
func transfer() {
	total, piece := number(2), make([]byte, number(3))
	began := time.Now()
	f := must(os.Create("file"))
	for range total / len(piece) {
		must(f.Write(piece))
	}
	check(f.Close())
	fmt.Println(time.Since(began).Nanoseconds())

	began, f = time.Now(), must(os.Open("file"))
	for range total / len(piece) {
		must(io.ReadFull(f, piece))
	}
	fmt.Println(time.Since(began).Nanoseconds())
}
