package main

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/joblist"
	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/queue"
)

func submitCommand() *cobra.Command {
	var s api.Submission
	var array, file string
	var after []string
	cmd := &cobra.Command{
		Use:   "submit [flags] [--] PROGRAM [ARGS]",
		Short: "Queue a job, and print its id once it is on disk",
		Long: `Queue a job, and print its id once it is on disk.

The job keeps this directory and environment, and the program as it is now. Any
command can be queued; one that accbuild has built can also be limited and saved.
If no daemon is running, a private one is started.`,
		Example: `  accrun submit --time 8h --mem 2G ./sim input.csv
  accrun submit --array 1-200 ./sim --seed {}
  accrun submit --file commands.txt
  accrun submit --from job.image`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if s.Commands, err = commandsOf(args, file, s.From != ""); err != nil {
				return usageError(cmd, err)
			}
			if cmd.Flags().Changed("array") {
				if s.Indices, err = joblist.Numbers[uint64](array, queue.MaxBatch); err != nil {
					return fmt.Errorf("--array: %w", err)
				}
			}
			if s.After, err = joblist.IDs(after); err != nil {
				return fmt.Errorf("--after: %w", err)
			}
			return submit(cmd, s)
		},
	}
	jobLimitFlags(cmd, &s.Limits)
	flags := cmd.Flags()
	flags.StringVar((*string)(&s.Name), "name", "", "the job's `NAME`; by default its command")
	flags.StringVar(&s.Host, "host", "", "the `HOST` on which it starts")
	flags.StringVar(&array, "array", "", "a job for each of these `INDICES`, such as 1-200, which replaces {} in the arguments")
	flags.StringVar(&file, "file", "", "a job for each line of this `FILE`; - is standard input")
	flags.StringVar((*string)(&s.From), "from", "", "a job that goes on from this `IMAGE`")
	flags.StringVar((*string)(&s.Twin), "binary", "", "the same program built for another CPU, in this `FILE`, so that the job may go to such hosts")
	flags.StringArrayVar(&after, "after", nil, "start only once the jobs with these `IDS` are done")
	flags.SetInterspersed(false)
	return cmd
}

func jobLimitFlags(cmd *cobra.Command, limits *queue.Limits) {
	flags := cmd.Flags()
	flags.SortFlags = false
	limitFlags(cmd, &limits.Limits)
	flags.Var((*quantity.Interval)(&limits.Time), "time", "most time in a slot, such as 8h")
	flags.Var((*quantity.Size)(&limits.Output), "output", "most bytes in each log (at first, 1G)")
}

func commandsOf(args []string, file string, hasImage bool) ([]api.Command, error) {
	switch {
	case len(args) > 0 && file == "" && !hasImage:
		return []api.Command{{Args: queue.Convert[queue.Text](args)}}, nil
	case len(args) > 0 || (file != "") == hasImage:
		return nil, errors.New("name a program, or --file, or --from")
	case hasImage:
		return nil, nil
	case file == "-":
		return joblist.Commands("stdin", os.Stdin)
	}
	opened, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }()
	return joblist.Commands(file, opened)
}

// inherit gives a submission a token, and what its jobs take from this process.
func inherit(s *api.Submission) error {
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	umask := syscall.Umask(0)
	syscall.Umask(umask)
	s.Token, s.Dir, s.Env, s.Umask = rand.Text(), queue.Text(dir), queue.NewEnvironment(os.Environ()), &umask
	return nil
}

func submit(cmd *cobra.Command, s api.Submission) error {
	if err := inherit(&s); err != nil {
		return err
	}
	submitted, err := call(cmd, api.Submit, s)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(os.Stdout)
	for i := range submitted.Count {
		_, _ = fmt.Fprintln(out, submitted.First+queue.ID(i)) // Flush reports any error
	}
	return out.Flush()
}
