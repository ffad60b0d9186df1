package main

import (
	"errors"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/keeper"
	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/spool"
)

// call calls the daemon, which it starts if there is none.
func call[Request, Response any](cmd *cobra.Command, p api.Procedure[Request, Response], request Request) (*Response, error) {
	dir, err := api.FindDir()
	if err != nil {
		return nil, err
	}
	return api.Call(cmd.Context(), api.Client{Dir: dir, Start: api.StartDaemon}, p, request)
}

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "serve [flags]",
		Short:              "Run the queue's daemon in the foreground",
		DisableFlagParsing: true,
		RunE: func(_ *cobra.Command, args []string) error {
			path, err := api.Companion("accrund")
			if err != nil {
				return err
			}
			return os.NewSyscallError(path, syscall.Exec(path, append([]string{path}, args...), os.Environ()))
		},
	}
}

func keepCommand() *cobra.Command {
	return &cobra.Command{
		Use:    keeper.Command + " FOLDER",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(_ *cobra.Command, args []string) error { return keeper.Keep(spool.Spool(args[0])) },
	}
}

func shutdownCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "shutdown",
		Short:   "Stop the daemon; no job is lost",
		Example: "  accrun shutdown",
		Long: `Stop the daemon; no job is lost.

Movable jobs are saved and requeued. Others run to their end, and the next daemon
collects their results.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := api.FindDir()
			if err == nil {
				_, err = api.Call(cmd.Context(), api.Client{Dir: dir}, api.Shutdown, api.Nothing{})
			}
			if errors.Is(err, api.ErrNoDaemon) {
				console{}.Note(err.Error())
				return nil
			}
			return err
		},
	}
}

func quotaCommand() *cobra.Command {
	var request api.QuotaRequest
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "quota [--user NAME] [flags]",
		Short: "Show or change the quotas of the host and its users",
		Example: `  accrun quota --slots 8
  accrun quota --user ada --share 2 --mem 64G`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			tree, err := call(cmd, api.Quota, request)
			if err != nil {
				return err
			}
			return printTable(tree, tree.Nodes, asJSON)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&request.User, "user", "", "change the quota of the user with this `NAME`, not the host's")
	flags.Var((*quantity.Count)(&request.Quota.Slots), "slots", "most jobs at once")
	flags.Var((*quantity.Share)(&request.Quota.CPU), "cpu", "most that running jobs' --cpu may add up to")
	flags.Var((*quantity.Size)(&request.Quota.Mem), "mem", "most that running jobs' --mem may add up to")
	flags.Var((*quantity.Count)(&request.Quota.Share), "share", "the user's weight when slots are divided (at first, 1)")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
