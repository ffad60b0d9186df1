// Package ticket lets a job's processes on two hosts trust each other. They run
// as the job's owner, so they cannot be given the hosts' keys.
package ticket

import (
	"crypto/tls"
	"net"

	"github.com/acc/acc/runner/trust"
)

// A Ticket is the secret of one stay of a job on another host. Both ends hold it.
type Ticket trust.Secret

// New returns a fresh ticket.
func New() Ticket { return Ticket(trust.NewSecret()) }

// ID names the ticket without giving it away.
func (t Ticket) ID() trust.Fingerprint { return trust.Secret(t).Fingerprint() }

// Client secures the home end of a connection.
func (t Ticket) Client(conn net.Conn) *tls.Conn { return tls.Client(conn, t.config()) }

// Server secures the other end.
func (t Ticket) Server(conn net.Conn) *tls.Conn { return tls.Server(conn, t.config()) }

func (t Ticket) config() *tls.Config { return trust.Secret(t).Config(trust.Only(t.ID())) }
