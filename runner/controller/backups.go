package controller

import (
	"context"
	"time"

	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
)

// tendBackup needs c.mu. It keeps a copy of each checkpoint on a second host, until the job is done.
func (c *Controller) tendBackup(j *queue.Job, isNew bool) {
	_, tended := c.staleBackups[j]
	if obsolete := j.State == queue.Done && (tended || j.Backup != 0); !obsolete && (!isNew || len(c.queue.Hosts()) == 1) {
		return
	}
	if c.staleBackups[j] = true; !tended {
		go c.keepBackup(j)
	}
}

// keepBackup copies a job's checkpoint until the copy is of the latest.
func (c *Controller) keepBackup(j *queue.Job) {
	var failed []queue.HostID
	for stale := true; stale; {
		if c.await(c.life, func() bool { return c.queue.BeginCopy(j) }) != nil {
			return
		}
		refuser := c.backUp(j, failed)
		_ = c.change(func(q *queue.Queue, _ time.Time) error {
			q.EndCopy(j)
			if stale = c.staleBackups[j] || refuser != 0; !stale {
				delete(c.staleBackups, j)
			}
			return nil
		})
		if failed = append(failed, refuser); refuser == 0 {
			failed = nil
		}
	}
}

// backUp makes one copy, or removes that of a job which is done. It returns the host that could not take it, if any.
func (c *Controller) backUp(j *queue.Job, except []queue.HostID) (refuser queue.HostID) {
	c.mu.Lock()
	c.staleBackups[j] = false
	home, before, to := *c.queue.Host(j.Home), copyOf(c.queue.Host(j.Backup)), copyOf(c.queue.BackupFor(j, except))
	done := j.State == queue.Done
	c.mu.Unlock()

	copied := new(cluster.Copied)
	if to.ID == 0 && !done {
		return 0
	} else if !done {
		var err error
		copied, err = cluster.Call(c.life, c.Net, to, j.Batch.User, cluster.Copy, &cluster.Copying{ID: j.ID, Home: home, Again: to.ID == before.ID, Program: j.Program()})
		if err != nil {
			c.Log.Printf("job %d: cannot copy its checkpoint to %s: %v", j.ID, to.Name, err)
			return to.ID
		}
	}
	c.mu.Lock()
	c.queue.BackedUp(j, c.queue.Host(to.ID), copied.Saved, copied.SharesDir && copied.Needs == "")
	c.mu.Unlock()
	if before.ID != 0 && before.ID != to.ID && c.sync(c.life) == nil {
		c.drop(j, before)
	}
	return 0
}

// copyOf returns what may be read without c.mu.
func copyOf(h *queue.Host) queue.Host {
	if h == nil {
		return queue.Host{}
	}
	return *h
}

func (c *Controller) drop(j *queue.Job, from queue.Host) {
	ctx, cancel := context.WithTimeout(c.life, c.Lease)
	defer cancel()
	_, _ = cluster.Call(ctx, c.Net, from, j.Batch.User, cluster.Drop, &cluster.JobRequest{ID: j.ID}) // or accrun clean will
}
