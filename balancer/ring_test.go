package balancer

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// checkRing fails unless there is one cycle, which holds every member, and which every host reaches.
func checkRing(t *testing.T, r *ring, nodes []*node) {
	t.Helper()
	onCycle := make(map[*node]bool)
	for n := r.entry; !onCycle[n]; n = n.next {
		if n.gone || n.next.prev != n || !n.member && n.next != n {
			t.Fatalf("the cycle is broken at %+v", n.place)
		}
		onCycle[n] = true
	}
	for _, n := range nodes {
		if onCycle[n] != (n.prev != nil) || n.member && !onCycle[n] {
			t.Fatalf("a host is on a second cycle, or a member on none: %+v", n.place)
		}
		for steps := 0; !onCycle[n] && !n.gone; steps, n = steps+1, n.next {
			if steps > len(nodes) {
				t.Fatal("a branch loops")
			}
		}
	}
}

func TestRingUnderRandomOperationsAndDeaths(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := &ring{traffic: new(Traffic)}
		var nodes []*node
		join := func() {
			nodes = append(nodes, new(node))
			r.add(nodes[len(nodes)-1])
		}
		size := 2 + int(seed)
		for range size {
			join()
		}
		for range 1000 {
			i := random.IntN(len(nodes))
			switch n := nodes[i]; random.IntN(8) {
			case 0:
				nodes = slices.Delete(nodes, i, i+1)
				r.remove(n, nodes[0])
				join()
			case 1, 2, 3:
				if !n.member {
					r.insert(n)
				}
			case 4:
				if n.member {
					r.delete(n)
				}
			default:
				for _, n := range nodes {
					n.level = random.Float64()
				}
				light := func(n *node) bool { return n.member && n.level < 0.3 }
				exists := slices.ContainsFunc(nodes, light)
				found := r.find(n, func(n *node) verdict {
					if light(n) {
						return suitable
					}
					return notLight
				})
				if exists != (found != nil) || exists && !light(found) {
					t.Fatalf("seed %d: a light member exists: %v; found: %v", seed, exists, found != nil)
				}
			}
			checkRing(t, r, nodes)
		}
		if mean := float64(r.traffic.Messages) / float64(r.traffic.Operations); mean > Bound(size) {
			t.Errorf("%d hosts: %.1f messages for each operation", size, mean)
		}
	}
}

// Hosts that leave the ring in its own order make the longest branch there can be.
func TestLongBranchesAreWalkedOnce(t *testing.T) {
	const hosts, rounds = 4096, 3
	r := &ring{traffic: new(Traffic)}
	nodes := make([]*node, hosts)
	for i := range nodes {
		nodes[i] = new(node)
		r.add(nodes[i])
	}
	for range rounds {
		for _, n := range nodes {
			r.insert(n)
		}
		var branch []*node
		for n := r.entry; n.next != n; n = n.next {
			r.delete(n)
			branch = append(branch, n)
		}
		before := r.traffic.Messages
		for _, n := range branch {
			r.find(n, func(*node) verdict { return suitable })
		}
		if mean := float64(r.traffic.Messages-before) / hosts; mean > 5 {
			t.Errorf("%.1f messages for each search", mean)
		}
	}
	checkRing(t, r, nodes)
}
