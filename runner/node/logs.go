package node

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/spool"
)

const chunkSize = 1 << 20

// Logs returns the next part of a job's logs, from its home.
func (n *Node) Logs(ctx context.Context, caller queue.User, request *api.LogRequest) (*api.LogChunk, error) {
	const poll = 50 * time.Millisecond
	for {
		location, err := cluster.Ask(ctx, n.Net, caller, cluster.Locate, &cluster.JobRequest{ID: request.ID})
		if err != nil {
			return nil, err
		} else if location.Home.Removed {
			return nil, fmt.Errorf("the logs of job %d were on %s, which has been removed", request.ID, location.Home.Name)
		}
		growing := request.Follow && !location.Settled // known before the read, or the last lines could be missed
		chunk, err := cluster.Call(ctx, n.Net, location.Home, location.Owner, cluster.ReadLog, request)
		switch {
		case err == nil && (len(chunk.Data[0])+len(chunk.Data[1]) > 0 || !growing):
			chunk.More = chunk.More || growing
			return chunk, nil
		case err != nil && (!growing || !cluster.IsTransient(err)):
			return nil, err
		}
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (n *Node) readLog(_ context.Context, caller cluster.Caller, request *api.LogRequest) (*api.LogChunk, error) {
	var chunk api.LogChunk
	return &chunk, n.asVisitor(caller.User, func(folder spool.Spool) (err error) {
		for i := 0; i < len(spool.Streams) && err == nil; i++ {
			offset := request.Offsets[i]
			if info, err := os.Stat(folder.Log(request.ID, spool.Streams[i])); err == nil && request.Tail > 0 {
				offset = max(offset, info.Size()-request.Tail)
			}
			chunk.Data[i], err = folder.ReadLog(request.ID, spool.Streams[i], offset, chunkSize)
			chunk.Offsets[i] = offset + int64(len(chunk.Data[i]))
			chunk.More = chunk.More || len(chunk.Data[i]) == chunkSize
		}
		return err
	})
}
