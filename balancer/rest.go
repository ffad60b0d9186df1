package balancer

import "time"

// How long a job is left alone.
const (
	// shortestRest follows its first move, unless restPerCost times the move's time is longer.
	shortestRest = 2 * time.Second
	restPerCost  = 10
	// failedRest follows its first failed move.
	failedRest = 10 * time.Second
	// chosenRest follows a move that its user or the job itself asked for.
	chosenRest  = 10 * time.Minute
	longestRest = time.Hour
)

// A rest is a time in which a job is not moved.
type rest struct{ from, length time.Duration }

// rests holds the jobs that have moved lately.
type rests map[JobID]rest

func (r rests) resting(job JobID, now time.Duration) bool {
	return now < r[job].from+r[job].length
}

// begin starts a rest of at least this length, and of twice the job's last.
func (r rests) begin(job JobID, now, length time.Duration) {
	r[job] = rest{now, max(length, min(2*r[job].length, longestRest))}
}

// forget wipes the record of each job that has stayed put well beyond its rest.
func (r rests) forget(now time.Duration) {
	for job, rest := range r {
		if now > rest.from+4*rest.length {
			delete(r, job)
		}
	}
}
