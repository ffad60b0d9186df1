// Package state keeps a queue in etcd, as JSON:
//
//	/acc/version       the layout's Version
//	/acc/boot          the boot in which a daemon last settled the queue
//	/acc/settings      queue.Settings
//	/acc/batch/ID      a queue.Batch, by its first job
//	/acc/job/ID        a queue.Record
package state

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/acc/acc/runner/queue"
)

// Version changes with the layout, or with what keepers and daemons say to each other.
const Version = 1

const (
	versionKey  = "/acc/version"
	bootKey     = "/acc/boot"
	settingsKey = "/acc/settings"
	batches     = "/acc/batch/"
	jobs        = "/acc/job/"
)

// A Store is a queue's place in etcd.
type Store struct {
	kv    clientv3.KV
	close func()
}

// Close stops etcd.
func (s *Store) Close() { s.close() }

func key(prefix string, id queue.ID) string { return fmt.Sprintf("%s%020d", prefix, id) }

// checkVersion marks a new store, and refuses one that it would misread.
func (s *Store) checkVersion(ctx context.Context) error {
	switch stored, err := s.get(ctx, versionKey); {
	case err != nil:
		return err
	case stored == "":
		_, err = s.kv.Put(ctx, versionKey, strconv.Itoa(Version))
		return err
	case stored != strconv.Itoa(Version):
		return fmt.Errorf("the queue is stored in version %s, and this accrun reads version %d: use the accrun that wrote it", stored, Version)
	}
	return nil
}

func (s *Store) get(ctx context.Context, key string) (string, error) {
	found, err := s.kv.Get(ctx, key)
	if err != nil || len(found.Kvs) == 0 {
		return "", err
	}
	return string(found.Kvs[0].Value), nil
}

// Boot returns what SetBoot was last given.
func (s *Store) Boot(ctx context.Context) (string, error) { return s.get(ctx, bootKey) }

// SetBoot records the system's boot.
func (s *Store) SetBoot(ctx context.Context, boot string) error {
	_, err := s.kv.Put(ctx, bootKey, boot)
	return err
}

// Load returns everything, as changes to an empty queue.
func (s *Store) Load(ctx context.Context) (all queue.Changes, err error) {
	settings, err := list[*queue.Settings](ctx, s.kv, settingsKey)
	if err != nil {
		return all, err
	}
	if len(settings) > 0 {
		all.Settings = settings[0]
	}
	if all.Added, err = list[*queue.Batch](ctx, s.kv, batches); err != nil {
		return all, err
	}
	all.Records, err = list[queue.Record](ctx, s.kv, jobs)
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

// Commit returns once the changes are on disk. If it fails, all of them may be, or none.
func (s *Store) Commit(ctx context.Context, changes queue.Changes) (err error) {
	var ops []clientv3.Op
	put := func(key string, value any) {
		data, marshalErr := json.Marshal(value)
		ops, err = append(ops, clientv3.OpPut(key, string(data))), cmp.Or(err, marshalErr)
	}
	if changes.Settings != nil {
		put(settingsKey, changes.Settings)
	}
	for _, b := range changes.Added {
		put(key(batches, b.First), b)
	}
	for _, record := range changes.Records {
		put(key(jobs, record.ID), record)
	}
	for _, b := range changes.Removed {
		ops = append(ops, clientv3.OpDelete(key(batches, b.First)),
			clientv3.OpDelete(key(jobs, b.First), clientv3.WithRange(key(jobs, b.First+queue.ID(b.Size())))))
	}
	if err == nil {
		_, err = s.kv.Txn(ctx).Then(ops...).Commit()
	}
	return err
}
