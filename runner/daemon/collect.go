package daemon

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
)

// collect runs the garbage collector, and gives the system back all the memory that it can.
func collect(_ context.Context, caller queue.User, _ *api.Nothing) (*api.Collected, error) {
	if caller.UID != cluster.Daemon().UID {
		return nil, fmt.Errorf("%w: only the daemon's own user may make it collect its garbage", queue.ErrDenied)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	debug.FreeOSMemory()
	runtime.ReadMemStats(&after)
	return &api.Collected{Bytes: after.HeapReleased - min(after.HeapReleased, before.HeapReleased)}, nil
}
