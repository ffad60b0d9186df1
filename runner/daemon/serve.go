// Package daemon is the process that accrun serve becomes. It puts together a
// host: its folder, its node, the controller if it has that role, and the socket
// on which its users call.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"log"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/controller"
	"github.com/acc/acc/runner/node"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/socket"
)

// What the daemon keeps in the queue's folder, besides the node's.
const (
	lockFile   = "lock"
	memberFile = "host.json"
	etcdDir    = "etcd"
)

// ErrBusy says that the queue has a daemon already.
var ErrBusy = errors.New("a daemon is running already")

// A Config says how to serve a queue.
type Config struct {
	Dir api.Dir
	// Settings that are zero stay as they last were.
	cluster.Settings
	// Join is a token.
	Join string
	// Quota changes what is set in it of the host's, for good.
	Quota queue.Quota
	// Turn is as in [queue.Queue].
	Turn time.Duration
	// Private keeps a daemon that is root from opening its folder to other users.
	Private bool
	Log     *log.Logger
}

type daemon struct {
	Config
	token   *cluster.Token
	machine queue.Profile
	net     *cluster.Net
	office  *controller.Office
	node    *node.Node

	// The node works for the daemon's life. The services outlast it, so that it can take its leave.
	life      context.Context
	stop      context.CancelCauseFunc
	afterlife context.Context
	services  sync.WaitGroup
	finished  chan struct{} // closed once another daemon could start

	mu        sync.Mutex
	member    cluster.Membership
	addresses []string // nil until it listens for peers
}

// Serve runs a host until ctx is done or it is shut down. Running jobs go on.
func Serve(ctx context.Context, config Config) error {
	d := &daemon{Config: config, finished: make(chan struct{})}
	d.life, d.stop = context.WithCancelCause(ctx)
	defer d.stop(nil)
	calls, interrupt := context.WithCancelCause(context.Background())
	server := &http.Server{
		BaseContext: func(net.Listener) context.Context { return calls }, ConnContext: withCaller, ErrorLog: d.Log, ReadHeaderTimeout: time.Minute,
	}
	err := d.serve(server)
	close(d.finished)
	interrupt(api.ErrInterrupted)

	lastAnswers, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = server.Shutdown(lastAnswers)
	if cause := context.Cause(d.life); ctx.Err() == nil && !errors.Is(cause, context.Canceled) {
		return cmp.Or(cause, err)
	}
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
	if err := d.assemble(); err != nil {
		return err
	}
	store, err := d.openStore()
	if err != nil {
		return err
	} else if store != nil {
		defer store.Close()
	}
	var endServices func()
	d.afterlife, endServices = context.WithCancel(context.Background())
	defer d.services.Wait()
	defer endServices()
	defer d.stop(nil)

	if d.member.Listen != "" {
		_, err = d.listenForPeers()
	}
	if err != nil {
		return err
	}
	if err := d.takeRole(store); err != nil {
		return err
	}
	return d.work(server)
}

func (d *daemon) assemble() error {
	path, err := api.Companion("accrun")
	if err != nil {
		return err
	}
	accrun, err := os.Open(path)
	if err = cmp.Or(err, d.checkSpace(0), d.readMembership()); err != nil {
		return err
	}
	if err := d.updateMembership(func(*cluster.Membership) {}); err != nil { // before anything names the host by its key
		return err
	}
	d.net = cluster.New(d.member.Secret, d.member.Roster)
	d.office = controller.NewOffice(d.net)
	d.node, err = node.New(node.Config{
		Dir: d.Dir, Net: d.net, Accrun: accrun, Profile: d.profile, Quota: d.Quota, CheckSpace: d.checkSpace, Remember: d.rememberRoster, Log: d.Log,
	})
	return err
}

// work lets users in once the controller knows of this host's jobs, or has been waited for long enough.
func (d *daemon) work(server *http.Server) error {
	const patience = 3 * time.Second
	worked := make(chan error, 1)
	go func() { worked <- d.node.Run(d.life) }()
	select {
	case <-d.node.Attached():
	case <-time.After(patience):
		d.Log.Print("waiting for the controller")
	case err := <-worked:
		return err
	}
	listener, err := d.listen()
	if err != nil {
		d.stop(err)
		return <-worked
	}
	defer func() { _ = listener.Close() }()
	server.Handler = d.routes()
	go func() { _ = server.Serve(listener) }() // until it is closed
	d.Log.Printf("serving %s", d.Dir)
	debug.FreeOSMemory() // what it took to start etcd, which an idle daemon would keep for minutes
	return <-worked
}

func (d *daemon) lease() time.Duration {
	d.mu.Lock()
	defer d.mu.Unlock()
	return cmp.Or(d.member.Lease, defaultLease)
}

func (d *daemon) listen() (net.Listener, error) {
	listener, err := socket.Listen(d.Dir.Socket())
	if err != nil || os.Geteuid() != 0 {
		return listener, err // only its owner may write to it
	}
	return listener, os.Chmod(d.Dir.Socket(), 0o666)
}
