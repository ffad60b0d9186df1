package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/program"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/spool"
)

// The kernel's limits on one argument and, with the usual stack, on all of them with the environment.
const (
	longestArgument = 128<<10 - 1
	longestCommand  = 2 << 20
)

func (d *daemon) submit(ctx context.Context, caller queue.User, s *api.Submission) (*api.Submitted, error) {
	if err := d.checkSubmission(s); err != nil {
		return nil, err
	}
	lock := d.spoolLock(caller.UID)
	lock.RLock()
	defer lock.RUnlock()

	d.mu.Lock()
	b := d.queue.Submitted(caller.UID, s.Token)
	d.mu.Unlock()
	if b == nil {
		prepared, err := d.prepare(caller, s)
		if err == nil {
			err = d.change(func(q *queue.Queue, _ time.Time) (err error) {
				b, err = q.Submit(prepared)
				return err
			})
		}
		if err != nil {
			return nil, err
		}
	}
	// Not ctx: a caller that has gone may come back with the same token.
	if err := d.sync(context.WithoutCancel(ctx)); err != nil {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.queue.Retract(b, time.Now()) {
			return nil, fmt.Errorf("not submitted: %w", err)
		}
	}
	return &api.Submitted{First: b.First, Count: b.Size()}, nil
}

func (d *daemon) checkSubmission(s *api.Submission) error {
	switch {
	case (s.From == "") == (len(s.Commands) == 0):
		return errors.New("give either commands or an image")
	case len(s.Indices) > 0 && len(s.Commands) != 1:
		return errors.New("an array takes exactly one command")
	case s.Host != "" && s.Host != d.Name:
		return fmt.Errorf("there is no host %q: this queue has only %s", s.Host, d.Name)
	case !filepath.IsAbs(string(s.Dir)):
		return fmt.Errorf("the directory %q is not an absolute path", s.Dir)
	case len(s.Token) > queue.MaxName:
		return fmt.Errorf("the token is longer than %d bytes", queue.MaxName)
	}
	return errors.Join(checkName(s.Name), d.checkSpace(len(s.Commands)))
}

func checkName(name queue.Text) error {
	if len(name) > queue.MaxName {
		return fmt.Errorf("the name is longer than %d bytes", queue.MaxName)
	}
	return nil
}

// prepare checks and copies what the jobs will run.
func (d *daemon) prepare(caller queue.User, s *api.Submission) (*queue.Batch, error) {
	caller.Name = nameOf(caller.UID)
	b := &queue.Batch{
		Token:   s.Token,
		Setting: queue.Setting{User: caller, Dir: s.Dir, Env: s.Env, Umask: 0o022},
		Indices: s.Indices, Name: s.Name, After: s.After, Submitted: time.Now(),
		Limits: s.Limits.Over(queue.Limits{Output: queue.DefaultOutput}),
	}
	if s.Umask != nil {
		b.Umask = *s.Umask
	}
	if err := d.makeSpool(caller); err != nil {
		return nil, err
	}
	return b, d.as(caller, func(folder spool.Spool) error {
		if err := folder.Make(); err != nil {
			return err
		}
		if _, err := os.Stat(string(s.Dir) + "/."); err != nil {
			return fmt.Errorf("cannot run a job in %s: %w", s.Dir, errors.Unwrap(err))
		}
		if s.From != "" {
			return keepImage(folder, b, s)
		}
		return keepPrograms(folder, b, s.Commands)
	})
}

func keepImage(folder spool.Spool, b *queue.Batch, s *api.Submission) error {
	kept, manifest, err := folder.KeepImage(spool.Resolve(s.Dir, string(s.From)))
	if err != nil {
		return err
	}
	b.Commands = []queue.Command{{Program: kept, Args: queue.Convert[queue.Text](manifest.Args)}}
	b.Limits = s.Limits.Over(queue.Limits{Limits: manifest.Limits, Output: queue.DefaultOutput})
	b.Env = queue.Environment{} // the image has its own
	return checkLimits(kept, b.Limits)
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
		return checkLimits(kept, b.Limits)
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

// checkLimits refuses limits to which a program cannot be held.
func checkLimits(p queue.Program, limits queue.Limits) error {
	if limits.Every < 0 || limits.Time < 0 {
		return errors.New("a duration is negative")
	}
	return program.Require(string(p.Name), p.Features, program.NeedsOf(limits.Limits.Over(image.Limits{}))...)
}
