package balancer

import (
	"cmp"
	"slices"
	"time"
)

const (
	// movesPerRound is the most jobs that leave one host for its load in a round.
	movesPerRound = 4
	// settling is how long after a move the hosts' free memory takes to show it.
	settling = 3 * time.Second
	// persistence is how many times as long as it has lasted an overload is expected to go on.
	persistence = 4
)

// spreadLoad lets each host above the threshold search for a lighter, the heaviest first.
func (b *Balancer) spreadLoad() {
	threshold, lightest := b.scale.threshold(), b.scale.score(b.scale.lightest)
	wantsRelief := func(n *node) bool { return b.scale.score(n.level) > threshold && b.scale.required(n) >= lightest }
	b.heavy = b.heavy[:0]
	for _, n := range b.nodes {
		if wantsRelief(n) {
			b.heavy = append(b.heavy, n)
		} else if n.Waiting == 0 { // or it is overloaded, and only lacks a target
			n.heavySince = b.now
		}
	}
	slices.SortStableFunc(b.heavy, func(x, y *node) int { return cmp.Compare(y.level, x.level) })
	for _, n := range b.heavy {
		for moves := 0; moves < movesPerRound && wantsRelief(n) && b.shed(n); moves++ {
		}
	}
}

// shed moves one job off a heavy host, if it can.
func (b *Balancer) shed(from *node) bool {
	// No search is sent unless the best host there could be would repay a move.
	ideal := &node{Host: Host{Cores: from.Cores, Speed: 1 / b.scale.lightestLoad(), Link: from.Link}}
	if !slices.ContainsFunc(from.Jobs, func(j Job) bool {
		j.Calls, j.Bytes = 0, 0
		return b.mayMove(&j) && b.appraise(&j, from, ideal).surplus(b.horizon(&j, from)) > 0
	}) {
		return false
	}
	var job *Job
	required, sent := b.scale.required(from), b.traffic.Messages
	to := b.config.Search.find(b, from, func(to *node) verdict {
		if to == from || to.Room <= 0 || b.scale.score(to.level) > required {
			return notLight
		}
		if job = b.bestToSend(from, to); job == nil {
			return unsuitable
		}
		return suitable
	})
	b.traffic.Searches++
	b.traffic.SearchMessages += b.traffic.Messages - sent
	if to != nil {
		b.order(job, from, to, Load)
	}
	return to != nil
}

// horizon is the time in which a move for load must repay its cost. Where lengths
// have a heavy tail, a job is likely to run as long again as it has.
func (b *Balancer) horizon(j *Job, from *node) time.Duration {
	return min(j.Age, persistence*(b.now-from.heavySince))
}

// bestToSend returns the job that gains most from going, or nil if none gains.
func (b *Balancer) bestToSend(from, to *node) (best *Job) {
	most := 0.0
	for i := range from.Jobs {
		j := &from.Jobs[i]
		if surplus := b.appraise(j, from, to).surplus(b.horizon(j, from)); surplus > most && b.mayMove(j) && b.accepts(to, j) {
			best, most = j, surplus
		}
	}
	return best
}

// relieveMemory moves a job off a host that is about to swap or to kill, whatever
// that costs: the smallest that ends the shortage, or else the largest that helps.
func (b *Balancer) relieveMemory(from *node) {
	if !from.shortOfMemory() || b.now < from.quietUntil {
		return
	}
	lack := 2*from.reserve() - from.Free
	var job *Job
	var to *node
	for i := range from.Jobs {
		j := &from.Jobs[i]
		better := job == nil || min(j.Memory, lack) > min(job.Memory, lack) || j.Memory >= lack && j.Memory < job.Memory
		if !better || j.Memory < lack/20 || !b.mayMove(j) {
			continue
		}
		if refuge := b.lightestFor(j); refuge != nil {
			job, to = j, refuge
		}
	}
	if job != nil {
		b.order(job, from, to, Memory)
	}
}

func (b *Balancer) lightestFor(j *Job) (lightest *node) {
	for _, n := range b.nodes {
		if (lightest == nil || n.level < lightest.level) && b.accepts(n, j) {
			lightest = n
		}
	}
	return lightest
}

// bringHome returns a job that loses more to its deputy than it would to the load at home.
func (b *Balancer) bringHome(from *node) {
	for i := range from.Jobs {
		j := &from.Jobs[i]
		if b.deputyTime(j, from) < Margin || !b.mayMove(j) {
			continue
		}
		if home := b.byName[j.Home]; home != nil && b.appraise(j, from, home).surplus(j.Age) > 0 && b.accepts(home, j) {
			b.order(j, from, home, IO)
			return
		}
	}
}

func (b *Balancer) mayMove(j *Job) bool { return !j.Fixed && !b.rests.resting(j.ID, b.now) }

func (b *Balancer) accepts(n *node, j *Job) bool {
	// Until its figures show its latest move, it takes only what could not matter.
	trusted := b.now >= n.quietUntil || n.Memory == 0 || j.Memory < n.Free/20
	return n.Room > 0 && trusted && n.holds(j) && (b.config.Fits == nil || b.config.Fits(j.ID, n.Name))
}

// order records a decision, and counts the job on its target from now on.
func (b *Balancer) order(j *Job, from, to *node, cause Cause) {
	p := b.appraise(j, from, to)
	b.decisions = append(b.decisions, Decision{
		Job: j.ID, From: from.Name, To: to.Name, Cause: cause,
		FromScore: b.scale.score(from.level), ToScore: b.scale.score(to.level),
		Gain: p.gain(), Cost: p.cost, Free: from.Free, Size: j.Memory,
	})
	b.rests.begin(j.ID, b.now, max(shortestRest, restPerCost*p.cost))
	from.add(-j.Demand)
	to.add(j.Demand)
	to.Room--
	to.Free -= min(to.Free, j.Memory)
	for _, n := range []*node{from, to} {
		n.quietUntil = max(n.quietUntil, b.now+p.cost+settling)
	}
}
