// Package keeper is the process that stands between the daemon and a job, and
// the daemon's [Link] to it.
//
// A keeper runs as the job's owner and outlives the daemon. It runs one job at a
// time and adopts its orphans, so whatever descends from it belongs to that
// job. It is used again for the next, since starting one costs more than a
// short job does.
//
// It takes orders and sends events, as lines of JSON, on a socket that only the
// daemon can reach. Each connection starts with its history: the beginning and
// the end of every run, and where the last move left a job. A keeper that has neither a daemon nor a job writes the
// history to its will, and exits.
package keeper

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/runner/lease"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/remote"
	"github.com/acc/acc/runner/spool"
)

// Command is the accrun command that calls Keep.
const Command = "keep"

// The descriptors that a keeper is started with.
const (
	listenerFD = 3 + iota
	willFD
	executableFD
)

// An Order is the controller's, with what the keeper's own host adds to it.
type Order struct {
	queue.Order
	// Stay is that of a Move, unless it is a move home.
	Stay *remote.Stay `json:"stay,omitempty"`
	// Until, of a Lease, a Renew or a leased Start, is when the job must be killed.
	Until lease.Instant `json:"until_ns,omitempty"`
}

// A message carries an order. The environment is most of a Start, and is left
// out if it is that of the last.
type message struct {
	Order
	SameEnv bool `json:"same_env,omitempty"`
}

type keeper struct {
	spool spool.Spool
	will  *os.File
	null  *os.File
	left  chan struct{} // closed once the will is written

	mu      sync.Mutex
	daemon  *json.Encoder // nil while there is none
	history []queue.Event
	current *run
	leaving bool // it was sent a signal
	gone    bool
}

// Keep makes this process a keeper, until it is no longer needed.
func Keep(folder spool.Spool) error {
	runtime.GOMAXPROCS(1) // handing a short job from thread to thread costs more than starting it
	_ = unix.Close(executableFD)
	unix.CloseOnExec(listenerFD)
	unix.CloseOnExec(willFD)
	_ = os.WriteFile("/proc/self/comm", []byte("accrun"), 0) // in place of a descriptor's number
	listener, err := net.FileListener(os.NewFile(listenerFD, "listener"))
	if err != nil {
		return fmt.Errorf("only the daemon may start a keeper: %w", err)
	}
	k := &keeper{spool: folder, will: os.NewFile(willFD, "will"), left: make(chan struct{})}
	k.null, err = os.Open(os.DevNull)
	if err = errors.Join(err, adoptOrphans()); err != nil {
		return err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGTERM, unix.SIGINT, unix.SIGHUP)
	go k.serve(listener)
	for {
		select {
		case <-signals:
			k.leave()
		case <-k.left:
			return nil
		}
	}
}

// serve reads each connection to its end before it takes the next, so that a
// history tells of every order that an earlier daemon managed to send.
func (k *keeper) serve(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			time.Sleep(time.Second) // out of descriptors, say
			continue
		}
		k.setDaemon(json.NewEncoder(conn))
		k.obeyAll(json.NewDecoder(conn))
		_ = conn.Close()
		k.setDaemon(nil)
	}
}

func (k *keeper) setDaemon(daemon *json.Encoder) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.daemon = daemon
	k.send(k.history)
	k.leaveIfUnneeded()
}

// send fails only if the daemon has gone, which serve will notice.
func (k *keeper) send(news any) {
	if k.daemon != nil {
		_ = k.daemon.Encode(news)
	}
}

func (k *keeper) obeyAll(messages *json.Decoder) {
	var env queue.Environment
	for {
		var m message
		if messages.Decode(&m) != nil {
			return
		}
		if m.SameEnv {
			m.Task.Env = env
		} else if m.Task != nil {
			env = m.Task.Env
		}
		k.obey(m.Order)
	}
}

func (k *keeper) obey(order Order) {
	k.mu.Lock()
	r := k.current
	if order.Verb == queue.Start && r == nil && !k.gone {
		k.current = newRun(k, order)
		k.history = append(k.history, queue.Event{Kind: queue.Began, Run: order.Run, At: time.Now()})
		go k.current.toEnd()
	}
	k.mu.Unlock()
	if r != nil && r.id == order.Run {
		r.obey(order)
	}
}

// tell passes on an event of the current run.
func (k *keeper) tell(event queue.Event) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.send(event)
	switch last := len(k.history) - 1; {
	case event.Kind == queue.Moved && k.history[last].Kind == queue.Moved:
		k.history[last] = event
	case event.Kind == queue.Moved:
		k.history = append(k.history, event)
	case event.Kind == queue.Ended:
		k.history, k.current = append(k.history, event), nil
		k.leaveIfUnneeded()
	}
}

// leave answers the signal that every process gets when the system goes down.
func (k *keeper) leave() {
	k.mu.Lock()
	r := k.current
	k.leaving = true
	k.leaveIfUnneeded()
	k.mu.Unlock()
	if r != nil {
		r.interrupt()
	}
}

func (k *keeper) leaveIfUnneeded() {
	if k.gone || k.current != nil || k.daemon != nil && !k.leaving {
		return
	}
	if k.writeWill() != nil { // until there is room, only this process knows how its jobs ended
		time.AfterFunc(time.Second, func() {
			k.mu.Lock()
			defer k.mu.Unlock()
			k.leaveIfUnneeded()
		})
		return
	}
	k.gone = true
	close(k.left)
}

func (k *keeper) writeWill() error {
	var stat unix.Stat_t
	if unix.Fstat(willFD, &stat) == nil && stat.Nlink == 0 { // the daemon has stored it all
		return nil
	}
	data, err := json.Marshal(k.history)
	if err == nil {
		_, err = k.will.WriteAt(data, 0)
	}
	return errors.Join(err, k.will.Sync())
}
