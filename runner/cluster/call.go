package cluster

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"connectrpc.com/connect"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/trust"
)

// userHeader holds a Caller's user, as JSON in base64.
const userHeader = "Acc-User"

// A Handler answers a procedure.
type Handler[Request, Response any] func(context.Context, Caller, *Request) (*Response, error)

// Handle offers a procedure to every member, this host included. Call it before Serve.
func Handle[Request, Response any](n *Net, p api.Procedure[Request, Response], handle Handler[Request, Response]) {
	n.handlers[p.Path()] = handle
	n.mux.Handle(p.Path(), NewHandler(p, 4*api.MaxRequest, func(ctx context.Context, request *Request) (*Response, error) {
		return handle(ctx, ctx.Value(callerKey{}).(Caller), request)
	}))
}

// NewHandler serves a procedure over HTTP.
func NewHandler[Request, Response any](p api.Procedure[Request, Response], mostBytes int, handle func(context.Context, *Request) (*Response, error)) http.Handler {
	return connect.NewUnaryHandlerSimple(p.Path(), func(ctx context.Context, request *Request) (*Response, error) {
		response, err := handle(ctx, request)
		if err != nil {
			return nil, toWire(err)
		}
		return response, nil
	}, connect.WithCodec(api.Codec{Strict: true}), connect.WithReadMaxBytes(mostBytes), connect.WithCompression("gzip", nil, nil))
}

// kinds are the errors that keep their identity from one host to another.
var kinds = map[connect.Code]error{
	connect.CodeNotFound:         queue.ErrUnknown,
	connect.CodePermissionDenied: queue.ErrDenied,
	connect.CodeUnauthenticated:  queue.ErrRemoved,
	connect.CodeUnavailable:      ErrNotController,
	connect.CodeAborted:          api.ErrInterrupted,
}

func toWire(err error) error {
	for code, kind := range kinds {
		if errors.Is(err, kind) {
			return connect.NewError(code, err)
		}
	}
	return connect.NewError(connect.CodeFailedPrecondition, err)
}

// A refusal is an error that a peer has answered with.
type refusal struct {
	message string
	kind    error
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.kind }

// An UnreachableError says that no answer came from a host.
type UnreachableError struct {
	Host string
	// Sent says that the host may have had the call.
	Sent  bool
	Cause error
}

func (e UnreachableError) Error() string { return fmt.Sprintf("cannot reach %s: %v", e.Host, e.Cause) }
func (e UnreachableError) Unwrap() error { return e.Cause }

func fromWire(host queue.Host, err error) error {
	wire, _ := errors.AsType[*connect.Error](err)
	if connect.IsWireError(err) {
		return refusal{wire.Message(), kinds[wire.Code()]}
	}
	name := cmp.Or(host.Name, "the controller")
	if failure, ok := errors.AsType[dialError](err); ok {
		return UnreachableError{Host: name, Cause: failure.error}
	} else if wire != nil {
		err = wire.Unwrap()
	}
	return UnreachableError{Host: name, Sent: true, Cause: err}
}

func setUser(header http.Header, user queue.User) {
	data, _ := json.Marshal(user) // it has only numbers and text
	header.Set(userHeader, base64.StdEncoding.EncodeToString(data))
}

func userOf(header http.Header) (user queue.User, err error) {
	data, err := base64.StdEncoding.DecodeString(header.Get(userHeader))
	if err != nil {
		return user, err
	}
	return user, json.Unmarshal(data, &user)
}

// Call calls a procedure on one host, for a user.
func Call[Request, Response any](ctx context.Context, n *Net, host queue.Host, user queue.User, p api.Procedure[Request, Response], request *Request) (*Response, error) {
	if host.Key == n.Self {
		return n.handlers[p.Path()].(Handler[Request, Response])(ctx, Caller{user, n.Self}, request)
	}
	client := connect.NewClient[Request, Response](n.link(host).calls, "https://accrun"+p.Path(), connect.WithCodec(api.Codec{}))
	call := connect.NewRequest(request)
	setUser(call.Header(), user)
	response, err := client.CallUnary(ctx, call)
	if err != nil {
		return nil, fromWire(host, err)
	}
	return response.Msg, nil
}

// Try calls a procedure on the controller, if one can be found at once, and returns that too.
func Try[Request, Response any](ctx context.Context, n *Net, user queue.User, p api.Procedure[Request, Response], request *Request) (*Response, queue.Host, error) {
	self := queue.Host{Key: n.Self}
	response, err := Call(ctx, n, self, user, p, request)
	if !errors.Is(err, ErrNotController) {
		return response, self, err
	}
	hosts, err := n.candidates(ctx)
	if err != nil {
		return nil, self, UnreachableError{Host: "etcd", Cause: err}
	}
	var failure error
	for _, h := range hosts {
		if response, err = Call(ctx, n, h, user, p, request); !isUnheard(err) {
			n.noteController(h.Key, err)
			return response, h, err
		} else if !errors.Is(err, ErrNotController) {
			failure = err
		}
	}
	return nil, self, cmp.Or(failure, error(refusal{"the cluster has no controller", ErrNotController}))
}

func (n *Net) noteController(key trust.Fingerprint, err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.controller = key; IsTransient(err) {
		n.controller = ""
	}
}

// isUnheard reports whether no controller has had the call.
func isUnheard(err error) bool {
	unreachable, ok := errors.AsType[UnreachableError](err)
	return ok && !unreachable.Sent || errors.Is(err, ErrNotController)
}

// IsTransient reports whether a call failed for want of an answer, and not because of what it asked.
func IsTransient(err error) bool {
	_, unreachable := errors.AsType[UnreachableError](err)
	return unreachable || errors.Is(err, ErrNotController) || errors.Is(err, api.ErrInterrupted)
}

// patience outlasts an election.
const patience = 30 * time.Second

// Ask calls a procedure on the controller, and waits a while for there to be one.
// A call that is repeatable outlasts a change of controller.
func Ask[Request, Response any](ctx context.Context, n *Net, user queue.User, p api.Procedure[Request, Response], request *Request) (*Response, error) {
	for deadline := time.Now().Add(patience); ; {
		began := time.Now()
		response, _, err := Try(ctx, n, user, p, request)
		unheard := isUnheard(err)
		if !unheard && time.Since(began) > time.Second { // it was waiting for a job, say
			deadline = time.Now().Add(patience)
		}
		if again := unheard || p.Repeatable && IsTransient(err); !again || time.Now().After(deadline) {
			return response, err
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return nil, cmp.Or(context.Cause(ctx), err)
		}
	}
}
