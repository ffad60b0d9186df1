package node

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"slices"
	"time"

	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/keeper"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/remote"
	"github.com/acc/acc/runner/ticket"
	"github.com/acc/acc/runner/trust"
)

// ticketLife leaves time for a job that is starting to initialise itself.
const ticketLife = time.Hour

// A visit is a job of another host's that is expected here. Once its lines have
// come, a guest process takes them over, and answers to the job's home alone.
type visit struct {
	remote.Stay
	job    queue.ID
	user   queue.User
	lines  [remote.Lines]*os.File
	expiry *time.Timer
}

// arrange passes a Move on to its keeper, with a ticket from the host that it names.
func (n *Node) arrange(move queue.Order) {
	order := keeper.Order{Order: move}
	var err error
	if order.Stay, err = n.ticketFor(move.Run.Job, move.To.ID, *move.Owner); err != nil {
		order.Refusal = err.Error()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.send(order)
}

// ticketFor returns nil for this host itself.
func (n *Node) ticketFor(job queue.ID, id queue.HostID, user queue.User) (*remote.Stay, error) {
	host, err := n.Net.Host(id)
	if err != nil || host.Key == n.Net.Self {
		return nil, err
	}
	n.mu.Lock()
	stay := &remote.Stay{Host: host.Name, Patience: queue.GuestPatience(n.lease)}
	n.mu.Unlock()
	stay.Shared = n.Profile().SharedWith(host.Profile)
	ctx, cancel := context.WithTimeout(context.Background(), 2*stay.Patience)
	defer cancel()
	granted, err := cluster.Call(ctx, n.Net, host, user, cluster.Admit, &cluster.Admission{Job: job, Patience: stay.Patience, Shared: stay.Shared})
	if err != nil {
		return nil, err
	}
	stay.Ticket, stay.Address = *granted, n.Net.AddressOf(host)
	return stay, nil
}

func (n *Node) admit(_ context.Context, caller cluster.Caller, a *cluster.Admission) (*ticket.Ticket, error) {
	user, err := n.welcome(caller.User)
	if err != nil {
		return nil, err
	}
	v := &visit{job: a.Job, user: user, Stay: remote.Stay{Ticket: ticket.New(), Patience: a.Patience, Shared: a.Shared}}
	id := v.Ticket.ID()
	n.mu.Lock()
	defer n.mu.Unlock()
	n.visits[id] = v
	v.expiry = time.AfterFunc(ticketLife, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.endVisit(id)
	})
	return &v.Ticket, nil
}

// TakeLine takes a connection for the visit with that ticket. It keeps a copy, if any.
func (n *Node) TakeLine(id trust.Fingerprint, line remote.Line, conn *net.TCPConn) {
	n.mu.Lock()
	defer n.mu.Unlock()
	v := n.visits[id]
	if v == nil || v.lines[line] != nil {
		return
	}
	var err error
	if v.lines[line], err = conn.File(); err == nil && slices.Contains(v.lines[:], nil) {
		v.expiry.Reset(v.Patience) // for the others
		return
	} else if err == nil {
		err = n.startGuest(v)
	}
	if n.endVisit(id); err != nil {
		n.Log.Printf("cannot take in a job of %s's: %v", v.user.Name, err)
	}
}

// endVisit needs n.mu.
func (n *Node) endVisit(id trust.Fingerprint) {
	if v := n.visits[id]; v != nil {
		delete(n.visits, id)
		v.expiry.Stop()
		for _, line := range v.lines {
			_ = line.Close() // it may be nil
		}
	}
}

func (n *Node) startGuest(v *visit) error {
	stay, err := json.Marshal(v.Stay)
	if err != nil {
		return err
	}
	cmd := keeper.AsUser(n.Accrun, v.user, v.lines[:], remote.GuestCommand, n.spoolOf(v.user.UID).Visitors())
	cmd.Stdin = bytes.NewReader(stay)
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("cannot run %s: %w", n.Accrun.Name(), err)
	}
	n.trackGuest(v.job, cmd)
	return nil
}
