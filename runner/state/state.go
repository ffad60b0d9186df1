// Package state keeps a queue in etcd, as JSON:
//
//	/acc/version       the layout's Version
//	/acc/settings      queue.Settings
//	/acc/host/ID       a queue.Host
//	/acc/batch/ID      a queue.Batch, by its first job
//	/acc/job/ID        a queue.Record
//	/acc/lease/ID      there for as long as that host's lease
//	/acc/token/KEY     when a join token expires
//	/acc/candidate/*   a Leader, of which the oldest is elected
package state

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/acc/acc/runner/queue"
)

// Version changes with the layout, or with what keepers and hosts say to each other.
const Version = 2

const (
	versionKey  = "/acc/version"
	hosts       = "/acc/host/"
	leases      = "/acc/lease/"
	tokens      = "/acc/token/"
	candidates  = "/acc/candidate"
	settingsKey = "/acc/settings"
	batches     = "/acc/batch/"
	jobs        = "/acc/job/"
)

// A Store is a queue's place in etcd.
type Store struct {
	client   *clientv3.Client
	close    func()
	external bool
	fence    []clientv3.Cmp // what must hold for a write
}

// Close lets go of etcd, and stops one that is embedded.
func (s *Store) Close() { s.close() }

func key(prefix string, id queue.ID) string { return fmt.Sprintf("%s%020d", prefix, id) }

// checkVersion marks a new store, and refuses one that it would misread.
func (s *Store) checkVersion(ctx context.Context) error {
	switch stored, err := s.get(ctx, versionKey); {
	case err != nil:
		return err
	case stored == "":
		_, err = s.client.Put(ctx, versionKey, strconv.Itoa(Version))
		return err
	case stored != strconv.Itoa(Version):
		return fmt.Errorf("the queue is stored in version %s, and this accrun reads version %d: use the accrun that wrote it", stored, Version)
	}
	return nil
}

func (s *Store) get(ctx context.Context, key string) (string, error) {
	found, err := s.client.Get(ctx, key)
	if err != nil || len(found.Kvs) == 0 {
		return "", err
	}
	return string(found.Kvs[0].Value), nil
}

// Load returns everything, as changes to an empty queue.
func (s *Store) Load(ctx context.Context) (all queue.Changes, err error) {
	settings, err := list[*queue.Settings](ctx, s.client, settingsKey)
	if err != nil {
		return all, err
	}
	if len(settings) > 0 {
		all.Settings = settings[0]
	}
	if all.Hosts, err = list[queue.Host](ctx, s.client, hosts); err != nil {
		return all, err
	}
	if all.Added, err = list[*queue.Batch](ctx, s.client, batches); err != nil {
		return all, err
	}
	all.Records, err = list[queue.Record](ctx, s.client, jobs)
	return all, err
}

// list reads by pages, so that the JSON is never in memory all at once.
func list[T any](ctx context.Context, kv clientv3.KV, prefix string) (values []T, err error) {
	for from := prefix; ; {
		page, err := kv.Get(ctx, from, clientv3.WithRange(clientv3.GetPrefixRangeEnd(prefix)), clientv3.WithLimit(10_000))
		if err != nil {
			return nil, err
		}
		for _, entry := range page.Kvs {
			var value T
			if err := json.Unmarshal(entry.Value, &value); err != nil {
				return nil, fmt.Errorf("%s: %w", entry.Key, err)
			}
			values, from = append(values, value), string(entry.Key)+"\x00"
		}
		if !page.More {
			return values, nil
		}
	}
}

// An external etcd takes 128 operations and 1.5 MiB at once, unless it is told otherwise.
const (
	mostOps   = 128
	mostBytes = 1 << 20
)

// CheckSize refuses a batch that is too large to store.
func (s *Store) CheckSize(b *queue.Batch) error {
	if !s.external {
		return nil
	}
	data, err := json.Marshal(b)
	if len(data) > mostBytes {
		return fmt.Errorf("the submission takes %d bytes, and an external etcd holds %d: submit it in parts", len(data), mostBytes)
	}
	return err
}

// Commit returns once the changes are on disk. If it fails, an embedded etcd has
// all of them or none. An external one may have the first, so what others rest
// on goes first, and a job's end goes after that of the jobs which it fails.
func (s *Store) Commit(ctx context.Context, changes queue.Changes) (err error) {
	var ops []clientv3.Op
	size := 0
	add := func(op clientv3.Op) {
		if size += len(op.ValueBytes()); s.external && err == nil && (len(ops) == mostOps || size > mostBytes) {
			err, ops, size = s.write(ctx, ops...), nil, len(op.ValueBytes())
		}
		ops = append(ops, op)
	}
	put := func(key string, value any) {
		data, marshalErr := json.Marshal(value)
		err = cmp.Or(err, marshalErr)
		add(clientv3.OpPut(key, string(data)))
	}
	if changes.Settings != nil {
		put(settingsKey, changes.Settings)
	}
	for _, h := range changes.Hosts {
		put(key(hosts, queue.ID(h.ID)), h)
	}
	for _, b := range changes.Added {
		put(key(batches, b.First), b)
	}
	slices.SortFunc(changes.Records, func(a, b queue.Record) int { return cmp.Compare(b.ID, a.ID) })
	for _, record := range changes.Records {
		put(key(jobs, record.ID), record)
	}
	for _, b := range changes.Removed {
		add(clientv3.OpDelete(key(batches, b.First)))
		add(clientv3.OpDelete(key(jobs, b.First), clientv3.WithRange(key(jobs, b.First+queue.ID(b.Size())))))
	}
	if err != nil {
		return err
	}
	return s.write(ctx, ops...)
}

func (s *Store) write(ctx context.Context, ops ...clientv3.Op) error {
	if s.external {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
	}
	result, err := s.client.Txn(ctx).If(s.fence...).Then(ops...).Commit()
	if err == nil && !result.Succeeded {
		return ErrDeposed
	}
	return err
}

// IsExternal reports whether a write that failed may yet be made, after a later one.
func (s *Store) IsExternal() bool { return s.external }
