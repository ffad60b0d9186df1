// Package node is one host's part of the cluster. It carries out the
// controller's orders through keepers, tells it what they do, takes in jobs from
// other hosts, and is the only one to touch the users' files here.
package node

import (
	"errors"
	"log"
	"os"
	"sync"
	"time"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/lease"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/trust"
)

// What a node keeps in the queue's folder.
const (
	KeepersDir = "keepers"
	UsersDir   = "users"
	// BootFile names the boot in which the controller last stored all that this host knew.
	BootFile = "boot"
)

// A Config says how to be a host.
type Config struct {
	Dir api.Dir
	Net *cluster.Net
	// Accrun is what keepers and guests run.
	Accrun *os.File
	// Profile says what the host is now.
	Profile func() queue.Profile
	// Quota changes what is set in it of the host's, for good.
	Quota queue.Quota
	// CheckSpace fails unless the folder's disk has room for this many more jobs.
	CheckSpace func(jobs int) error
	// Remember is told each new roster.
	Remember func([]queue.Host)
	Log      *log.Logger
}

// A Node is a host.
type Node struct {
	Config
	boot     string
	gauge    *gauge
	attached chan struct{} // closed once the controller has first taken it in
	wake     chan struct{} // there is news to post
	spools   sync.Map      // of each UID, a *sync.RWMutex that keeps a sweep from files that are arriving

	mu      sync.Mutex
	keepers map[*slot]bool
	busy    map[*slot]queue.Run
	stays   map[queue.Claim]*stay
	visits  map[trust.Fingerprint]*visit
	copies  map[queue.ID]func() // those under way, with what cancels each

	// Until the first Hello is stored, jobs may have started without a trace.
	rebooted bool
	doubted  []queue.UID

	outbox []cluster.News // nil between sessions
	ends   []ending
	lease  time.Duration
	// leaseEnd is when leased jobs must be killed; 0 for never.
	leaseEnd lease.Instant
}

// An ending is the end of a run, which the controller may not have stored yet.
type ending struct {
	cluster.News
	slot *slot
	// commit is the one that will hold it, once it has been posted.
	posted bool
	commit uint64
}

// New takes over the keepers of earlier daemons, and offers the host's procedures.
func New(config Config) (*Node, error) {
	n := &Node{
		Config: config, gauge: newGauge(), attached: make(chan struct{}), wake: make(chan struct{}, 1),
		keepers: make(map[*slot]bool), busy: make(map[*slot]queue.Run), stays: make(map[queue.Claim]*stay),
		visits: make(map[trust.Fingerprint]*visit), copies: make(map[queue.ID]func()),
	}
	cluster.Handle(n.Net, cluster.Admit, n.admit)
	cluster.Handle(n.Net, cluster.ReadLog, n.readLog)
	cluster.Handle(n.Net, cluster.Copy, n.copyJob)
	cluster.Handle(n.Net, cluster.Drop, n.drop)
	cluster.Handle(n.Net, cluster.Clone, n.clone)
	cluster.Handle(n.Net, cluster.Sweep, n.sweep)
	n.Net.HandleFiles(n.sendFile)

	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	last, _ := os.ReadFile(n.Dir.Join(BootFile)) // without it, nothing is certain
	// A power cut can take the very traces of a keeper with it.
	n.boot, n.rebooted = string(boot), string(last) != string(boot)
	return n, errors.Join(err, n.findKeepers())
}

// Attached is closed once the controller has first taken the host in.
func (n *Node) Attached() <-chan struct{} { return n.attached }
