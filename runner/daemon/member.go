package daemon

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/node"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/state"
)

const (
	defaultLease  = 15 * time.Second
	shortestLease = time.Second
)

// platform is a variable so that a test can link a daemon for a host that emulates another CPU.
var platform = runtime.GOOS + "/" + runtime.GOARCH

var hostName = regexp.MustCompile(`^[\pL\pN_][\pL\pN_.-]{0,252}$`)

// readMembership merges the flags into what the host remembers.
func (d *daemon) readMembership() (err error) {
	if d.member, err = cluster.ReadMembership(d.Dir.Join(memberFile)); err != nil {
		return err
	}
	m, given := &d.member, d.Settings
	if given.Name != "" && !hostName.MatchString(given.Name) {
		return fmt.Errorf("--name %.60q: use letters, digits, '.', '-' and '_'", given.Name)
	} else if given.Lease != 0 && given.Lease < shortestLease {
		return fmt.Errorf("--lease is at least %v", shortestLease)
	} else if m.Balance = cmp.Or(given.Balance, m.Balance); m.Balance != "" && m.Balance != "on" && m.Balance != "off" {
		return fmt.Errorf("--balance is on or off, not %.40q", m.Balance)
	}
	m.Name, m.Listen, m.Lease = cmp.Or(given.Name, m.Name), cmp.Or(given.Listen, m.Listen), cmp.Or(given.Lease, m.Lease)
	if given.Shared != nil {
		if m.Shared, err = resolveShared(given.Shared); err != nil {
			return err
		}
	}
	if d.Join != "" {
		token, err := cluster.ParseToken(d.Join)
		if d.token = &token; err != nil {
			return err
		}
	}
	if (d.token != nil || given.Etcd.URLs != nil) && !m.Joined {
		if err := d.giveUpOwnQueue(); err != nil {
			return err
		}
	}
	if given.Etcd.URLs != nil {
		m.Etcd = given.Etcd
	}
	if m.Listen == "" && d.token != nil && d.token.IsLocal() {
		m.Listen = "127.0.0.1:0"
	} else if m.Listen == "" && (d.token != nil || m.Etcd.URLs != nil) {
		m.Listen = ":0"
	}
	d.machine, err = describeMachine()
	return err
}

// resolveShared follows links, since the paths that jobs open are compared with these.
func resolveShared(folders []string) (resolved []string, err error) {
	for _, folder := range folders {
		if folder == "none" {
			continue
		}
		path, err := filepath.Abs(folder)
		if err == nil {
			path, err = filepath.EvalSymlinks(path + "/.")
		}
		if err != nil {
			return nil, fmt.Errorf("--shared: %w", err)
		}
		resolved = append(resolved, path)
	}
	return resolved, nil
}

// giveUpOwnQueue lets a folder join a cluster only if nothing would be lost.
func (d *daemon) giveUpOwnQueue() error {
	users, err := os.ReadDir(d.Dir.Join(node.UsersDir))
	if len(users) > 0 || len(d.member.Roster) > 1 {
		return fmt.Errorf("%s has a queue of its own: to join a cluster, set ACCRUN_DIR to a new folder", d.Dir)
	}
	d.member.Roster = nil
	return cmp.Or(err, os.RemoveAll(d.Dir.Join(etcdDir)))
}

func describeMachine() (queue.Profile, error) {
	memory, memoryErr := totalMemory()
	name, err := os.Hostname()
	if err = errors.Join(err, memoryErr); err != nil {
		return queue.Profile{}, err
	}
	cores := uint64(runtime.NumCPU())
	return queue.Profile{
		Name: name, UID: cluster.Daemon().UID, Platform: platform, Features: cpuFeatures(),
		Machine: queue.Quota{Slots: cores, CPU: 1000 * cores, Mem: memory},
	}, nil
}

// cpuFeatures lists what libraries look for, and remember having found.
func cpuFeatures() []string {
	features := make(map[string]bool)
	for _, flags := range []reflect.Value{reflect.ValueOf(cpu.X86), reflect.ValueOf(cpu.ARM64)} {
		for field, value := range flags.Fields() {
			if name, found := strings.CutPrefix(field.Name, "Has"); found && value.Bool() {
				features[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(features))
}

func (d *daemon) profile() queue.Profile {
	d.mu.Lock()
	defer d.mu.Unlock()
	p := d.machine
	p.Name, p.Addresses, p.Shared, p.Candidate = cmp.Or(d.member.Name, p.Name), d.addresses, d.member.Shared, d.isCandidate()
	return p
}

// isCandidate reports whether the host has, or can reach, the cluster's etcd.
func (d *daemon) isCandidate() bool {
	return d.member.Etcd.URLs != nil || !d.member.Joined && d.token == nil
}

// updateMembership stores a change.
func (d *daemon) updateMembership(change func(*cluster.Membership)) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	change(&d.member)
	return d.storeMembership()
}

// storeMembership needs d.mu. A join that fails must not leave the host open to others, or bound to an etcd.
func (d *daemon) storeMembership() error {
	m := d.member
	if !m.Joined && (d.token != nil || m.Etcd.URLs != nil) {
		m.Listen, m.Etcd = "", state.External{}
	}
	return m.Write(d.Dir.Join(memberFile))
}

func (d *daemon) rememberRoster(roster []queue.Host) {
	d.net.SetRoster(roster)
	if err := d.updateMembership(func(m *cluster.Membership) { m.Roster = roster }); err != nil {
		d.Log.Printf("cannot store the list of hosts: %v", err)
	}
}

// listenForPeers opens the host to the others, for good, and returns its addresses.
func (d *daemon) listenForPeers() ([]string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.addresses != nil {
		return d.addresses, nil
	}
	m := &d.member
	listener, err := cluster.Listen(cmp.Or(m.Listen, ":0"), cmp.Or(m.Port, cluster.DefaultPort))
	if err != nil {
		return nil, err
	}
	m.Listen, m.Port = cmp.Or(m.Listen, ":0"), listener.Addr().(*net.TCPAddr).Port
	addresses, err := cluster.Addresses(listener)
	if err = cmp.Or(err, d.storeMembership()); err != nil {
		_ = listener.Close()
		return nil, err
	}
	d.addresses = addresses
	d.Log.Printf("listening for hosts on %s", listener.Addr())
	d.services.Go(func() { d.net.Serve(d.afterlife, listener, d.node.TakeLine) })
	return addresses, nil
}
