package daemon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/controller"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/state"
	"github.com/acc/acc/runner/trust"
)

// A host has one of three roles. The first host embeds etcd, and is the
// controller. One with --etcd stands for election. Any other only works.

// openStore returns nil for a host that only works.
func (d *daemon) openStore() (store *state.Store, err error) {
	switch {
	case d.member.Etcd.URLs != nil:
		store, err = state.Connect(d.life, d.member.Etcd)
		d.net.Elected = func(ctx context.Context) (queue.Host, error) {
			leader, err := store.Leader(ctx)
			return queue.Host{Key: leader.Key, Profile: queue.Profile{Addresses: leader.Addresses}}, err
		}
	case d.isCandidate():
		store, err = state.Open(d.life, d.Dir.Join(etcdDir))
	default:
		return nil, nil
	}
	d.net.Invited = func(key trust.Fingerprint) bool {
		ctx, cancel := context.WithTimeout(d.life, 5*time.Second)
		defer cancel()
		return store.HasToken(ctx, key)
	}
	return store, err
}

// takeRole returns once the host is a member.
func (d *daemon) takeRole(store *state.Store) error {
	switch {
	case store == nil:
		return d.joinByToken()
	case store.IsExternal():
		d.services.Go(func() { d.campaign(store) })
		return d.joinByEtcd(store)
	}
	c, err := d.office.Take(d.life, d.controllerConfig(store))
	if err == nil {
		d.services.Go(func() { d.stop(c.Run(d.afterlife)) })
	}
	return err
}

func (d *daemon) controllerConfig(store *state.Store) controller.Config {
	return controller.Config{
		Store: store, Net: d.net, Self: d.profile(), Turn: d.Turn, Lease: d.lease(), Listen: d.listenForPeers, CheckSpace: d.checkSpace, Log: d.Log,
		Balance: d.member.Balance != "off",
	}
}

func (d *daemon) campaign(store *state.Store) {
	for d.life.Err() == nil {
		term, err := store.Campaign(d.life, state.Leader{Key: d.net.Self, Addresses: d.profile().Addresses}, d.lease()/5)
		if err == nil {
			err = d.holdOffice(term)
		}
		if errors.Is(err, controller.ErrUnfit) {
			d.stop(err)
		} else if err != nil && d.life.Err() == nil {
			d.Log.Printf("not the controller: %v", err)
			time.Sleep(time.Second)
		}
	}
}

func (d *daemon) holdOffice(term state.Term) error {
	defer term.Resign()
	ctx, cancel := context.WithCancelCause(d.afterlife)
	defer cancel(nil)
	go func() {
		<-term.Done()
		cancel(state.ErrDeposed)
	}()
	config := d.controllerConfig(term.Store)
	config.CheckSpace = func(int) error { return nil } // the disks are etcd's
	c, err := d.office.Take(ctx, config)
	if err != nil {
		return err
	}
	d.Log.Print("elected as the controller")
	return c.Run(ctx)
}

func (d *daemon) joinByToken() error {
	if d.token == nil {
		return nil
	}
	known := slices.IndexFunc(d.member.Roster, func(h queue.Host) bool { return h.Key == d.token.Key })
	switch {
	case !d.member.Joined:
		return d.redeem(*d.token)
	case known < 0:
		return fmt.Errorf("%s belongs to another cluster: to join this one, set ACCRUN_DIR to a new folder", d.Dir)
	}
	roster := slices.Clone(d.member.Roster) // the token may have expired, but says where the controller now is
	roster[known].Addresses = d.token.Addresses
	d.rememberRoster(roster)
	return nil
}

// joinByEtcd makes its own token, as whoever can write to etcd could.
func (d *daemon) joinByEtcd(store *state.Store) (err error) {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(d.life, patience)
	defer cancel()
	for !d.member.Joined {
		token := cluster.Token{Secret: trust.NewSecret()}
		var leader state.Leader
		if leader, err = store.Leader(ctx); err == nil {
			token.Key, token.Addresses = leader.Key, leader.Addresses
			err = store.AddToken(ctx, token.Secret.Fingerprint(), patience)
		}
		if err == nil {
			if err = d.redeem(token); !cluster.IsTransient(err) && !errors.Is(err, queue.ErrDenied) {
				return err
			}
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-ctx.Done():
			return fmt.Errorf("--etcd: %w", err)
		}
	}
	return nil
}

func (d *daemon) redeem(token cluster.Token) error {
	ctx, cancel := context.WithTimeout(d.life, time.Minute)
	defer cancel()
	roster, err := token.Redeem(ctx, &cluster.JoinRequest{Key: d.net.Self, Profile: d.profile()})
	if err != nil {
		return err
	}
	d.net.SetRoster(roster)
	return d.updateMembership(func(m *cluster.Membership) { m.Joined, m.Roster = true, roster })
}
