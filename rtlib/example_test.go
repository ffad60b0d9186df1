package rtlib_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/acc/acc/rtlib"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

var hoard [][]byte

// The example of J-SEAL2: child A gets 75% of the CPU, and child B 10 MB.
func Example() {
	ctx := context.Background()
	mine := must(rtlib.Current()).Resources()
	cpu, memory := mine.Get(rtlib.CPU), mine.Get(rtlib.Memory)
	forA := mine.With(must(cpu.Split(cpu.Limit() * 75 / 100)))
	forB := mine.With(must(memory.Split(10 << 20)))

	a := must(rtlib.Start(ctx, "A", forA, func(context.Context) {
		for { //nolint:staticcheck // it spins on purpose
		}
	}))
	b := must(rtlib.Start(ctx, "B", forB, func(context.Context) {
		for {
			hoard = append(hoard, make([]byte, 1000))
		}
	}))
	fmt.Println(b.Wait())
	fmt.Println("the parent has", cpu.Limit()*100/rtlib.WholeCPU, "percent of the CPU")

	a.Kill()
	fmt.Println(a.Wait())
	fmt.Println(errors.Join(forA.Combine(), forB.Combine()), cpu.Limit()*100/rtlib.WholeCPU, "percent")
	hoard = nil
	// Output:
	// domain B passed its limit of memory
	// the parent has 25 percent of the CPU
	// domain A was killed
	// <nil> 100 percent
}

// A server runs each request in a domain. A tenant that misbehaves is ended, and the others are served.
func ExampleGo() {
	tenants := map[string]func() string{
		"polite": func() string { return "hello" },
		"spins": func() string {
			for { //nolint:staticcheck // it spins on purpose
			}
		},
		"hoards": func() string {
			var all []string
			for len(all) >= 0 {
				all = append(all, strings.Repeat("x", 4096))
			}
			return all[0]
		},
		"spawns": func() string {
			for {
				go func() { select {} }()
			}
		},
		"panics": func() string { panic("oh no") },
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, reply := r.URL.Path[1:], ""
		limits := rtlib.Limits{rtlib.Fuel: 1e8, rtlib.Memory: 8 << 20, rtlib.Goroutines: 100}
		d, err := rtlib.Go(r.Context(), name, limits, func(context.Context) { reply = tenants[name]() })
		if err == nil {
			err = d.Wait()
		}
		if err != nil {
			reply = err.Error()
		}
		must(io.WriteString(w, reply))
	}))
	defer server.Close()

	for _, name := range []string{"spins", "hoards", "spawns", "panics", "polite"} {
		response := must(http.Get(server.URL + "/" + name))
		fmt.Println(string(must(io.ReadAll(response.Body))))
		must(0, response.Body.Close())
	}
	// Output:
	// domain spins passed its limit of fuel
	// domain hoards passed its limit of memory
	// domain spawns passed its limit of goroutines
	// domain panics panicked: oh no
	// hello
}

// A channel in a package-level variable is shared with a wrapped domain, wherever that is unwrapped.
var squares = make(chan int)

func countSquares(context.Context) {
	for i := 1; i <= 4; i++ {
		squares <- i * i
	}
}

// A domain is wrapped halfway through its work, and finished twice.
func ExampleDomain_Wrap() {
	ctx := context.Background()
	original := must(rtlib.Go(ctx, "original", nil, countSquares))
	fmt.Println(<-squares, <-squares)
	wrapped := must(original.Wrap())
	fmt.Println(original.Wait())

	for _, name := range []string{"first copy", "second copy"} {
		d := must(rtlib.Unwrap(ctx, name, must(rtlib.Current()).Resources(), wrapped))
		fmt.Println(name, <-squares, <-squares, d.Wait())
	}
	// Output:
	// 1 4
	// domain original was wrapped
	// first copy 9 16 <nil>
	// second copy 9 16 <nil>
}
