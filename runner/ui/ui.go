// Package ui serves the cluster's web page. It passes the page's calls to the
// daemon as any command would, so they have the rights of the user who runs it.
package ui

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/joblist"
	"github.com/acc/acc/runner/queue"
)

//go:embed page
var files embed.FS

// maxRequest is the most bytes in a call from the page.
const maxRequest = 1 << 20

// A Server is the page of one user.
type Server struct {
	client api.Client
	// inherited is what a job started from the page gets: a directory, an environment and a umask.
	inherited api.Submission
	// token is the first part of every path. A cookie would be sent to all of the machine's ports.
	token  string
	routes http.Handler
}

// New returns a server with a fresh token.
func New(client api.Client, inherited api.Submission) *Server {
	s := &Server{client: client, inherited: inherited, token: rand.Text()}
	page, _ := fs.Sub(files, "page") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(page))
	handle(mux, "Start", s.start)
	forward(mux, client, api.Survey)
	forward(mux, client, api.Logs)
	forward(mux, client, api.Move)
	forward(mux, client, api.Fork)
	forward(mux, client, api.Pin)
	forward(mux, client, api.Suspend)
	forward(mux, client, api.Resume)
	forward(mux, client, api.Retry)
	forward(mux, client, api.Cancel)
	s.routes = http.StripPrefix("/"+s.token, mux)
	return s
}

// Listen listens on an address, which must be on loopback.
func Listen(address string) (net.Listener, error) {
	if host, _, err := net.SplitHostPort(address); err != nil || !isLoopback(host) {
		return nil, fmt.Errorf("%.100q is not a loopback address such as 127.0.0.1:8080; from another machine, forward the port with ssh -L", address)
	}
	return net.Listen("tcp", address)
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// URL returns the page's address, token included.
func (s *Server) URL(listening net.Addr) string {
	return "http://" + listening.String() + "/" + s.token + "/"
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "same-origin")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-store")

	token, _, slash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	switch origin := r.Header.Get("Origin"); {
	// Another site can point its own name at this machine.
	case !isLoopback((&url.URL{Host: r.Host}).Hostname()), origin != "" && origin != "http://"+r.Host:
		http.Error(w, "this page takes no request from another origin", http.StatusForbidden)
	case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
		http.Error(w, "the token is missing or old: open the address that accrun ui printed", http.StatusForbidden)
	case !slash:
		http.Redirect(w, r, "/"+s.token+"/", http.StatusFound)
	default:
		s.routes.ServeHTTP(w, r)
	}
}

// A start asks for a job. Its command is read as a line of accrun submit --file is.
type start struct {
	Command string     `json:"command"`
	Name    queue.Text `json:"name"`
	Host    string     `json:"host"`
}

func (s *Server) start(ctx context.Context, request start) (*api.Submitted, error) {
	commands, err := joblist.Commands("command", strings.NewReader(request.Command))
	if err != nil {
		return nil, err
	}
	if len(commands) != 1 {
		return nil, errors.New("give one command")
	}
	submission := s.inherited
	submission.Token, submission.Name, submission.Host = rand.Text(), request.Name, request.Host
	submission.Commands = []api.Command{{Args: commands[0].Args}}
	return api.Call(ctx, s.client, api.Submit, submission)
}

func forward[Request, Response any](mux *http.ServeMux, client api.Client, p api.Procedure[Request, Response]) {
	handle(mux, p.Name, func(ctx context.Context, request Request) (*Response, error) {
		return api.Call(ctx, client, p, request)
	})
}

// handle answers a call with JSON, or with the reason for its failure as text.
func handle[Request, Response any](mux *http.ServeMux, name string, call func(context.Context, Request) (*Response, error)) {
	mux.HandleFunc("POST /call/"+name, func(w http.ResponseWriter, r *http.Request) {
		var request Request
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
		if err == nil {
			err = api.Codec{Strict: true}.Unmarshal(body, &request)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		response, err := call(r.Context(), request)
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(response) // the page has gone
	})
}
