package balancer

import "math"

// A ring is a dynamic set of hosts, after Fujita and Yamashita. Each host points
// at one other. The members form a cycle, and the rest hang from it in branches:
//
//	a → b → c → a    the ring
//	e → d → b        a branch
//
// From any host, the pointers lead to a member. A walk points every host that it
// passed at the place where it ended, and pushes the members that it rejected out
// onto branches, so a long walk pays for short ones later. When the set is empty,
// one host stays on the cycle as its anchor.
//
// The hosts are in one process, so a message is counted where a host would send it.
type ring struct {
	traffic *Traffic
	// entry is any host on the cycle.
	entry *node
	path  []*node
}

// Bound is the most messages that Fujita and Yamashita's set needs for an operation, amortised.
func Bound(hosts int) float64 { return 8 + 12*math.Log2(float64(max(1, hosts-1))) }

// A place is a host's part of the ring.
type place struct {
	// prev is nil on a branch.
	next, prev *node
	member     bool
	gone       bool
}

// A verdict is a member's answer to a search.
type verdict int

const (
	notLight   verdict = iota // it is pushed out
	unsuitable                // it is light, but of no use to this searcher
	suitable
)

// patience is how many unsuitable members a search passes. The next goes on from there.
const patience = 4

// add hangs a new host from the ring.
func (r *ring) add(n *node) {
	if r.entry == nil {
		n.next, n.prev, r.entry = n, n, n
		return
	}
	n.next = r.entry
}

// remove forgets a host, which need not have said goodbye. heir is any other, or
// nil. Branches that led through it mend when they are next walked.
func (r *ring) remove(n, heir *node) {
	switch {
	case n.next == n:
		r.entry = nil
		if heir != nil {
			r.add(heir)
		}
	case n.prev != nil:
		r.unlink(n)
	}
	n.place = place{gone: true}
}

// insert makes a host a member.
func (r *ring) insert(n *node) {
	r.traffic.Operations++
	if n.prev == nil {
		at := r.climb(n)
		r.compress(at)
		n.prev, n.next = at, at.next
		at.next.prev, at.next = n, n
		r.traffic.Messages += 2
		if !at.member {
			r.unlink(at)
		}
	}
	n.member = true
}

// delete ends a host's membership.
func (r *ring) delete(n *node) {
	r.traffic.Operations++
	r.pushOut(n)
}

// find returns a suitable member, or nil.
func (r *ring) find(from *node, judge func(*node) verdict) (found *node) {
	r.traffic.Operations++
	at := r.climb(from)
	for passed := 0; at.member && passed < patience; at = at.next {
		answer := judge(at)
		if answer == suitable {
			found = at
			break
		}
		r.traffic.Messages++
		if answer == unsuitable {
			passed++
		} else if r.pushOut(at); at.prev == nil {
			r.path = append(r.path, at)
		}
	}
	r.traffic.Messages++ // the answer
	r.compress(at)
	return found
}

// climb follows a branch to the cycle, and leaves the hosts that it passed in r.path.
func (r *ring) climb(n *node) *node {
	r.path = r.path[:0]
	for ; n.prev == nil; n = n.next {
		if n.next.gone {
			n.next = r.entry
			r.traffic.Messages += 3 // one unanswered, and two to ask the load server the way
		}
		r.path = append(r.path, n)
		r.traffic.Messages++
	}
	return n
}

func (r *ring) compress(to *node) {
	for _, n := range r.path {
		if n.next != to {
			n.next = to
			r.traffic.Messages++
		}
	}
}

func (r *ring) pushOut(n *node) {
	n.member = false
	if n.next != n {
		r.unlink(n)
	}
}

// unlink closes the cycle behind a host, which still points into it.
func (r *ring) unlink(n *node) {
	n.prev.next, n.next.prev, r.entry = n.next, n.prev, n.next
	n.prev = nil
	r.traffic.Messages += 2
}
