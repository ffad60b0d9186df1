package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/spool"
	"github.com/acc/acc/runner/store"
)

func (n *Node) sendFile(caller cluster.Caller, file cluster.File, w io.Writer) error {
	return n.asVisitor(caller.User, func(folder spool.Spool) error {
		switch {
		case file.Program != nil:
			return folder.ExportProgram(*file.Program, w)
		case file.Log != "":
			return folder.ExportLog(file.Job, file.Log, file.Offset, w)
		}
		return store.Export(folder.Image(file.Job), w)
	})
}

// download lets use store a file of another host's, with the user's rights.
func (n *Node) download(ctx context.Context, from queue.Host, user queue.User, file cluster.File, use func(io.Reader) error) error {
	return n.Net.Download(ctx, from, user, file, func(r io.Reader) error {
		return n.as(user, func(spool.Spool) error { return use(r) })
	})
}

// fetchProgram fetches each build that this host lacks.
func (n *Node) fetchProgram(ctx context.Context, from queue.HostID, user queue.User, program queue.Program) error {
	folder := n.spoolOf(user.UID)
	for _, build := range program.Builds() {
		if n.as(user, func(spool.Spool) error { _, err := os.Stat(folder.Path(build)); return err }) == nil {
			continue
		}
		host, err := n.Net.Host(from)
		if err == nil {
			err = n.download(ctx, host, user, cluster.File{Program: &build}, func(r io.Reader) error { return folder.ImportProgram(build, r) })
		}
		if err != nil {
			return fmt.Errorf("cannot fetch its program: %w", err)
		}
	}
	return nil
}

// claim keeps a job's files here for one change, unless the job runs here, or until it does.
func (n *Node) claim(ctx context.Context, user queue.UID, id queue.ID) (_ context.Context, release func(), err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	inUse := n.copies[id] != nil
	for run := range n.stays {
		inUse = inUse || run.Run.Job == id && run.User == user
	}
	if inUse {
		return nil, nil, fmt.Errorf("the files of job %d are in use", id)
	}
	ctx, cancel := context.WithCancel(ctx)
	n.copies[id] = cancel
	return ctx, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.copies, id)
		cancel()
	}, nil
}

// copyJob copies the image first and names it last, so that the logs here are never shorter than it expects.
func (n *Node) copyJob(ctx context.Context, caller cluster.Caller, c *cluster.Copying) (copied *cluster.Copied, err error) {
	user, err := n.welcome(caller.User)
	if err != nil {
		return nil, err
	}
	ctx, release, err := n.claim(ctx, user.UID, c.ID)
	if err != nil {
		return nil, err
	}
	defer release()
	lock := n.spoolLock(user.UID)
	lock.RLock()
	defer lock.RUnlock()
	if c.Program.Twin != nil {
		if err := n.fetchProgram(ctx, c.Home.ID, user, c.Program); err != nil {
			return nil, err
		}
	}
	folder := n.spoolOf(user.UID)
	arrival := folder.Arrival(c.ID)
	defer func() { _ = n.as(user, func(spool.Spool) error { return store.Remove(arrival) }) }()
	if err := n.download(ctx, c.Home, user, cluster.File{Job: c.ID}, func(r io.Reader) error { return store.Import(r, arrival) }); err != nil {
		return nil, err
	}

	var have image.Printed // a log never changes before its length at a checkpoint
	if err := n.as(user, func(spool.Spool) error {
		if earlier, err := store.Peek(folder.Image(c.ID)); err == nil && c.Again {
			have = earlier.Manifest.Printed
			return nil
		}
		return store.Remove(folder.Image(c.ID))
	}); err != nil {
		return nil, err
	}
	for i, stream := range spool.Streams {
		file := cluster.File{Job: c.ID, Log: stream, Offset: have[i]}
		if err := n.download(ctx, c.Home, user, file, func(r io.Reader) error { return folder.ImportLog(c.ID, stream, have[i], r) }); err != nil {
			return nil, err
		}
	}
	shared := n.Profile().SharedWith(c.Home.Profile)
	return copied, n.as(user, func(spool.Spool) error {
		saved, err := store.Peek(arrival)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		copied = assess(&saved.Manifest, shared)
		return store.Copy(arrival, folder.Image(c.ID))
	})
}

func assess(saved *image.Manifest, shared []string) *cluster.Copied {
	info, err := os.Stat(saved.Dir)
	copied := &cluster.Copied{Saved: saved.Saved, SharesDir: queue.Within(shared, saved.Dir), HasDir: err == nil && info.IsDir()}
	for _, file := range saved.Files {
		if slices.Contains([]image.FileKind{image.Input, image.Output, image.Directory}, file.Kind) && !queue.Within(shared, file.Path) {
			copied.Needs = file.Path
		}
	}
	return copied
}

func (n *Node) drop(ctx context.Context, caller cluster.Caller, r *cluster.JobRequest) (*api.Nothing, error) {
	_, release, err := n.claim(ctx, caller.UID, r.ID)
	if err != nil {
		return nil, err
	}
	defer release()
	return &api.Nothing{}, n.asVisitor(caller.User, func(folder spool.Spool) error { return folder.Drop(r.ID) })
}

// sweep removes the files of the caller's jobs that have been cleaned away.
func (n *Node) sweep(ctx context.Context, caller cluster.Caller, s *cluster.Sweeping) (*api.Nothing, error) {
	lock := n.spoolLock(caller.UID)
	lock.Lock()
	defer lock.Unlock()
	holdings, err := cluster.Ask(ctx, n.Net, caller.User, cluster.HoldingOf, &api.Nothing{})
	if err != nil {
		return nil, err
	}
	return &api.Nothing{}, n.asVisitor(caller.User, func(folder spool.Spool) error {
		if !holdings.Busy {
			err = os.RemoveAll(folder.Visitors())
		}
		for _, prefix := range s.Journals {
			err = errors.Join(err, spool.RemoveJournals(prefix))
		}
		return errors.Join(err, folder.Sweep(holdings.Jobs, holdings.Programs))
	})
}

// Save writes an image of a job to a path on this host.
func (n *Node) Save(ctx context.Context, caller queue.User, r *api.SaveRequest) (*api.Nothing, error) {
	path := string(r.Path)
	if !filepath.IsAbs(path) {
		return nil, fmt.Errorf("%q is not an absolute path", path)
	}
	location, err := cluster.Ask(ctx, n.Net, caller, cluster.SaveAt, &cluster.JobRequest{ID: r.ID})
	if err != nil {
		return nil, err
	}
	if location.Home.Key == n.Net.Self {
		return &api.Nothing{}, n.as(caller, func(folder spool.Spool) error { return store.Copy(folder.Image(r.ID), path) })
	}
	return &api.Nothing{}, n.download(ctx, location.Home, caller, cluster.File{Job: r.ID}, func(r io.Reader) error { return store.Import(r, path) })
}
