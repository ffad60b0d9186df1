package balancer

// Burden compares a host with the one where a job was submitted, as a place for
// it to start: below 1 is better. Each has so many jobs by now, which may be more
// than it reported. It is 1 if either is not known.
func (b *Balancer) Burden(host string, hostJobs int, origin string, originJobs int) float64 {
	to, from := b.byName[host], b.byName[origin]
	if to == nil || from == nil || to == from || to.sharesCores(from) {
		return 1
	}
	load := func(n *node, jobs int) float64 { return n.stretch(n.threads + float64(jobs-len(n.Jobs)) + 1) }
	return load(to, hostJobs) / load(from, originJobs) / (1 - Margin)
}
