package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/joblist"
	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/spool"
)

func controlCommands() []*cobra.Command {
	return []*cobra.Command{
		selectionCommand("cancel", "End jobs, with every process that they started", api.Cancel),
		selectionCommand("suspend", "Save jobs to disk and free their slots, or hold queued ones back", api.Suspend),
		changeCommand("resume", "Queue suspended jobs again, perhaps with new limits", api.Resume),
		changeCommand("retry", "Start failed or cancelled jobs from the beginning", api.Retry),
		changeCommand("limit", "Change jobs' limits, even as they run", api.Limit),
		saveCommand(), renameCommand(), cleanCommand(),
	}
}

func idsCommand[Request any](use, short string, p api.Procedure[Request, api.Nothing], request func(api.Selection) Request) *cobra.Command {
	return &cobra.Command{
		Use:   use,
		Short: short,
		Args:  cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ids, err := joblist.IDs(args)
			if err == nil {
				_, err = call(cmd, p, request(api.Selection{IDs: ids}))
			}
			return err
		},
	}
}

func selectionCommand(name, short string, p api.Procedure[api.Selection, api.Nothing]) *cobra.Command {
	return idsCommand(name+" ID...", short, p, func(s api.Selection) api.Selection { return s })
}

func changeCommand(name, short string, p api.Procedure[api.Change, api.Nothing]) *cobra.Command {
	var limits queue.Limits
	cmd := idsCommand(name+" ID... [flags]", short, p, func(s api.Selection) api.Change { return api.Change{Selection: s, Limits: limits} })
	jobLimitFlags(cmd, &limits)
	return cmd
}

func saveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "save ID FILE",
		Short: "Write an image of a job, which goes on",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := oneID(args[0])
			if err != nil {
				return err
			}
			dir, err := os.Getwd()
			if err == nil {
				_, err = call(cmd, api.Save, api.SaveRequest{ID: id, Path: queue.Text(spool.Resolve(queue.Text(dir), args[1]))})
			}
			return err
		},
	}
}

func renameCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rename ID NAME",
		Short: "Give a job another name",
		Args:  cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := oneID(args[0])
			if err == nil {
				_, err = call(cmd, api.Rename, api.Renaming{ID: id, Name: queue.Text(args[1])})
			}
			return err
		},
	}
}

func cleanCommand() *cobra.Command {
	var request api.CleanRequest
	cmd := &cobra.Command{
		Use:   "clean [--older-than DURATION]",
		Short: "Remove jobs that have ended, with their logs and images",
		Long: `Remove jobs that have ended, with their logs and images.

The jobs of one submission are removed together, once all have ended. For the
daemon's own user, it removes everyone's.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cleaned, err := call(cmd, api.Clean, request)
			if err == nil {
				console{}.Note(fmt.Sprint("jobs removed: ", cleaned.Count))
			}
			return err
		},
	}
	cmd.Flags().Var((*quantity.Interval)(&request.Age), "older-than", "only those that ended this long ago, such as 168h")
	return cmd
}
