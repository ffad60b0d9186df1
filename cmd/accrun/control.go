package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/joblist"
	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/queue"
	"github.com/acc/acc/runner/spool"
)

func controlCommands() []*cobra.Command {
	return []*cobra.Command{
		selectionCommand("cancel", "End jobs, with every process that they started", "7 10-200", api.Cancel),
		selectionCommand("suspend", "Save jobs to disk and free their slots, or hold queued ones back", "7", api.Suspend),
		changeCommand("resume", "Queue suspended jobs again, perhaps with new limits", "7 --time 12h", api.Resume),
		changeCommand("retry", "Start failed or cancelled jobs from the beginning", "7 --mem 4G", api.Retry),
		changeCommand("limit", "Change jobs' limits, even as they run", "7 --cpu 50% --fuel none", api.Limit),
		saveCommand(), renameCommand(), cleanCommand(),
	}
}

func idsCommand[Request any](use, short, example string, p api.Procedure[Request, api.Nothing], request func(api.Selection) Request) *cobra.Command {
	return &cobra.Command{
		Use:     use,
		Short:   short,
		Example: "  accrun " + strings.Fields(use)[0] + " " + example,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ids, err := joblist.IDs(args)
			if err == nil {
				_, err = call(cmd, p, request(api.Selection{IDs: ids}))
			}
			return err
		},
	}
}

func selectionCommand(name, short, example string, p api.Procedure[api.Selection, api.Nothing]) *cobra.Command {
	return idsCommand(name+" ID...", short, example, p, func(s api.Selection) api.Selection { return s })
}

func changeCommand(name, short, example string, p api.Procedure[api.Change, api.Nothing]) *cobra.Command {
	var limits queue.Limits
	cmd := idsCommand(name+" ID... [flags]", short, example, p, func(s api.Selection) api.Change { return api.Change{Selection: s, Limits: limits} })
	jobLimitFlags(cmd, &limits)
	return cmd
}

func saveCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "save ID FILE",
		Short:   "Write an image of a job, which goes on",
		Example: "  accrun save 7 sim.image",
		Args:    cobra.ExactArgs(2),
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
		Use:     "rename ID NAME",
		Short:   "Give a job another name",
		Example: "  accrun rename 7 baseline",
		Args:    cobra.ExactArgs(2),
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
		Use:     "clean [--older-than DURATION]",
		Short:   "Remove jobs that have ended, with their logs and images",
		Example: "  accrun clean --older-than 168h",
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
