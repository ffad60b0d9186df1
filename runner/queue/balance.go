package queue

// A Burden compares a host with a job's origin, each with so many slots in use,
// as a place for the job to start: below 1 is better than the origin.
type Burden func(host string, hostSlots int, origin string, originSlots int) float64

func (r round) burden(q *Queue, j *Job, s site) float64 {
	if q.Burden == nil {
		return 1
	}
	origin := q.Host(j.origin())
	return q.Burden(s.host.Name, int(r.used(s.host).Slots), origin.Name, int(r.used(origin).Slots))
}

// Room returns how many more jobs the host takes.
func (h *Host) Room() int {
	const plenty = 1 << 20
	if h.Draining || h.closing {
		return 0
	}
	return int(min(plenty, h.limit().Slots-min(h.limit().Slots, h.used.Slots)))
}

// Waiting counts, for each full host, the queued jobs that only a slot there would let start.
func (q *Queue) Waiting() map[HostID]int {
	waiting := make(map[HostID]int)
	for user, a := range q.accounts {
		for lane, ready := range a.ready {
			host := lane.want
			if host == 0 && !lane.movable {
				host = lane.origin
			}
			if first, found := ready.Min(); found && host != 0 && q.Host(host).Room() == 0 && q.userShortage(user, first.Limits, a.used) == "" {
				waiting[host] += ready.Len()
			}
		}
	}
	return waiting
}
