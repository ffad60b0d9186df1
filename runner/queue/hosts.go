package queue

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/acc/acc/runner/trust"
)

// A HostID numbers a host, from 1. None is ever used twice.
type HostID uint32

// MaxHosts is the most hosts in a cluster.
const MaxHosts = 4096

// ErrRemoved answers a host that no longer belongs to the cluster.
var ErrRemoved = errors.New("this host has been removed from its cluster")

// A Profile is what a host says of itself each time that it attaches.
type Profile struct {
	Name string `json:"name"`
	// Addresses are where its peers may reach it, if it listens for them.
	Addresses []string `json:"addresses,omitempty"`
	// UID is its daemon's. One that is not root runs only that user's jobs.
	UID UID `json:"uid"`
	// Candidate says that it can be the controller.
	Candidate bool   `json:"candidate,omitempty"`
	Platform  string `json:"platform"`
	// Features are its CPU's, in order.
	Features []string `json:"features,omitempty"`
	// Shared lists the folders that it has in common with each host that lists them too.
	Shared []string `json:"shared,omitempty"`
	// Machine stands wherever its quota is not set.
	Machine Quota `json:"machine"`
}

// A Host is a member of the cluster, as it is stored.
type Host struct {
	ID  HostID            `json:"id"`
	Key trust.Fingerprint `json:"key"`
	Profile
	Quota    Quota `json:"quota"`
	Draining bool  `json:"draining,omitempty"`
	Removed  bool  `json:"removed,omitempty"`

	presence Presence
	used     Quota
	closing  bool // its daemon is shutting down
}

// A Presence says whether the controller hears from a host.
type Presence string

// The presences.
const (
	Up Presence = "up"
	// Silent hosts may still run jobs.
	Silent Presence = "silent"
	// Down hosts have let their lease end.
	Down Presence = "down"

	// An awaited host has not been heard since the queue was loaded, and may know of moves that were never stored.
	awaited Presence = ""
)

// A Place is a host as a keeper knows it.
type Place struct {
	ID   HostID `json:"id"`
	Name string `json:"name"`
}

func (h *Host) place() Place { return Place{h.ID, h.Name} }
func (h *Host) limit() Quota { return h.Quota.over(h.Machine) }

// Presence returns whether the host is heard from.
func (h *Host) Presence() Presence { return cmp.Or(h.presence, Silent) }

// Fullness is the part of its slots that are in use.
func (h *Host) Fullness() float64 { return float64(h.used.Slots) / float64(h.limit().Slots) }

// Serves reports whether the host's daemon can act as the user.
func (p Profile) Serves(user UID) bool { return p.UID == 0 || p.UID == user }

// SharedWith lists the folders that are the same on both hosts.
func (p Profile) SharedWith(other Profile) []string {
	return slices.DeleteFunc(slices.Clone(p.Shared), func(dir string) bool { return !slices.Contains(other.Shared, dir) })
}

// Within reports whether an absolute path lies in one of the folders.
func Within(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(dir string) bool {
		inside, err := filepath.Rel(dir, path)
		return err == nil && filepath.IsLocal(inside)
	})
}

// unfitFor says why a process that began on home cannot go on here, or returns "".
func (h *Host) unfitFor(home *Host) string {
	if h.Platform != home.Platform {
		return fmt.Sprintf("%s is %s, and the job is built for %s", h.Name, h.Platform, home.Platform)
	}
	lacks := slices.DeleteFunc(slices.Clone(home.Features), func(f string) bool { _, has := slices.BinarySearch(h.Features, f); return has })
	if len(lacks) > 0 {
		return fmt.Sprintf("the CPU of %s lacks %s, which the job may be using", h.Name, strings.Join(lacks, ", "))
	}
	return ""
}

func (h *Host) absence() string { return fmt.Sprintf("its home, %s, is %s", h.Name, h.Presence()) }

// unfitAsHome is unfitFor, for a host that is to be the job's home. That may have another kind of CPU.
func (h *Host) unfitAsHome(j *Job, home *Host) string {
	if h.Platform != home.Platform && j.Program().For(h.Platform).Platform == h.Platform {
		return ""
	} else if h.Platform != home.Platform && j.Movable() {
		return h.unfitFor(home) + ": submit it with both builds"
	}
	return h.unfitFor(home)
}

// closedTo says why the host takes no job of this user's, or returns "".
func (h *Host) closedTo(user User) string {
	switch {
	case h.Removed:
		return h.Name + " has been removed"
	case h.presence != Up:
		return fmt.Sprint(h.Name, " is ", h.Presence())
	case h.closing:
		return "the daemon is shutting down"
	case h.Draining:
		return h.Name + " is drained"
	case !h.Serves(user.UID):
		return fmt.Sprintf("the daemon of %s is not root, so it cannot run jobs as %s", h.Name, user.Name)
	}
	return ""
}

// Host returns a host that is or was a member, or nil. Only the queue may change it.
func (q *Queue) Host(id HostID) *Host {
	if id == 0 || int(id) > len(q.hosts) {
		return nil
	}
	return q.hosts[id-1]
}

// Hosts returns all that are or were members.
func (q *Queue) Hosts() []*Host { return q.hosts }

// Members returns the hosts that have not been removed.
func (q *Queue) Members() []*Host {
	return slices.DeleteFunc(slices.Clone(q.hosts), func(h *Host) bool { return h.Removed })
}

// HostNamed finds a member.
func (q *Queue) HostNamed(name string) (*Host, error) {
	var names []string
	for _, h := range q.Members() {
		if h.Name == name {
			return h, nil
		}
		names = append(names, h.Name)
	}
	return nil, fmt.Errorf("there is no host %q: this queue has only %.500s", name, strings.Join(names, ", "))
}

// HostWithKey finds a member, or returns nil.
func (q *Queue) HostWithKey(key trust.Fingerprint) *Host {
	if i := slices.IndexFunc(q.hosts, func(h *Host) bool { return h.Key == key && !h.Removed }); i >= 0 {
		return q.hosts[i]
	}
	return nil
}

// Admit makes a host a member, unless it is one, and takes what it says of itself.
func (q *Queue) Admit(key trust.Fingerprint, profile Profile) (*Host, error) {
	h := q.HostWithKey(key)
	if h == nil && slices.ContainsFunc(q.hosts, func(h *Host) bool { return h.Key == key }) {
		return nil, ErrRemoved
	}
	if namesake, _ := q.HostNamed(profile.Name); namesake != nil && namesake != h {
		return nil, fmt.Errorf("the cluster has a host named %s already: choose another --name, or accrun hosts remove %[1]s", profile.Name)
	}
	for _, other := range q.Members() {
		if other != h && other.Candidate && other.UID != profile.UID && (other.UID != 0 || profile.Candidate) {
			return nil, fmt.Errorf("the cluster's daemons run as user %d: run accrun serve as that user", other.UID)
		}
	}
	if h == nil && len(q.Members()) == MaxHosts {
		return nil, fmt.Errorf("a cluster has at most %d hosts", MaxHosts)
	} else if h == nil {
		h = &Host{ID: HostID(len(q.hosts) + 1), Key: key, presence: Silent}
		q.hosts = append(q.hosts, h)
	}
	h.Profile, q.unstored.hosts = profile, true
	return h, nil
}

// SetPresence records what is known of a host. Before it is Up, apply its
// keepers' events and call Recover. Once it is Down, its leased jobs are dead.
func (q *Queue) SetPresence(id HostID, presence Presence) {
	h := q.Host(id)
	h.presence, h.closing = presence, false
}

// Drain keeps jobs from coming to a host, or lets them again.
func (q *Queue) Drain(caller UID, h *Host, draining bool) error {
	if caller != q.Admin {
		return fmt.Errorf("%w: only the daemon's own user may drain a host", ErrDenied)
	}
	h.Draining, q.unstored.hosts = draining, true
	return nil
}

// Remove takes a host out of the cluster, and fails the jobs that needed it.
func (q *Queue) Remove(caller UID, h *Host, now time.Time) error {
	if caller != q.Admin {
		return fmt.Errorf("%w: only the daemon's own user may remove a host", ErrDenied)
	}
	jobs := q.Visible(q.Admin)
	for _, j := range jobs {
		if h.presence != Down && j.Needs(h.ID) {
			return fmt.Errorf("job %d still needs %s: accrun drain %[2]s lists such jobs", j.ID, h.Name)
		}
	}
	h.Removed, h.presence, q.unstored.hosts = true, Down, true
	for _, j := range jobs {
		if j.Want == h.ID || j.Backup == h.ID || j.Former == h.ID {
			q.update(j, func() { j.forget(h.ID) })
		}
		if j.origin() == h.ID || j.doubtful && j.Home == h.ID {
			q.orphan(j, h, now)
		} else if j.State == Running && j.Host == h.ID && j.Intent == "" {
			q.stop(j, toYield)
		}
	}
	return nil
}

func (r *Record) forget(host HostID) {
	if r.Want == host {
		r.Want = 0
	}
	if r.Former == host {
		r.Former = 0
	}
	if r.Backup == host {
		r.Backup, r.Portable = 0, false
	}
}

// orphan fails a job whose home is gone. Its owner decides whether it can do without that host's files.
func (q *Queue) orphan(j *Job, home *Host, now time.Time) {
	reason := fmt.Sprintf("its home, %s, was removed", home.Name)
	backup := q.Host(j.Backup)
	if backup != nil {
		reason += fmt.Sprintf("; accrun resume goes on from the copy of its checkpoint on %s, with that host's files", backup.Name)
	}
	if !j.State.Ended() {
		q.finish(j, Failed, &Result{ExitCode: ExitLost, Reason: reason, At: now})
	}
	if backup != nil {
		q.update(j, func() { j.adoptBackup() })
	}
}

// A HostView shows a host to users.
type HostView struct {
	Name     string   `json:"name"`
	Address  string   `json:"address"` // with commas, if it has several
	State    Presence `json:"state"`
	Draining bool     `json:"draining"`
	// Controller marks the host that makes the decisions.
	Controller bool   `json:"controller"`
	Platform   string `json:"platform"`
	Slots      uint64 `json:"slots"`
	// Running counts the slots in use, and Homed the running jobs whose home it is.
	Running uint64   `json:"running"`
	Homed   int      `json:"homed"`
	Shared  []string `json:"shared,omitempty"`
}

// HostViews shows the members.
func (q *Queue) HostViews(controller HostID) (views []HostView) {
	homed := make(map[HostID]int)
	for _, j := range q.running {
		homed[j.Home]++
	}
	for _, h := range q.Members() {
		views = append(views, HostView{
			Name: h.Name, Address: strings.Join(h.Addresses, ","), State: h.Presence(), Draining: h.Draining, Controller: h.ID == controller,
			Platform: h.Platform, Slots: h.limit().Slots, Running: h.used.Slots, Homed: homed[h.ID], Shared: h.Shared,
		})
	}
	return views
}
