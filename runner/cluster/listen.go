package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/netip"
	"strconv"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/remote"
	"github.com/acc/acc/runner/trust"
)

// DefaultPort is tried first by a host that was not told where to listen.
const DefaultPort = 7947

// greetingTimeout is how long a connection has to say what it is.
const greetingTimeout = 10 * time.Second

type callerKey struct{}

// Listen listens on an address. In place of port 0 it takes the preferred one, if that is free.
func Listen(address string, preferred int) (*net.TCPListener, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, fmt.Errorf("--listen %s: write HOST:PORT, or :PORT for every address", address)
	}
	listener, err := net.Listener(nil), errors.ErrUnsupported
	if port == "0" {
		listener, err = net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(preferred)))
	}
	if err != nil {
		listener, err = net.Listen("tcp", address)
	}
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	return listener.(*net.TCPListener), nil
}

// Addresses lists where others may reach a listener.
func Addresses(listener *net.TCPListener) (addresses []string, err error) {
	bound := listener.Addr().(*net.TCPAddr).AddrPort()
	if !bound.Addr().IsUnspecified() {
		return []string{listener.Addr().String()}, nil
	}
	all, err := net.InterfaceAddrs()
	for _, address := range all {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			addresses = append(addresses, netip.AddrPortFrom(prefix.Addr(), bound.Port()).String())
		}
	}
	if len(addresses) == 0 {
		addresses = []string{fmt.Sprint("127.0.0.1:", bound.Port())}
	}
	return addresses, err
}

// Serve answers peers until ctx is done. It hands the lines of visiting jobs to takeLine.
func (n *Net) Serve(ctx context.Context, listener *net.TCPListener, takeLine func(trust.Fingerprint, remote.Line, *net.TCPConn)) {
	server := &http.Server{
		Handler: http.HandlerFunc(n.admit), TLSConfig: n.secret.Config(n.knows), HTTP2: pings, ReadHeaderTimeout: greetingTimeout,
		ErrorLog: log.New(io.Discard, "", 0), // or strangers could fill the log
	}
	calls := &sifter{TCPListener: listener, takeLine: takeLine, calls: make(chan net.Conn), closed: make(chan struct{})}
	go calls.sift()
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	_ = server.ServeTLS(calls, "", "") // until it is closed
}

func (n *Net) knows(key trust.Fingerprint) bool {
	_, known := n.HostWithKey(key)
	return known || n.Invited != nil && n.Invited(key)
}

// admit checks each request, since a connection may outlast its host's membership.
func (n *Net) admit(w http.ResponseWriter, r *http.Request) {
	key := trust.PeerOf(r.TLS)
	user, err := userOf(r.Header)
	switch host, known := n.HostWithKey(key); {
	case err != nil:
	case r.URL.Path == Join.Path() && !known && n.knows(key):
	case host.Removed:
		err = queue.ErrRemoved
	case !known || r.URL.Path == Join.Path():
		err = fmt.Errorf("%w: the caller is not a member, or its token has expired", queue.ErrDenied)
	case !host.Serves(user.UID):
		err = fmt.Errorf("%w: %s cannot act for user %d", queue.ErrDenied, host.Name, user.UID)
	}
	if err != nil {
		_ = connect.NewErrorWriter().Write(w, r, toWire(err))
		return
	}
	n.mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, Caller{user, key})))
}

// A sifter is a listener from which jobs' lines have been taken out.
type sifter struct {
	*net.TCPListener
	takeLine func(trust.Fingerprint, remote.Line, *net.TCPConn)
	calls    chan net.Conn
	closed   chan struct{}
}

func (s *sifter) Accept() (net.Conn, error) {
	select {
	case conn := <-s.calls:
		return conn, nil
	case <-s.closed:
		return nil, net.ErrClosed
	}
}

func (s *sifter) sift() {
	defer close(s.closed)
	for {
		switch conn, err := s.AcceptTCP(); {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(100 * time.Millisecond) // out of descriptors, say
		default:
			go s.route(conn)
		}
	}
}

func (s *sifter) route(conn *net.TCPConn) {
	_ = conn.SetReadDeadline(time.Now().Add(greetingTimeout))
	first, err := peek(conn)
	if err == nil && first != remote.Greeting {
		_ = conn.SetReadDeadline(time.Time{})
		select {
		case s.calls <- conn:
			return
		case <-s.closed:
		}
	} else if id, line, err := remote.ReadGreeting(conn); err == nil {
		s.takeLine(id, line, conn)
	}
	_ = conn.Close()
}

func peek(conn *net.TCPConn) (first byte, err error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	buffer := make([]byte, 1)
	err = raw.Read(func(fd uintptr) bool {
		_, _, err := unix.Recvfrom(int(fd), buffer, unix.MSG_PEEK) // any other failure shows again in the next read
		return err != unix.EAGAIN
	})
	return buffer[0], err
}
