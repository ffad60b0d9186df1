// Package cluster is how hosts know and call each other: ConnectRPC over mutual
// TLS, between the keys in the roster that the controller hands out. A call to
// this host itself never touches the network, so one host is just a small cluster.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/trust"
)

// ErrNotController answers a call for the controller on a host that is not that. Nothing has been done.
var ErrNotController = errors.New("this host is not the controller")

// A Caller is on whose behalf a call is made, and the host that vouches for that.
type Caller struct {
	queue.User
	Host trust.Fingerprint
}

// A Net is one host's view of the others.
type Net struct {
	// Self is this host's key.
	Self trust.Fingerprint
	// Invited, if not nil, reports whether a key is that of a token which is still good.
	Invited func(trust.Fingerprint) bool
	// Elected, if not nil, returns the controller. Without it, each candidate is tried.
	Elected func(context.Context) (queue.Host, error)

	secret   trust.Secret
	mux      *http.ServeMux
	handlers map[string]any // of each path, its Handler

	mu         sync.Mutex
	roster     []queue.Host
	links      map[trust.Fingerprint]*link
	controller trust.Fingerprint // the last that answered as such
}

// New returns the view of a host with this secret, which last knew this roster.
func New(secret trust.Secret, roster []queue.Host) *Net {
	return &Net{
		Self: secret.Fingerprint(), secret: secret, mux: http.NewServeMux(), handlers: make(map[string]any),
		roster: roster, links: make(map[trust.Fingerprint]*link),
	}
}

// SetRoster replaces the hosts that are known, removed ones included.
func (n *Net) SetRoster(roster []queue.Host) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.roster = roster
}

func (n *Net) find(picks func(queue.Host) bool) (queue.Host, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if i := slices.IndexFunc(n.roster, picks); i >= 0 {
		return n.roster[i], true
	}
	return queue.Host{}, false
}

// Host returns a member.
func (n *Net) Host(id queue.HostID) (queue.Host, error) {
	switch h, known := n.find(func(h queue.Host) bool { return h.ID == id }); {
	case !known:
		return h, fmt.Errorf("host %d is not known here yet", id)
	case h.Removed:
		return h, fmt.Errorf("%s has been removed from the cluster", h.Name)
	default:
		return h, nil
	}
}

// HostWithKey returns a host that is or was a member.
func (n *Net) HostWithKey(key trust.Fingerprint) (queue.Host, bool) {
	return n.find(func(h queue.Host) bool { return h.Key == key })
}

// candidates lists the hosts that may be the controller, the likeliest first.
func (n *Net) candidates(ctx context.Context) (hosts []queue.Host, err error) {
	if n.Elected != nil {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		elected, err := n.Elected(ctx)
		return []queue.Host{elected}, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, h := range n.roster {
		if h.Key == n.controller && !h.Removed {
			hosts = slices.Insert(hosts, 0, h)
		} else if h.Candidate && !h.Removed {
			hosts = append(hosts, h)
		}
	}
	return hosts, nil
}
