package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/joblist"
	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/top"
)

func topCommand() *cobra.Command {
	var once bool
	every := quantity.Interval(time.Second)
	cmd := &cobra.Command{
		Use:   "top [flags]",
		Short: "Show the hosts, moves and jobs, live",
		Example: `  accrun top
  accrun top --once`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := api.FindDir()
			if err != nil {
				return err
			}
			client := api.Client{Dir: dir, Start: api.StartDaemon}
			if once || !atTerminal() {
				return top.Print(cmd.Context(), client, os.Stdout)
			}
			return top.Run(cmd.Context(), client, os.Stdin, os.Stdout, max(time.Duration(every), 100*time.Millisecond))
		},
	}
	cmd.Flags().Var(&every, "every", "the time between frames")
	cmd.Flags().BoolVar(&once, "once", false, "print one frame, as happens without a terminal")
	return cmd
}

func atTerminal() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd()))
}

func movesCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "moves [--json] [ID...]",
		Short:   "List the latest moves of your jobs, with the reason for each",
		Example: "  accrun moves 7",
		RunE: func(cmd *cobra.Command, args []string) error {
			ids, err := joblist.IDs(args)
			if err != nil {
				return err
			}
			listing, err := call(cmd, api.Moves, api.Selection{IDs: ids})
			if err != nil {
				return err
			}
			return printTable(listing, listing.Moves, asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
