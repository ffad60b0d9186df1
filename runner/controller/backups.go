package controller

import (
	"context"
	"time"

	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
)

// tendBackup needs c.mu. It keeps a copy of each checkpoint on a second host, until the job is done.
func (c *Controller) tendBackup(j *queue.Job, event queue.Kind) {
	if len(c.queue.Hosts()) == 1 || event != queue.Checkpointed && (j.State != queue.Done || j.Backup == 0) {
		return
	}
	_, tended := c.staleBackups[j]
	if c.staleBackups[j] = true; !tended {
		go func() {
			for c.backUp(j) {
			}
		}()
	}
}

// backUp brings the copy up to date, and reports whether to do so again.
func (c *Controller) backUp(j *queue.Job) (again bool) {
	q := c.queue
	var home, before, target queue.Host
	var to *queue.Host
	err := c.await(c.life, func() bool {
		if !q.BeginCopy(j) {
			return false
		}
		c.staleBackups[j], home, to = false, *q.Host(j.Home), q.BackupFor(j, time.Now())
		if to != nil {
			target = *to
		}
		if j.Backup != 0 {
			before = *q.Host(j.Backup)
		}
		return true
	})
	if err != nil {
		return false
	}
	var copied *cluster.Copied
	if to != nil {
		copied, err = cluster.Call(c.life, c.Net, target, j.Batch.User, cluster.Copy, &cluster.Copying{ID: j.ID, Home: home, Again: target.ID == before.ID})
	}

	c.mu.Lock()
	switch {
	case err != nil && q.Host(j.Home).Presence() == queue.Up && j.State != queue.Done:
		c.Log.Printf("job %d: cannot copy its checkpoint to %s: %v", j.ID, target.Name, err)
		q.BackupFailed(j, to, time.Now())
		c.staleBackups[j] = true
	case err == nil && to != nil:
		q.BackedUp(j, to, copied.SharesDir && copied.Needs == "")
		c.staleBackups[j] = c.staleBackups[j] || j.State == queue.Done
	case j.State == queue.Done:
		q.BackedUp(j, nil, false)
	}
	replaced := before.ID != 0 && before.ID != j.Backup
	c.mu.Unlock()
	if replaced && c.sync(c.life) == nil {
		c.drop(j, before)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	q.EndCopy(j)
	c.advance()
	if again = c.staleBackups[j]; !again {
		delete(c.staleBackups, j)
	}
	return again
}

func (c *Controller) drop(j *queue.Job, from queue.Host) {
	ctx, cancel := context.WithTimeout(c.life, c.Lease)
	defer cancel()
	_, _ = cluster.Call(ctx, c.Net, from, j.Batch.User, cluster.Drop, &cluster.JobRequest{ID: j.ID}) // or accrun clean will
}
