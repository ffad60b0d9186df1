package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/trust"
)

const dialTimeout = 3 * time.Second

// pings find a dead connection in seconds, where TCP takes minutes.
var pings = &http.HTTP2Config{SendPingTimeout: 2 * time.Second, PingTimeout: 4 * time.Second}

// A link is the connections to one peer. Files have one of their own, so that they delay no heartbeat.
type link struct {
	addresses    []string
	config       *tls.Config
	calls, files *http.Client
	reached      atomic.Pointer[string] // the address that last answered
}

func (n *Net) link(host queue.Host) *link {
	n.mu.Lock()
	defer n.mu.Unlock()
	if l := n.links[host.Key]; l != nil && slices.Equal(l.addresses, host.Addresses) {
		return l
	}
	l := &link{addresses: host.Addresses, config: n.secret.Config(trust.Only(host.Key))}
	l.config.NextProtos = []string{"h2"}
	client := func() *http.Client {
		return &http.Client{Transport: &http.Transport{DialTLSContext: l.dial, ForceAttemptHTTP2: true, HTTP2: pings, IdleConnTimeout: time.Minute}}
	}
	l.calls, l.files, n.links[host.Key] = client(), client(), l
	return l
}

// AddressOf returns the one of a peer's addresses that has answered a call from here.
func (n *Net) AddressOf(host queue.Host) string {
	if address := n.link(host).reached.Load(); address != nil {
		return *address
	}
	return ""
}

// A dialError says that no connection was made.
type dialError struct{ error }

// dial tries every address at once, since some may lead nowhere from here.
func (l *link) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conns, failures := make(chan net.Conn), make(chan error, len(l.addresses))
	for _, address := range l.addresses {
		go func() {
			conn, err := (&tls.Dialer{Config: l.config}).DialContext(ctx, "tcp", address)
			if err != nil {
				failures <- err
				return
			}
			select {
			case conns <- conn:
			case <-ctx.Done():
				_ = conn.Close()
				failures <- ctx.Err()
			}
		}()
	}
	var first error
	for range l.addresses {
		select {
		case conn := <-conns:
			l.reached.Store(new(conn.RemoteAddr().String()))
			return conn, nil
		case err := <-failures:
			first = cmp.Or(first, err)
		}
	}
	return nil, dialError{cmp.Or(first, errors.New("it listens for no other host"))}
}
