package rtlib_test

import (
	"context"
	"fmt"
	"iter"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/acc/acc/rtlib"
)

var (
	pause   = make(chan struct{})
	answers = make(chan string)
)

// busy holds many kinds of state while it waits to be told to go on.
func busy(ctx context.Context) {
	defer func() { answers <- "deferred" }()
	counts := map[*int]int{new(1): 10, new(2): 20}
	var known sync.Map
	for key := range counts {
		known.Store(key, *key)
	}
	next, stop := iter.Pull(slices.Values([]int{3, 4}))
	defer stop()
	first, _ := next()
	work, sums := make(chan int), make(chan int)
	go func() { sums <- <-work + first }()
	began, later := time.Now(), time.NewTimer(time.Hour)

	pause <- struct{}{}
	select {
	case <-pause:
	case <-ctx.Done():
	}
	second, _ := next()
	work <- second
	total := <-sums
	for key, count := range counts {
		stored, _ := known.Load(key)
		total += count + stored.(int)
	}
	answers <- fmt.Sprint(total, later.Stop(), time.Since(began) >= 0, must(rtlib.Current()).Name())
}

func TestWrapKeepsState(t *testing.T) {
	d := must(rtlib.Go(t.Context(), "original", rtlib.Limits{rtlib.Memory: 10 << 20}, busy))
	<-pause
	wrapped := must(d.Wrap())
	endsAs(t, d, rtlib.Wrapped)

	// The copy is wrapped again, now that resume functions are on its stacks.
	mine := must(rtlib.Current()).Resources()
	wrapped = must(must(rtlib.Unwrap(t.Context(), "middle", mine, wrapped)).Wrap())
	d = must(rtlib.Unwrap(t.Context(), "copy", mine, wrapped))
	pause <- struct{}{}
	if got := <-answers + " " + <-answers; got != "40 true truecopy deferred" {
		t.Errorf("the copy says %q", got)
	}
	endsAs(t, d, rtlib.Returned)

	for _, damaged := range [][]byte{nil, wrapped[:len(wrapped)-1], slices.Concat(wrapped[:100], []byte{^wrapped[100]}, wrapped[101:])} {
		if _, err := rtlib.Unwrap(t.Context(), "damaged", mine, damaged); err == nil {
			t.Error("damaged bytes were unwrapped")
		}
	}
}

var (
	globalLock sync.Mutex
	registry   = map[string]*[]int{"ledger": {1, 2, 3}}
)

func TestWrapRefusesWhatIsAmbiguous(t *testing.T) {
	for want, work := range map[string]func(wait func()){
		"ledger: the rest of the program reaches this too": func(wait func()) {
			ledger := registry["ledger"]
			wait()
			*ledger = nil
		},
		"file: an open file": func(wait func()) {
			file := must(os.Open(os.DevNull))
			wait()
			must(0, file.Close())
		},
		"a lock that it shares": func(wait func()) {
			globalLock.Lock()
			defer globalLock.Unlock()
			wait()
		},
		"domains of its own": func(wait func()) {
			must(rtlib.Go(context.Background(), "child", nil, func(context.Context) { select {} }))
			wait()
		},
	} {
		d := start(t, nil, func() { work(func() { pause <- struct{}{}; <-pause }) })
		<-pause
		if _, err := d.Wrap(); err == nil || !strings.Contains(err.Error(), want) {
			t.Fatalf("got %v, want %q", err, want)
		}
		pause <- struct{}{}
		endsAs(t, d, rtlib.Returned)
	}
}
