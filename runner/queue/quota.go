package queue

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/quantity"
)

// A Quota is a node of the resource tree: a running job draws a slot, and its
// own limits on memory and CPU, from its user's quota and from the host's.
// Zero means no limit but the parent's.
type Quota struct {
	Slots uint64 `json:"slots,omitempty"`
	Mem   uint64 `json:"mem,omitempty"`
	CPU   uint64 `json:"cpu_millicores,omitempty"`
	// Share weighs a user's claim on the slots against others'. Zero means 1.
	Share uint64 `json:"share,omitempty"`
}

func (q Quota) over(base Quota) Quota {
	return Quota{
		Slots: image.Override(q.Slots, base.Slots, math.MaxUint64),
		Mem:   image.Override(q.Mem, base.Mem, math.MaxUint64),
		CPU:   image.Override(q.CPU, base.CPU, math.MaxUint64),
		Share: image.Override(q.Share, base.Share, math.MaxUint64),
	}
}

func (q Quota) plus(job Limits) Quota {
	return Quota{Slots: q.Slots + 1, Mem: q.Mem + job.Mem, CPU: q.CPU + job.CPU}
}

func (q Quota) minus(job Limits) Quota {
	return Quota{Slots: q.Slots - 1, Mem: q.Mem - job.Mem, CPU: q.CPU - job.CPU}
}

// lacks names what the quota has too little of to add a job to those in used, or returns "".
func (q Quota) lacks(used Quota, job Limits) string {
	exceeds := func(limit, used, wanted uint64) bool { return limit != 0 && wanted > limit-min(used, limit) }
	switch {
	case exceeds(q.Mem, used.Mem, job.Mem):
		return "memory"
	case exceeds(q.CPU, used.CPU, job.CPU):
		return "CPU"
	case exceeds(q.Slots, used.Slots, 1):
		return "slots"
	}
	return ""
}

// checkRoom refuses limits that no host within the job's reach could ever grant.
func (q *Queue) checkRoom(j *Job, limits Limits) error {
	host := q.Host(cmp.Or(j.Want, j.origin()))
	if host.Removed {
		return fmt.Errorf("job %d needs %s, which has been removed", j.ID, host.Name)
	}
	for _, other := range q.hosts {
		if j.Want == 0 && host.limit().lacks(Quota{}, limits) != "" && other.limit().lacks(Quota{}, limits) == "" {
			if _, why := q.siteOn(j, other); why == "" {
				host = other
			}
		}
	}
	for _, node := range []struct {
		whose string
		Quota
	}{{"the host's", host.limit()}, {"your quota of", q.settings.Users[j.Batch.User.UID]}} {
		switch node.lacks(Quota{}, limits) {
		case "memory":
			return fmt.Errorf("--mem %v is above %s %v: ask for less", quantity.Size(limits.Mem), node.whose, quantity.Size(node.Mem))
		case "CPU":
			return fmt.Errorf("--cpu %v is above %s %v: ask for less", quantity.Share(limits.CPU), node.whose, quantity.Share(node.CPU))
		}
	}
	return nil
}

// userShortage says what keeps a job from being added to what its user has in use, or returns "".
func (q *Queue) userShortage(user UID, job Limits, used Quota) string {
	if what := q.settings.Users[user].lacks(used, job); what != "" {
		return "not enough " + what + " left in its user's quota"
	}
	return ""
}

// shortage is the same for a host.
func (h *Host) shortage(job Limits, used Quota) string {
	if what := h.limit().lacks(used, job); what != "" {
		return "not enough " + what + " free on the host"
	}
	return ""
}

// SetQuota changes what is set in quota: of the user, or of the host if that is
// nil. Jobs that are running go on.
func (q *Queue) SetQuota(caller UID, host *Host, user *User, quota Quota) error {
	switch {
	case caller != q.Admin && (user != nil || caller != host.UID):
		return fmt.Errorf("%w: only the daemon's own user may set quotas", ErrDenied)
	case user == nil && quota.Share != 0:
		return errors.New("the host has no share: name a user")
	case user == nil:
		host.Quota, q.unstored.hosts = quota.over(host.Quota), true
	default:
		if q.settings.Users == nil {
			q.settings.Users = make(map[UID]Quota)
		}
		q.settings.Users[user.UID] = quota.over(q.settings.Users[user.UID])
		q.account(user.UID).name, q.unstored.settings = user.Name, true
	}
	return nil
}

// A Node shows a quota and what is drawn from it.
type Node struct {
	// User is empty for the host.
	User  string `json:"user"`
	Quota Quota  `json:"quota"`
	Used  Quota  `json:"used"`
}

// Tree returns a host's node, and then those of the users whom the caller may see.
func (q *Queue) Tree(caller UID, host *Host) []Node {
	for user := range q.settings.Users {
		q.account(user)
	}
	nodes := []Node{{Quota: host.limit(), Used: host.used}}
	for _, user := range slices.Sorted(maps.Keys(q.accounts)) {
		if a := q.accounts[user]; caller == user || caller == q.Admin {
			nodes = append(nodes, Node{cmp.Or(a.name, fmt.Sprint(user)), q.settings.Users[user], a.used})
		}
	}
	return nodes
}
