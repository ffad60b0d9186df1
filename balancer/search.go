package balancer

import (
	"math/rand/v2"
	"time"
)

// A Search is a way for a heavy host to find a light one.
type Search interface {
	// prepare is called in each round, once the scores are known.
	prepare(*Balancer)
	// find returns the host that judge last called suitable, or nil.
	find(b *Balancer, from *node, judge func(*node) verdict) *node
}

// Ring is MOBA's search: light hosts keep themselves on a ring, and a search
// takes the first of them that meets its required score.
type Ring struct{}

// exile is how long a host that was pushed out stays out, unless its load falls.
const exile = 5 * time.Second

func (Ring) prepare(b *Balancer) {
	threshold := b.scale.threshold()
	for _, n := range b.nodes {
		switch light := n.Room > 0 && b.scale.score(n.level) <= threshold; {
		case n.member && !light:
			b.ring.delete(n)
		case !n.member && light && (n.level < n.leftLevel-Margin || b.now >= n.leftAt+exile):
			b.ring.insert(n)
		}
	}
}

func (Ring) find(b *Balancer, from *node, judge func(*node) verdict) *node {
	return b.ring.find(from, func(n *node) verdict {
		answer := judge(n)
		if answer == notLight && n.Room > 0 {
			n.leftAt, n.leftLevel = b.now, n.level
		}
		return answer
	})
}

// TwoChoices asks two hosts at random, and prefers the lighter.
type TwoChoices struct{ Random *rand.Rand }

func (TwoChoices) prepare(*Balancer) {}

func (t TwoChoices) find(b *Balancer, _ *node, judge func(*node) verdict) *node {
	b.traffic.Operations++
	b.traffic.Messages += 4
	first, second := b.nodes[t.Random.IntN(len(b.nodes))], b.nodes[t.Random.IntN(len(b.nodes))]
	if second.level < first.level {
		first, second = second, first
	}
	for _, n := range []*node{first, second} {
		if judge(n) == suitable {
			return n
		}
	}
	return nil
}
