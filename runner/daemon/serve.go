package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/socket"
	"github.com/acc/acc/runner/state"
	"github.com/acc/acc/runner/store"
)

// What the daemon keeps in the queue's folder.
const (
	lockFile   = "lock"
	etcdDir    = "etcd"
	keepersDir = "keepers"
	usersDir   = "users"
)

// ErrBusy says that the queue has a daemon already.
var ErrBusy = errors.New("a daemon is running already")

// A Config says how to serve a queue.
type Config struct {
	Dir api.Dir
	// Name is the host's.
	Name string
	// Quota changes what is set in it of the host's, for good.
	Quota queue.Quota
	// Turn is as in [queue.Queue].
	Turn time.Duration
	// Private keeps a daemon that is root from opening its folder to other users.
	Private bool
	Log     *log.Logger
}

// Serve runs a queue until ctx is done or it is shut down. Running jobs go on.
func Serve(ctx context.Context, config Config) error {
	d := &daemon{
		Config:   config,
		finished: make(chan struct{}),
		keepers:  make(map[*slot]bool),
		changed:  make(chan struct{}),
		dirty:    make(chan struct{}, 1),
	}
	d.life, d.stop = context.WithCancel(ctx)
	defer d.stop()
	server := &http.Server{Handler: d.routes(), ConnContext: withCaller, ErrorLog: d.Log, ReadHeaderTimeout: time.Minute}
	err := d.serve(server)
	close(d.finished)

	lastAnswers, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = server.Shutdown(lastAnswers)
	return err
}

func (d *daemon) serve(server *http.Server) error {
	if err := d.makeFolders(); err != nil {
		return err
	}
	lock, err := d.lock()
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if err := errors.Join(d.checkSpace(0), d.openAccrun()); err != nil {
		return err
	}
	if d.store, err = state.Open(d.life, d.Dir.Join(etcdDir)); err != nil {
		return err
	}
	defer d.store.Close()
	if err := d.load(); err != nil {
		return err
	}
	listener, err := d.listen()
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	go func() { _ = server.Serve(listener) }() // until it is closed
	d.Log.Printf("serving %s", d.Dir)
	return d.work()
}

func (d *daemon) makeFolders() error {
	dir, mode := string(d.Dir), fs.FileMode(0o700)
	isForeign := func(entry fs.DirEntry) bool {
		own := []string{etcdDir, keepersDir, usersDir, lockFile, api.SocketFile, api.LogFile}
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
	return errors.Join(err, os.MkdirAll(d.Dir.Join(keepersDir), 0o700), os.MkdirAll(d.Dir.Join(usersDir), 0o711),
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

func (d *daemon) openAccrun() error {
	path, err := api.Companion("accrun")
	if err == nil {
		d.accrun, err = os.Open(path)
	}
	return err
}

func (d *daemon) load() error {
	stored, err := d.store.Load(d.life)
	if err != nil {
		return err
	}
	var system unix.Sysinfo_t
	if err := unix.Sysinfo(&system); err != nil {
		return err
	}
	cores := uint64(runtime.NumCPU())
	d.queue = queue.Load(stored, queue.Quota{Slots: cores, CPU: 1000 * cores, Mem: system.Totalram * uint64(system.Unit)})
	d.queue.Admin, d.queue.Turn = queue.UID(os.Geteuid()), d.Turn
	if err := d.queue.SetQuota(d.queue.Admin, nil, d.Quota); err != nil {
		return err
	}
	return d.recover(d.life)
}

func (d *daemon) listen() (net.Listener, error) {
	listener, err := socket.Listen(d.Dir.Socket())
	if err != nil || os.Geteuid() != 0 {
		return listener, err // only its owner may write to it
	}
	return listener, os.Chmod(d.Dir.Socket(), 0o666)
}

func (d *daemon) spoolLock(user queue.UID) *sync.RWMutex {
	lock, _ := d.spools.LoadOrStore(user, new(sync.RWMutex))
	return lock.(*sync.RWMutex)
}
