package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"

	"go.etcd.io/etcd/server/v3/embed"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.etcd.io/etcd/server/v3/storage/wal"

	"github.com/acc/acc/runner/store"
)

// Reserve is the free space without which nothing may be committed, because
// etcd crashes when a write fails.
const Reserve = 16 << 20

// Open starts an etcd in this process that listens nowhere. No other process may be using dir.
func Open(ctx context.Context, dir string) (*Store, error) {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		if err := create(ctx, dir); err != nil {
			return nil, err
		}
	}
	return start(ctx, dir)
}

// create works under another name, since etcd cannot recover from a kill during its first start.
func create(ctx context.Context, dir string) error {
	draft := dir + ".new"
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	s, err := start(ctx, draft)
	if err != nil {
		return err
	}
	s.Close()
	if err := os.Rename(draft, dir); err != nil {
		return err
	}
	return store.SyncDir(filepath.Dir(dir))
}

func start(ctx context.Context, dir string) (*Store, error) {
	wal.SegmentSizeBytes = Reserve / 4 // two are allocated ahead
	config := embed.NewConfig()
	config.Name, config.Dir, config.LogLevel = "accrun", dir, "panic"
	config.InitialCluster = config.InitialClusterFromName(config.Name)
	config.ListenPeerUrls, config.ListenClientUrls = nil, nil
	config.TickMs, config.ElectionMs = 20, 100 // alone, it has no one to wait for
	config.SnapshotCount, config.SnapshotCatchUpEntries = 1000, 10
	config.AutoCompactionMode, config.AutoCompactionRetention = embed.CompactorModeRevision, "1"
	config.MaxTxnOps, config.MaxRequestBytes, config.QuotaBackendBytes = math.MaxInt32, 1<<30, -1

	etcd, err := embed.StartEtcd(config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	s := &Store{client: v3client.New(etcd.Server), close: etcd.Close}
	select {
	case <-etcd.Server.ReadyNotify():
		err = s.checkVersion(ctx)
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	return s, nil
}
