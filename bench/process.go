package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

// A command is a process to start.
type command struct {
	args []string
	dir  string   // "" is accbench's own
	env  []string // added to accbench's own
}

// String names the command in errors.
func (c command) String() string {
	return strings.Join(append([]string{filepath.Base(c.args[0])}, c.args[1:]...), " ")
}

// An outcome is what a finished process did.
type outcome struct {
	status         int // -1 after a fatal signal
	stdout, stderr []byte
	cpu            time.Duration // user and system, with the children that it waited for

	started, firstOutput, ended time.Time
}

func (o outcome) wall() time.Duration { return o.ended.Sub(o.started) }

// complaint returns the end of stderr, to follow an error message.
func (o outcome) complaint() string {
	const most = 2000
	text := bytes.TrimSpace(o.stderr)
	if len(text) == 0 {
		return ""
	}
	return ":\n" + string(text[max(0, len(text)-most):])
}

// A trigger sends a signal some time after a process first prints. Output shows
// that the program is running, and hence that accrun is ready for signals.
type trigger struct {
	signal syscall.Signal
	delay  time.Duration
}

// execute runs a command to its end. Any exit status is an outcome, not an error.
func (h *harness) execute(ctx context.Context, c command, t *trigger) (outcome, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, h.Timeout, fmt.Errorf("no end after %v: raise --timeout", h.Timeout))
	defer cancel()
	cmd := exec.CommandContext(ctx, c.args[0], c.args[1:]...)
	cmd.Dir = c.dir
	cmd.Env = append(cmd.Environ(), c.env...)
	// In a group of its own, it can be ended with its compilers or its hosted program.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second

	var o outcome
	var stderr bytes.Buffer
	stdout := watchedBuffer{onFirstWrite: sync.OnceFunc(func() {
		o.firstOutput = time.Now()
		if t != nil {
			// If the process has ended, the caller sees that the signal had no effect.
			time.AfterFunc(t.delay, func() { _ = cmd.Process.Signal(t.signal) })
		}
	})}
	cmd.Stdout, cmd.Stderr = &stdout, &stderr

	o.started = time.Now()
	err := cmd.Run()
	o.ended = time.Now()
	if ctx.Err() != nil {
		return o, fmt.Errorf("%v: %w", c, context.Cause(ctx))
	}
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		return o, fmt.Errorf("%v: %w", c, err)
	}
	o.status, o.cpu = cmd.ProcessState.ExitCode(), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()
	o.stdout, o.stderr = stdout.data, stderr.Bytes()
	return o, nil
}

// succeed is execute for a command that must exit with status 0.
func (h *harness) succeed(ctx context.Context, c command) (outcome, error) {
	o, err := h.execute(ctx, c, nil)
	if err == nil && o.status != 0 {
		err = fmt.Errorf("%v: exit status %d%s", c, o.status, o.complaint())
	}
	return o, err
}

type watchedBuffer struct {
	data         []byte
	onFirstWrite func()
}

func (b *watchedBuffer) Write(p []byte) (int, error) {
	b.onFirstWrite()
	b.data = append(b.data, p...)
	return len(p), nil
}
