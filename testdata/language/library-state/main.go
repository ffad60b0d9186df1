// Hazard: corners of the standard library that keep state in or beside the runtime, each held across moves.
package main

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"hash/crc32"
	"io"
	"iter"
	"maps"
	"os"
	"reflect"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

var sink uint64

func work() {
	for i := range uint64(300_000) {
		sink = sink*31 + i
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func ciphers() {
	key := []byte(rand.Text())[:16]
	sealer, hash, check := must(cipher.NewGCMWithRandomNonce(must(aes.NewCipher(key)))), sha256.New(), crc32.New(crc32.MakeTable(crc32.Castagnoli))
	sealed := sealer.Seal(nil, nil, []byte("secret"), nil)
	fmt.Fprint(io.MultiWriter(hash, check), "before")
	work()
	fmt.Fprint(io.MultiWriter(hash, check), "after")
	fmt.Printf("%s %.4x %x\n", must(sealer.Open(nil, nil, sealed, nil)), hash.Sum(nil), check.Sum32())
}

func gobs() {
	type record struct{ Counts map[string][]int }
	var wire bytes.Buffer
	encoder, decoder := gob.NewEncoder(&wire), gob.NewDecoder(&wire)
	for i := range 2 {
		var got record
		fmt.Print(encoder.Encode(record{map[string][]int{"a": {i}}}))
		work()
		fmt.Println(decoder.Decode(&got), got)
	}
}

func reflection() {
	table, sum := map[int]int{1: 2, 3: 4, 5: 6}, int64(0)
	for entries := reflect.ValueOf(table).MapRange(); entries.Next(); {
		work()
		sum += entries.Key().Int() * entries.Value().Int()
	}
	next, stop := iter.Pull(reflect.ValueOf(maps.Keys(table)).Seq())
	defer stop()
	for key, ok := next(); ok; key, ok = next() {
		work()
		sum += key.Int()
	}
	c := reflect.MakeChan(reflect.ChanOf(reflect.BothDir, reflect.ArrayOf(3, reflect.TypeFor[string]())), 0)
	go func() { work(); c.Send(reflect.Zero(c.Type().Elem())) }()
	_, received, _ := reflect.Select([]reflect.SelectCase{{Dir: reflect.SelectRecv, Chan: c}})
	swap := reflect.Swapper([]string{"a", "b"})
	work()
	swap(0, 1)
	fmt.Println(sum, received.Type())
}

func settings() {
	debug.SetGCPercent(150)
	os.Setenv("GODEBUG", "panicnil=1")
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer func() { fmt.Println(recover(), debug.SetGCPercent(100), os.Unsetenv("GODEBUG")) }()
	work()
	panic(nil)
}

func callbacks() {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan string)
	context.AfterFunc(ctx, func() { work(); done <- "after" })
	once := sync.OnceValue(func() int { work(); panic("once") })
	for range 2 {
		func() {
			defer func() { fmt.Print(recover(), " ") }()
			once()
		}()
	}
	cancel()
	fmt.Println(<-done)
}

func files() {
	root := must(os.OpenRoot("."))
	defer root.Close()
	reader, writer, _ := os.Pipe()
	go func() { work(); writer.WriteString("piped"); work(); writer.Close() }()
	reader.SetReadDeadline(time.Now().Add(time.Hour))
	text := must(io.ReadAll(reader))
	fmt.Println(root.WriteFile("note", slices.Repeat(text, 2), 0o666), string(must(root.ReadFile("note"))), reader.Close())
}

func main() {
	for range 3 {
		ciphers()
		gobs()
		reflection()
		settings()
		callbacks()
		files()
	}
}
