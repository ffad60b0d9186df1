package state

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/trust"
)

// A Lease is a host's standing in the cluster. It lasts at least its term from each renewal.
type Lease clientv3.LeaseID

func seconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }

func (s *Store) grant(ctx context.Context, term time.Duration) (clientv3.LeaseID, error) {
	granted, err := s.client.Grant(ctx, seconds(term))
	if err != nil {
		return 0, err
	}
	return granted.ID, nil
}

func (s *Store) putLeased(ctx context.Context, key, value string, term time.Duration) (clientv3.LeaseID, error) {
	id, err := s.grant(ctx, term)
	if err != nil {
		return 0, err
	}
	return id, s.write(ctx, clientv3.OpPut(key, value, clientv3.WithLease(id)))
}

// Grant gives a host a lease, in place of any that it has.
func (s *Store) Grant(ctx context.Context, host queue.HostID, term time.Duration) (Lease, error) {
	id, err := s.putLeased(ctx, fmt.Sprint(leases, host), "", term)
	return Lease(id), err
}

// Renew fails if the lease has ended.
func (s *Store) Renew(ctx context.Context, lease Lease) error {
	_, err := s.client.KeepAliveOnce(ctx, clientv3.LeaseID(lease))
	return err
}

// Leased returns the hosts whose leases have not ended.
func (s *Store) Leased(ctx context.Context) (map[queue.HostID]bool, error) {
	found, err := s.client.Get(ctx, leases, clientv3.WithPrefix(), clientv3.WithKeysOnly())
	if err != nil {
		return nil, err
	}
	hosts := make(map[queue.HostID]bool)
	for _, entry := range found.Kvs {
		id, err := strconv.ParseUint(strings.TrimPrefix(string(entry.Key), leases), 10, 32)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Key, err)
		}
		hosts[queue.HostID(id)] = true
	}
	return hosts, nil
}

// AddToken lets whoever holds a key join, for a time.
func (s *Store) AddToken(ctx context.Context, key trust.Fingerprint, life time.Duration) error {
	// The lease only tidies up, since etcd extends it whenever it restarts.
	_, err := s.putLeased(ctx, tokens+string(key), time.Now().Add(life).Format(time.RFC3339Nano), life)
	return err
}

// HasToken reports whether a key is that of a token which has not expired.
func (s *Store) HasToken(ctx context.Context, key trust.Fingerprint) bool {
	value, _ := s.get(ctx, tokens+string(key)) // one that cannot be read is refused
	expiry, err := time.Parse(time.RFC3339Nano, value)
	return err == nil && time.Now().Before(expiry)
}
