package rtlib_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/acc/acc/rtlib"
)

var roles = map[string]func(){
	"wrap": func() {
		d := must(rtlib.Go(context.Background(), "here", nil, countSquares))
		fmt.Println(<-squares, <-squares)
		must(0, os.WriteFile("wrapped", must(d.Wrap()), 0o600))
	},
	"unwrap": func() {
		d := must(rtlib.Unwrap(context.Background(), "there", must(rtlib.Current()).Resources(), must(os.ReadFile("wrapped"))))
		fmt.Println(<-squares, <-squares, d.Wait())
	},
	"checkpoint": checkpointWithDomains,
	"spin": func() {
		go spin()
		go spin()
		time.Sleep(5 * time.Second)
	},
	"spawn": func() {
		for {
			go func() { select {} }()
		}
	},
}

func TestADomainIsFinishedInAnotherProcess(t *testing.T) {
	dir, self := t.TempDir(), must(os.Executable())
	first, _ := play(t, "wrap", dir, self)
	second, _ := play(t, "unwrap", dir, self)
	if got := first + second; got != "1 4\n9 16 <nil>\n" {
		t.Errorf("the two processes printed %q", got)
	}
}

// checkpointWithDomains saves itself while it has a listener and a tree of domains.
func checkpointWithDomains() {
	ctx := context.Background()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	must(rtlib.OnCheckpoint(rtlib.Hook{
		Before: func() error { return listener.Close() },
		After: func(restored bool) {
			listener = must(net.Listen("tcp", "127.0.0.1:0"))
			fmt.Println("listening again; restored:", restored)
		},
	}))
	var lock sync.Mutex
	var inner *rtlib.Domain
	ready, proceed := make(chan struct{}), make(chan struct{})
	outer := must(rtlib.Go(ctx, "outer", rtlib.Limits{rtlib.Memory: 16 << 20}, func(ctx context.Context) {
		inner = must(rtlib.Go(ctx, "inner", rtlib.Limits{rtlib.Memory: 4 << 20}, func(context.Context) {
			lock.Lock()
			kept := make([]byte, 3<<20)
			close(ready)
			<-proceed
			hoard = [][]byte{kept, make([]byte, 2<<20)}
		}))
		select {}
	}))
	<-ready

	fmt.Println(rtlib.Checkpoint(ctx))
	close(proceed)
	fmt.Println(inner.Wait(), lock.TryLock(), outer.Resources().Get(rtlib.Memory).Limit()>>20)
	outer.Kill()
	fmt.Println(outer.Wait(), errors.Is(rtlib.GoTo(ctx, "elsewhere"), rtlib.ErrNotHosted))
}

func TestCheckpointFromInside(t *testing.T) {
	const ending = "domain inner passed its limit of memory true 16\ndomain outer was killed "
	dir, self := t.TempDir(), must(os.Executable())
	for _, step := range [][2]string{
		{self, "false rtlib: cannot checkpoint: the program is not running under accrun\n" + ending + "true\n"},
		{"accrun run " + self, "false rtlib: cannot checkpoint: accrun was given no --image\n" + ending + "false\n"},
		{"accrun run --image image " + self, "listening again; restored: false\nfalse <nil>\n" + ending + "false\n"},
		{"accrun restore image", "listening again; restored: true\ntrue <nil>\n" + ending + "false\n"},
	} {
		if got, status := play(t, "checkpoint", dir, strings.Fields(step[0])...); got != step[1] || status != 0 {
			t.Errorf("%s: status %d, and printed\n%swant\n%s", step[0], status, got, step[1])
		}
	}
}

func TestTheProcessHasALimitOfGoroutines(t *testing.T) {
	dir := t.TempDir()
	_, status := play(t, "spawn", dir, "accrun", "run", "--goroutines", "100", "--report", "report", must(os.Executable()))
	if report := string(must(os.ReadFile(dir + "/report"))); status != 124 || !strings.Contains(report, `"limit": "goroutines"`) {
		t.Errorf("status %d, and the report is %s", status, report)
	}
}
