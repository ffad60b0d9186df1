package daemon

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/socket"
)

// routes serves this host's users. It answers what needs its files itself, and leaves the rest to the controller.
func (d *daemon) routes() http.Handler {
	mux := http.NewServeMux()
	route(mux, api.Submit, d.node.Submit)
	route(mux, api.Logs, d.node.Logs)
	route(mux, api.Save, d.node.Save)
	route(mux, api.Shutdown, d.shutdown)
	route(mux, api.Collect, collect)

	forward(mux, d.net, api.List)
	forward(mux, d.net, api.Wait)
	forward(mux, d.net, api.Cancel)
	forward(mux, d.net, api.Suspend)
	forward(mux, d.net, api.Resume)
	forward(mux, d.net, api.Retry)
	forward(mux, d.net, api.Limit)
	forward(mux, d.net, api.Rename)
	forward(mux, d.net, api.Clean)
	forward(mux, d.net, api.Quota)
	forward(mux, d.net, api.Hosts)
	forward(mux, d.net, api.Move)
	forward(mux, d.net, api.Fork)
	forward(mux, d.net, api.Pin)
	forward(mux, d.net, api.Drain)
	forward(mux, d.net, api.Remove)
	forward(mux, d.net, api.Token)
	forward(mux, d.net, api.Survey)
	forward(mux, d.net, api.Moves)
	return mux
}

type callerKey struct{}

// withCaller notes who is at the other end, if that is someone whom the daemon can act for.
func withCaller(ctx context.Context, conn net.Conn) context.Context {
	peer, err := socket.PeerOf(conn.(*net.UnixConn))
	if self := os.Geteuid(); err != nil || self != 0 && self != int(peer.Uid) {
		return ctx
	}
	return context.WithValue(ctx, callerKey{}, queue.User{UID: queue.UID(peer.Uid), GID: peer.Gid, Groups: peer.Groups})
}

func route[Request, Response any](mux *http.ServeMux, p api.Procedure[Request, Response], handle func(context.Context, queue.User, *Request) (*Response, error)) {
	mux.Handle(p.Path(), cluster.NewHandler(p, api.MaxRequest, func(ctx context.Context, request *Request) (*Response, error) {
		caller, known := ctx.Value(callerKey{}).(queue.User)
		if !known {
			return nil, fmt.Errorf("%w: this is another user's private queue", queue.ErrDenied)
		}
		caller.Name = cluster.NameOf(caller.UID)
		response, err := handle(ctx, caller, request)
		if errors.Is(err, context.Canceled) {
			err = context.Cause(ctx)
		}
		return response, err
	}))
}

func forward[Request, Response any](mux *http.ServeMux, peers *cluster.Net, p api.Procedure[Request, Response]) {
	route(mux, p, func(ctx context.Context, caller queue.User, request *Request) (*Response, error) {
		return cluster.Ask(ctx, peers, caller, p, request)
	})
}

// shutdown is not cut short by a caller who leaves, or the host would stay closed.
func (d *daemon) shutdown(_ context.Context, caller queue.User, _ *api.Nothing) (*api.Nothing, error) {
	if caller.UID != cluster.Daemon().UID {
		return nil, fmt.Errorf("%w: only the daemon's own user may shut it down", queue.ErrDenied)
	}
	_, _, _ = cluster.Try(d.life, d.net, caller, cluster.Vacate, &api.Nothing{}) // without a controller, jobs run on
	d.stop(nil)
	<-d.finished
	return &api.Nothing{}, nil
}
