package rtlib_test

import (
	"context"
	"errors"
	"io"
	"iter"
	"log"
	"net"
	"os"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/acc/acc/rtlib"
)

var sink atomic.Int64

func spin() {
	for {
		sink.Add(1)
	}
}

func start(t testing.TB, limits rtlib.Limits, f func()) *rtlib.Domain {
	t.Helper()
	d, err := rtlib.Go(context.Background(), t.Name(), limits, func(context.Context) { f() })
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func endsAs(t testing.TB, d *rtlib.Domain, want rtlib.Ending) rtlib.Status {
	t.Helper()
	if <-d.Done(); d.Status().Ending != want {
		t.Fatalf("%v, want ending %d\n%s", d.Status(), want, d.Status().Stack)
	}
	return *d.Status()
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(b []byte) (int, error) { return f(b) }

func deferForEver() {
	defer deferForEver()
	spin()
}

// misbehaviours never return. Each is given a function to call just before it gets stuck.
var misbehaviours = map[string]func(stuck func()){
	"spinning":  func(stuck func()) { stuck(); spin() },
	"receiving": func(stuck func()) { stuck(); <-make(chan int) },
	"sending":   func(stuck func()) { stuck(); make(chan int) <- 1 },
	"selecting": func(stuck func()) {
		stuck()
		select {
		case <-time.After(time.Hour):
		case make(chan int) <- 1:
		}
	},
	"selecting nothing": func(stuck func()) { stuck(); select {} },
	"sleeping":          func(stuck func()) { stuck(); time.Sleep(time.Hour) },
	"locking twice": func(stuck func()) {
		var mu sync.Mutex
		mu.Lock()
		stuck()
		mu.Lock() // a deadlock on purpose
	},
	"waiting for a group": func(stuck func()) {
		var group sync.WaitGroup
		group.Add(1)
		stuck()
		group.Wait()
	},
	"waiting for a condition": func(stuck func()) {
		cond := sync.NewCond(new(sync.Mutex))
		cond.L.Lock()
		defer cond.L.Unlock()
		for stuck(); ; {
			cond.Wait()
		}
	},
	"accepting": func(stuck func()) {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close() //nolint:errcheck // nothing was written
		for stuck(); ; {
			_, _ = listener.Accept()
		}
	},
	"recovering in a loop": func(stuck func()) {
		for stuck(); ; {
			func() {
				defer func() { _ = recover() }()
				panic("again")
			}()
		}
	},
	"spinning in deferred calls": func(stuck func()) { stuck(); deferForEver() },
	"blocking in a deferred call": func(stuck func()) {
		defer func() { <-make(chan int) }()
		stuck()
		spin()
	},
	"matching": func(stuck func()) {
		text, pattern := strings.Repeat("ab", 1<<20), regexp.MustCompile(`(a|b)*c$`)
		for stuck(); ; {
			pattern.MatchString(text)
		}
	},
	"pulling": func(stuck func()) {
		next, stop := iter.Pull(func(func(int) bool) { stuck(); spin() })
		defer stop()
		next()
	},
	"in a timer": func(stuck func()) {
		time.AfterFunc(0, func() { stuck(); spin() })
		select {}
	},
	"in a child": func(stuck func()) {
		_ = must(rtlib.Go(context.Background(), "child", rtlib.Limits{rtlib.Memory: 1 << 20}, func(context.Context) { stuck(); spin() })).Wait()
	},
}

func startStuck(t testing.TB, misbehave func(func()), cleanUp func()) *rtlib.Domain {
	stuck := make(chan struct{})
	d := start(t, rtlib.Limits{rtlib.Memory: 64 << 20, rtlib.Goroutines: 10}, func() {
		defer cleanUp()
		misbehave(func() { close(stuck) })
	})
	<-stuck
	return d
}

func TestKillEndsWhateverTheDomainDoes(t *testing.T) {
	mine := must(rtlib.Current()).Resources()
	for name, misbehave := range misbehaviours {
		t.Run(name, func(t *testing.T) {
			memory, goroutines, cleanedUp := mine.Get(rtlib.Memory).Limit(), mine.Get(rtlib.Goroutines).Limit(), false
			d := startStuck(t, misbehave, func() { cleanedUp = true })
			d.Kill()
			endsAs(t, d, rtlib.Killed)
			if left := d.Status().Usage(rtlib.Goroutines); left != 0 || !cleanedUp {
				t.Errorf("%d goroutines are left, and the deferred call ran: %t", left, cleanedUp)
			}
			if mine.Get(rtlib.Memory).Limit() != memory || mine.Get(rtlib.Goroutines).Limit() != goroutines {
				t.Error("its resources have not come back")
			}
		})
	}
}

func TestKillLeavesNoLockHeld(t *testing.T) {
	var (
		mu     sync.Mutex
		rw     sync.RWMutex
		once   sync.Once
		stuck  = make(chan struct{})
		first  atomic.Bool
		logger = log.New(writerFunc(func(b []byte) (int, error) {
			if !first.Swap(true) {
				close(stuck)
				spin()
			}
			return len(b), nil
		}), "", 0)
	)
	d := start(t, nil, func() {
		mu.Lock()
		rw.RLock()
		once.Do(func() { logger.Print("from the domain") })
	})
	<-stuck
	d.Kill()
	endsAs(t, d, rtlib.Killed)
	if !mu.TryLock() || !rw.TryLock() {
		t.Error("a lock is still held")
	}
	logger.Print("from the parent")
	once.Do(func() { t.Error("the Once ran again") })
}

func TestKillsKeepASharedLockSound(t *testing.T) {
	var mu sync.Mutex
	var inside atomic.Int32
	work := func() {
		mu.Lock()
		defer mu.Unlock()
		if inside.Add(1) != 1 {
			t.Error("two goroutines hold the lock")
		}
		defer inside.Add(-1)
		runtime.Gosched()
	}
	for range 200 {
		d := start(t, nil, func() {
			for range 3 {
				go func() {
					for {
						work()
					}
				}()
			}
			select {}
		})
		for range 20 {
			work()
		}
		d.Kill()
		endsAs(t, d, rtlib.Killed)
	}
}

func TestAGoroutineThatCannotBeWokenDoesNotHoldUpTheEnd(t *testing.T) {
	var rw sync.RWMutex
	rw.Lock()
	entered, gone := make(chan struct{}), make(chan struct{})
	d := start(t, nil, func() {
		defer close(gone)
		close(entered)
		rw.RLock()
		spin()
	})
	<-entered
	d.Kill()
	endsAs(t, d, rtlib.Killed)
	rw.Unlock()
	<-gone
	rw.Lock()
}

func recurse(depth int) int { return recurse(depth+1) + 1 } //nolint:staticcheck // without end on purpose

func TestLimitsEndTheDomain(t *testing.T) {
	for name, test := range map[string]struct {
		kind  rtlib.Kind
		limit int64
		work  func()
	}{
		"spinning":      {rtlib.Fuel, 1e6, spin},
		"one huge make": {rtlib.Memory, 1 << 20, func() { hoard = append(hoard, make([]byte, 1<<42)) }},
		"recursion":     {rtlib.Memory, 8 << 20, func() { runtime.KeepAlive(recurse(0)) }},
		"a growing map": {rtlib.Memory, 4 << 20, func() {
			for m := map[int]int{}; ; {
				m[len(m)] = 1
			}
		}},
		"small hoards in many goroutines": {rtlib.Memory, 4 << 20, func() {
			for kept, all := make(chan *[200]byte), [](*[200]byte)(nil); ; all = append(all, <-kept) { //nolint:staticcheck // all is there to grow
				go func() { kept <- new([200]byte) }()
			}
		}},
		"short goroutines": {rtlib.GoroutinesTotal, 50, func() {
			for done := make(chan int); ; <-done {
				go func() { done <- 1 }()
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			status := endsAs(t, start(t, rtlib.Limits{test.kind: test.limit}, test.work), rtlib.OverLimit)
			if status.Limit != test.kind {
				t.Errorf("%v, want %v", &status, test.kind)
			}
		})
	}
}

func TestGarbageDoesNotCount(t *testing.T) {
	endsAs(t, start(t, rtlib.Limits{rtlib.Memory: 4 << 20}, func() {
		for i := range 200_000 {
			hoard = [][]byte{make([]byte, 100+i%1000)}
		}
	}), rtlib.Returned)
}

func TestMemoryIsCreditedWhenCollected(t *testing.T) {
	const held = 8 << 20
	filled := make(chan struct{})
	d := start(t, rtlib.Limits{rtlib.Memory: 10 << 20}, func() {
		hoard = make([][]byte, held/1024)
		for i := range hoard {
			hoard[i] = make([]byte, 1000)
		}
		close(filled)
		select {}
	})
	defer d.Kill()
	<-filled
	runtime.GC()
	if used := d.Resources().Get(rtlib.Memory).Usage(); used < held*8/10 || used > held*12/10 {
		t.Errorf("%d bytes are counted, and %d are held", used, held)
	}
	hoard = nil
	runtime.GC()
	if used := d.Resources().Get(rtlib.Memory).Usage(); used > held/20 {
		t.Errorf("%d bytes are still counted", used)
	}
}

func TestStatus(t *testing.T) {
	panicked := endsAs(t, start(t, nil, func() {
		go func() { panic(io.EOF) }()
		select {}
	}), rtlib.Panicked)
	if panicked.Panic != any(io.EOF) || !strings.Contains(panicked.Stack, "TestStatus") {
		t.Errorf("panicked with %v at\n%s", panicked.Panic, panicked.Stack)
	}

	if err := start(t, nil, func() { go spin() }).Wait(); err != nil {
		t.Errorf("a domain that returned: %v", err)
	}

	ctx, cancel := context.WithCancelCause(context.Background())
	d := must(rtlib.Go(ctx, "cancelled", nil, func(context.Context) { spin() }))
	if cancel(os.ErrClosed); !errors.Is(d.Wait(), os.ErrClosed) {
		t.Errorf("a cancelled domain: %v", d.Wait())
	}
}

func TestChildrenAreCounted(t *testing.T) {
	var errs []error
	endsAs(t, start(t, rtlib.Limits{rtlib.Domains: 1, rtlib.DomainsTotal: 2}, func() {
		try := func() *rtlib.Domain {
			d, err := rtlib.Go(context.Background(), "child", nil, func(context.Context) { select {} })
			errs = append(errs, err)
			return d
		}
		for range 2 {
			d := try()
			try()
			d.Kill()
			<-d.Done()
		}
		try()
	}), rtlib.Returned)
	for i, refused := range []bool{false, true, false, true, true} {
		if errors.Is(errs[i], rtlib.ErrInsufficient) != refused {
			t.Errorf("start %d: %v", i, errs[i])
		}
	}
}

func TestADomainCannotTakeFromItsParent(t *testing.T) {
	mine := must(rtlib.Current()).Resources()
	var errs []error
	endsAs(t, start(t, rtlib.Limits{rtlib.Fuel: 1e6}, func() {
		_, split := mine.Get(rtlib.Fuel).Split(1)
		_, started := rtlib.Start(context.Background(), "rich", mine, func(context.Context) {})
		errs = []error{split, started, must(rtlib.Current()).Resources().Get(rtlib.Fuel).SetLimit(1e9)}
	}), rtlib.Returned)
	for i, err := range errs {
		if !errors.Is(err, rtlib.ErrNotOwned) {
			t.Errorf("attempt %d: %v", i, err)
		}
	}
}

func TestTenThousandDomains(t *testing.T) {
	release := make(chan struct{})
	domains := make([]*rtlib.Domain, 10_000)
	for i := range domains {
		domains[i] = start(t, rtlib.Limits{rtlib.Fuel: 1e6, rtlib.Memory: 1 << 20}, func() { <-release })
	}
	if running := must(rtlib.Current()).Resources().Get(rtlib.Domains).Usage(); running < int64(len(domains)) {
		t.Errorf("%d domains run", running)
	}
	close(release)
	for _, d := range domains {
		endsAs(t, d, rtlib.Returned)
	}
}
