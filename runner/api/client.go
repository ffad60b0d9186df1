package api

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"connectrpc.com/connect"

	"github.com/acc/acc/runner/socket"
)

// ErrNoDaemon says that nothing listens on a queue's socket.
var ErrNoDaemon = errors.New("no daemon is running")

// comeback is how long a daemon that died during a call has to return.
const comeback = 3 * time.Second

// A Client calls the daemon of one queue.
type Client struct {
	Dir Dir
	// Start, if not nil, is called when there is no daemon.
	Start func(context.Context, Dir) error
}

// Call calls a procedure. One that is repeatable outlasts a restart of the daemon.
func Call[Request, Response any](ctx context.Context, c Client, p Procedure[Request, Response], request Request) (*Response, error) {
	const mostTries = 20
	for try, patience := 1, time.Duration(0); ; try, patience = try+1, comeback {
		conn, err := c.connect(ctx, patience)
		if err != nil {
			return nil, err
		}
		response, err := callOn(ctx, conn, p, &request)
		switch refusal, _ := errors.AsType[*connect.Error](err); {
		case err == nil:
			return response, nil
		case connect.IsWireError(err):
			return nil, errors.New(refusal.Message())
		case ctx.Err() != nil || !p.Repeatable || try == mostTries:
			return nil, fmt.Errorf("lost the daemon of %s, which may or may not have acted: %w", c.Dir, err)
		}
	}
}

func callOn[Request, Response any](ctx context.Context, conn net.Conn, p Procedure[Request, Response], request *Request) (*Response, error) {
	defer func() { _ = conn.Close() }()
	transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	client := connect.NewClient[Request, Response](&http.Client{Transport: transport}, "http://accrun"+p.Path(), connect.WithCodec(Codec{}))
	response, err := client.CallUnary(ctx, connect.NewRequest(request))
	if err != nil {
		return nil, err
	}
	return response.Msg, nil
}

func (c Client) connect(ctx context.Context, patience time.Duration) (net.Conn, error) {
	conn, err := socket.Dial(c.Dir.Socket())
	for deadline := time.Now().Add(patience); socket.IsAbsent(err) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
		conn, err = socket.Dial(c.Dir.Socket())
	}
	if socket.IsAbsent(err) && c.Start != nil {
		if err := c.Start(ctx, c.Dir); err != nil {
			return nil, err
		}
		conn, err = socket.Dial(c.Dir.Socket())
	}
	if socket.IsAbsent(err) {
		return nil, fmt.Errorf("%w for %s", ErrNoDaemon, c.Dir)
	} else if err != nil {
		return nil, fmt.Errorf("cannot reach the queue: %w; set ACCRUN_DIR to use another", err)
	}
	// A submission carries the environment, with whatever secrets that holds.
	if peer, err := socket.PeerOf(conn); err != nil || peer.Uid != 0 && int(peer.Uid) != os.Geteuid() {
		_ = conn.Close()
		return nil, fmt.Errorf("%s is another user's private queue: set ACCRUN_DIR to use another", c.Dir)
	}
	return conn, nil
}
