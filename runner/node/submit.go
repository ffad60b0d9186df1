package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/cluster"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/spool"
	"github.com/acc/acc/runner/store"
)

// The kernel's limits on one argument and, with the usual stack, on all of them with the environment.
const (
	longestArgument = 128<<10 - 1
	longestCommand  = 2 << 20
)

// Submit keeps the programs of new jobs here, and has the controller queue them.
func (n *Node) Submit(ctx context.Context, caller queue.User, s *api.Submission) (*api.Submitted, error) {
	if err := n.checkSubmission(s); err != nil {
		return nil, err
	}
	return n.enqueue(ctx, caller, &cluster.Enqueuing{Token: s.Token, Host: s.Host}, func() (*queue.Batch, error) { return n.prepare(caller, s) })
}

func (n *Node) enqueue(ctx context.Context, caller queue.User, e *cluster.Enqueuing, prepare func() (*queue.Batch, error)) (*api.Submitted, error) {
	lock := n.spoolLock(caller.UID)
	lock.RLock()
	defer lock.RUnlock()
	b, refusal := prepare()
	if refusal == nil {
		e.Batch = b
		return cluster.Ask(ctx, n.Net, caller, cluster.Enqueue, e)
	}
	if earlier, _, err := cluster.Try(ctx, n.Net, caller, cluster.Enqueue, &cluster.Enqueuing{Token: e.Token}); err == nil {
		return earlier, nil // this is a repetition
	}
	return nil, refusal
}

// clone queues a copy of a job whose home is here.
func (n *Node) clone(ctx context.Context, caller cluster.Caller, c *cluster.Cloning) (*api.Submitted, error) {
	b := c.Batch
	return n.enqueue(ctx, caller.User, &c.Enqueuing, func() (_ *queue.Batch, err error) {
		if b.User, err = n.welcome(caller.User); err != nil {
			return nil, err
		}
		return b, n.as(b.User, func(folder spool.Spool) error {
			kept, manifest, err := folder.KeepImage(folder.Image(c.ID))
			if err != nil {
				return err
			}
			if i := slices.IndexFunc(manifest.Files, func(f image.File) bool { return f.Kind == image.Output }); i >= 0 {
				return fmt.Errorf("cannot fork job %d: it has %s open for writing, and the copy would write over it", c.ID, manifest.Files[i].Path)
			}
			b.Commands = []queue.Command{{Program: kept, Args: queue.Convert[queue.Text](manifest.Args)}}
			b.Journals = spool.PlaceJournals(b.Dir, n.Profile().Shared)
			return nil
		})
	})
}

func (n *Node) checkSubmission(s *api.Submission) error {
	switch {
	case (s.From == "") == (len(s.Commands) == 0):
		return errors.New("give either commands or an image")
	case len(s.Indices) > 0 && len(s.Commands) != 1:
		return errors.New("an array takes exactly one command")
	case s.Twin != "" && len(s.Commands) != 1:
		return errors.New("--binary takes exactly one command")
	case !filepath.IsAbs(string(s.Dir)):
		return fmt.Errorf("the directory %q is not an absolute path", s.Dir)
	case len(s.Token) > queue.MaxName:
		return fmt.Errorf("the token is longer than %d bytes", queue.MaxName)
	}
	return errors.Join(queue.CheckJobName(s.Name), n.CheckSpace(len(s.Commands)))
}

// prepare checks and copies what the jobs will run.
func (n *Node) prepare(caller queue.User, s *api.Submission) (*queue.Batch, error) {
	b := &queue.Batch{
		Setting: queue.Setting{User: caller, Dir: s.Dir, Env: s.Env, Umask: 0o022},
		Indices: s.Indices, Name: s.Name, After: s.After,
		Limits: s.Limits.Over(queue.Limits{Output: queue.DefaultOutput}),
	}
	if s.Umask != nil {
		b.Umask = *s.Umask
	}
	if err := n.makeSpool(caller); err != nil {
		return nil, err
	}
	return b, n.as(caller, func(folder spool.Spool) error {
		if _, err := os.Stat(string(s.Dir) + "/."); err != nil {
			return fmt.Errorf("cannot run a job in %s: %w", s.Dir, errors.Unwrap(err))
		}
		b.Journals = spool.PlaceJournals(s.Dir, n.Profile().Shared)
		if s.From != "" {
			return keepImage(folder, b, s)
		}
		if err := keepPrograms(folder, b, s.Commands); err != nil || s.Twin == "" {
			return err
		}
		return folder.KeepTwin(&b.Commands[0].Program, spool.Resolve(s.Dir, string(s.Twin)), b.Setting)
	})
}

func keepImage(folder spool.Spool, b *queue.Batch, s *api.Submission) error {
	path := spool.Resolve(s.Dir, string(s.From))
	if _, err := store.Peek(path); err != nil {
		return err
	}
	if err := store.CheckIdle(path); err != nil {
		return err
	}
	kept, manifest, err := folder.KeepImage(path)
	if err != nil {
		return err
	}
	b.Commands = []queue.Command{{Program: kept, Args: queue.Convert[queue.Text](manifest.Args)}}
	b.Limits = s.Limits.Over(queue.Limits{Limits: manifest.Limits, Output: queue.DefaultOutput})
	b.Env = queue.Environment{} // the image has its own
	return kept.Check(b.Limits)
}

func keepPrograms(folder spool.Spool, b *queue.Batch, commands []api.Command) error {
	programs := make(map[queue.Text]queue.Program)
	env := queue.Convert[queue.Text](b.Env.Entries())
	envSize, err := checkArguments(env, 0)
	if err != nil {
		return fmt.Errorf("the environment: %w", err)
	}
	keep := func(args []queue.Text) (err error) {
		if len(args) == 0 {
			return errors.New("name a program")
		}
		if _, err := checkArguments(args, envSize); err != nil {
			return err
		}
		kept, known := programs[args[0]]
		if !known {
			if kept, err = folder.KeepProgram(string(args[0]), b.Setting); err != nil {
				return err
			}
			programs[args[0]] = kept
		}
		b.Commands = append(b.Commands, queue.Command{Program: kept, Args: args})
		return kept.Check(b.Limits)
	}
	for _, command := range commands {
		if err := keep(command.Args); err != nil && command.Place != "" {
			return fmt.Errorf("%s: %w", command.Place, err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// checkArguments refuses what exec would, and returns size with theirs added.
func checkArguments(args []queue.Text, size int) (int, error) {
	for _, arg := range args {
		switch size += len(arg) + 1; {
		case strings.Contains(string(arg), "\x00"):
			return 0, fmt.Errorf("%.40q holds a NUL", arg)
		case len(arg) > longestArgument || size > longestCommand:
			return 0, fmt.Errorf("%w: at most 128 KiB each, and 2 MiB in all", unix.E2BIG)
		}
	}
	return size, nil
}
