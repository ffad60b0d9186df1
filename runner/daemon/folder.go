package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/node"
	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/spool"
	"github.com/acc/acc/runner/state"
	"github.com/acc/acc/runner/store"
)

func (d *daemon) makeFolders() error {
	dir, mode := string(d.Dir), fs.FileMode(0o700)
	isForeign := func(entry fs.DirEntry) bool {
		own := []string{etcdDir, node.KeepersDir, node.UsersDir, node.BootFile, lockFile, memberFile, api.SocketFile, api.LogFile}
		info, err := entry.Info()
		return err != nil || !isOwn(info) || !slices.Contains(own, entry.Name())
	}
	if os.Geteuid() == 0 && !d.Private {
		mode = 0o755
	}
	unix.Umask(0o022)
	if err := os.MkdirAll(dir, mode); err != nil {
		return err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	switch {
	case err != nil:
		return err
	case !isOwn(info):
		return fmt.Errorf("%s belongs to another user: set ACCRUN_DIR to a folder of your own", dir)
	case !d.Private && !slices.ContainsFunc(entries, isForeign): // never open up a folder that has other uses
		err = os.Chmod(dir, mode)
	case info.Mode()&0o002 != 0:
		return fmt.Errorf("anyone may write to %s: chmod o-w it, or set ACCRUN_DIR to a new folder", dir)
	}
	return errors.Join(err, os.MkdirAll(d.Dir.Join(node.KeepersDir), 0o700), os.MkdirAll(d.Dir.Join(node.UsersDir), 0o711),
		store.SyncDir(filepath.Dir(dir)))
}

func isOwn(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }

// lock makes this the only daemon. It gives one that is dying a moment to finish.
func (d *daemon) lock() (*os.File, error) {
	file, err := os.OpenFile(d.Dir.Join(lockFile), os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o600)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(5 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return file, nil
		}
		if errors.Is(err, unix.EWOULDBLOCK) {
			if !d.Dir.IsServed() && time.Now().Before(deadline) {
				continue
			}
			err = fmt.Errorf("%w: accrun shutdown stops it", ErrBusy)
		}
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", d.Dir, err)
	}
}

// checkSpace fails unless the disk has room to store this many records.
func (d *daemon) checkSpace(records int) error {
	const perRecord = 2 << 10 // in etcd's log and in its database
	if free, _ := spool.Space(string(d.Dir)); free < state.Reserve+uint64(records)*perRecord {
		return fmt.Errorf("the disk of %s is full, with %v left: free some space, as accrun clean does", d.Dir, quantity.Size(free))
	}
	return nil
}
