package slurm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/program"
	"github.com/acc/acc/runner/store"
)

// A Job is the Slurm job that this process is part of.
type Job struct {
	id, arrayID, index string
	restarted          bool
}

// Current reads the environment.
func Current() (Job, error) {
	restarts := os.Getenv("SLURM_RESTART_COUNT")
	job := Job{os.Getenv("SLURM_JOB_ID"), os.Getenv("SLURM_ARRAY_JOB_ID"), os.Getenv("SLURM_ARRAY_TASK_ID"), restarts != "" && restarts != "0"}
	if job.id == "" {
		return job, errors.New("this is no Slurm job: submit one with accrun submit --slurm")
	}
	return job, nil
}

// String names the job to Slurm. One task of an array has the id of the whole.
func (job Job) String() string {
	if job.index != "" {
		return job.arrayID + "_" + job.index
	}
	return job.id
}

// Image is named as Slurm names the log.
func (job Job) Image() string { return fmt.Sprintf("slurm-%s.image", job) }

// Run takes a command on from where the job's last run left it, and requeues the job if it is cut off again.
func (job Job) Run(ctx context.Context, args []string, config runner.Config) runner.Report {
	if _, err := os.Stat(config.Image); err == nil && !job.restarted {
		return runner.Failed(fmt.Errorf("%s is from an earlier job with this number: move it away", config.Image))
	}
	binary, checkpoints, err := openProgram(args[0], config.Image)
	if err != nil {
		return runner.Failed(err)
	}
	defer binary.Close()
	if args = slices.Clone(args); job.index != "" {
		for i := range args[1:] {
			args[1+i] = strings.ReplaceAll(args[1+i], "{}", job.index)
		}
	}
	report := runner.Continue(ctx, runner.Command{Binary: binary, Args: args, Env: os.Environ()}, config)
	switch {
	case report.Status == runner.StatusStopped:
		report.Message = fmt.Sprintf("saved %s; %s", config.Image, job.requeue(ctx, false))
	case report.Signal != 0 && report.Checkpoints > checkpoints: // it could not be saved at the limit, but has got further
		config.Log.Note(job.requeue(ctx, true))
	case report.Status == runner.StatusExited && report.ExitCode == 0 && isFinished(config.Image) && job.state(ctx).isRunning():
		if err := store.Remove(config.Image); err != nil {
			config.Log.Error(err)
		}
	}
	return report
}

// isFinished is false for a program that exited because a signal told it to.
func isFinished(image string) bool {
	_, err := store.PeekEnding(image)
	return err == nil
}

// openProgram prefers the image's own, since the program may have been rebuilt while the job waited.
func openProgram(path, image string) (binary *program.Binary, checkpoints int, err error) {
	source, err := store.Read(image)
	if err != nil {
		for source = range store.Earlier(image) {
			break
		}
	}
	if source == nil {
		binary, err = program.Open(path)
		return binary, 0, err
	}
	defer source.Close()
	binary, err = source.Program()
	return binary, source.Manifest.Checkpoints, err
}

// requeue returns a line for the log. It leaves alone a job that has been cancelled, or that Slurm is requeueing itself.
func (job Job) requeue(ctx context.Context, onlyIfTimedOut bool) string {
	state := job.state(ctx)
	if state.err != nil {
		return fmt.Sprintf("cannot ask Slurm about the job: %v; go on with scontrol requeue %s", state.err, job)
	}
	if !state.timedOut() && (onlyIfTimedOut || !state.isRunning()) {
		return fmt.Sprintf("the job is %s, and is left to Slurm", state.name)
	}
	if _, err := command(ctx, "scontrol", "requeue", job.String()); err != nil {
		return fmt.Sprintf("cannot requeue the job: %v; go on with accrun restore %s", err, job.Image())
	}
	return "requeued"
}

type state struct {
	name, reason string
	err          error
}

// isRunning counts the while after a warning, in which Slurm has another name for it.
func (s state) isRunning() bool { return s.name == "RUNNING" || s.name == "SIGNALING" }

func (s state) timedOut() bool { return s.name == "TIMEOUT" || s.reason == "TimeLimit" }

func (job Job) state(ctx context.Context) (s state) {
	var line string
	line, s.err = command(ctx, "squeue", "--noheader", "--states=all", "--jobs="+job.String(), "--format=%T %r")
	s.name, s.reason, _ = strings.Cut(line, " ")
	return s
}

// command tries more than once, since a busy controller lets requests time out.
func command(ctx context.Context, name string, args ...string) (string, error) {
	const tries = 3
	for try := 1; ; try++ {
		var stderr strings.Builder
		cmd := exec.CommandContext(ctx, name, args...)
		// The user's own settings for squeue could hide the job.
		cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "SQUEUE_") })
		cmd.Stderr = &stderr
		output, err := cmd.Output()
		if err == nil {
			return strings.TrimSpace(string(output)), nil
		} else if try == tries || errors.Is(err, exec.ErrNotFound) {
			return "", fmt.Errorf("%s: %w %s", name, err, strings.TrimSpace(stderr.String()))
		}
		time.Sleep(time.Second)
	}
}
