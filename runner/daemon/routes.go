package daemon

import (
	"context"
	"errors"
	"net/http"

	"connectrpc.com/connect"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/queue"
)

func (d *daemon) routes() http.Handler {
	mux := http.NewServeMux()
	route(mux, api.Submit, d.submit)
	route(mux, api.List, d.list)
	route(mux, api.Wait, d.wait)
	route(mux, api.Logs, d.logs)
	route(mux, api.Cancel, d.cancel)
	route(mux, api.Suspend, d.suspend)
	route(mux, api.Resume, d.withLimits((*queue.Queue).Resume))
	route(mux, api.Retry, d.withLimits((*queue.Queue).Retry))
	route(mux, api.Limit, d.withLimits((*queue.Queue).Limit))
	route(mux, api.Rename, d.rename)
	route(mux, api.Save, d.save)
	route(mux, api.Clean, d.clean)
	route(mux, api.Quota, d.quota)
	route(mux, api.Shutdown, d.shutdown)
	return mux
}

type handler[Request, Response any] = func(context.Context, queue.User, *Request) (*Response, error)

func route[Request, Response any](mux *http.ServeMux, p api.Procedure[Request, Response], handle handler[Request, Response]) {
	call := func(ctx context.Context, request *Request) (*Response, error) {
		caller, known := ctx.Value(callerKey{}).(queue.User)
		if !known {
			return nil, connect.NewError(connect.CodePermissionDenied, errors.New("this is another user's private queue"))
		}
		response, err := handle(ctx, caller, request)
		if err != nil {
			return nil, connect.NewError(codeOf(err), err)
		}
		return response, nil
	}
	mux.Handle(p.Path(), connect.NewUnaryHandlerSimple(p.Path(), call,
		connect.WithCodec(api.Codec{Strict: true}), connect.WithReadMaxBytes(api.MaxRequest), connect.WithCompression("gzip", nil, nil)))
}

func codeOf(err error) connect.Code {
	switch {
	case errors.Is(err, queue.ErrUnknown):
		return connect.CodeNotFound
	case errors.Is(err, queue.ErrDenied):
		return connect.CodePermissionDenied
	case errors.Is(err, errStopping):
		return connect.CodeUnavailable
	}
	return connect.CodeFailedPrecondition
}
