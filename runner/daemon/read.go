package daemon

import (
	"context"
	"slices"
	"time"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/spool"
)

func (d *daemon) find(caller queue.User, ids ...queue.ID) ([]*queue.Job, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(ids) == 0 {
		return d.queue.Visible(caller.UID), nil
	}
	return d.queue.Find(caller.UID, ids...)
}

func (d *daemon) show(jobs []*queue.Job) *api.Listing {
	d.mu.Lock()
	defer d.mu.Unlock()
	return &api.Listing{Jobs: d.queue.Views(jobs, d.Name, time.Now())}
}

func (d *daemon) list(_ context.Context, caller queue.User, s *api.Selection) (*api.Listing, error) {
	jobs, err := d.find(caller, s.IDs...)
	return d.show(jobs), err
}

func (d *daemon) wait(ctx context.Context, caller queue.User, s *api.Selection) (*api.Listing, error) {
	jobs, err := d.find(caller, s.IDs...)
	if err != nil {
		return nil, err
	}
	if len(s.IDs) == 0 {
		d.mu.Lock()
		jobs = slices.DeleteFunc(jobs, func(j *queue.Job) bool { return j.Batch.User.UID != caller.UID || j.Settled() })
		d.mu.Unlock()
	}
	if err := d.awaitEach(ctx, jobs, (*queue.Job).Settled); err != nil {
		return nil, err
	}
	_ = d.sync(ctx) // if the disk is full, the keepers hold the results
	return d.show(jobs), nil
}

func (d *daemon) logs(ctx context.Context, caller queue.User, request *api.LogRequest) (*api.LogChunk, error) {
	const chunkSize, poll = 1 << 20, 50 * time.Millisecond
	jobs, err := d.find(caller, request.ID)
	if err != nil {
		return nil, err
	}
	for j := jobs[0]; ; {
		d.mu.Lock()
		growing := request.Follow && !j.Settled() // before the read, or the last lines could be missed
		d.mu.Unlock()
		var chunk api.LogChunk
		err := d.as(j.Batch.User, func(folder spool.Spool) (err error) {
			for i := 0; i < len(spool.Streams) && err == nil; i++ {
				chunk.Data[i], err = folder.ReadLog(j.ID, spool.Streams[i], request.Offsets[i], chunkSize)
			}
			return err
		})
		if longest := max(len(chunk.Data[0]), len(chunk.Data[1])); err != nil || longest > 0 || !growing {
			chunk.More = growing || longest == chunkSize
			return &chunk, err
		}
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-d.life.Done():
			return nil, errStopping
		}
	}
}
