package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/acc/acc/bench/results"
)

func diffCommand() *cobra.Command {
	maxIncrease := results.Percent(1)
	cmd := &cobra.Command{
		Use:   "diff OLD.json NEW.json",
		Short: "Compare the units and bytes of two runs",
		Long: `Diff compares the units and bytes in two files from accbench --json.

Exit status: 1 a count grew by more than --max-increase; 2 accbench failed.`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			before, errBefore := results.ReadFile(args[0])
			after, errAfter := results.ReadFile(args[1])
			if err := errors.Join(errBefore, errAfter); err != nil {
				return err
			}
			diff, err := results.Compare(before, after)
			if err != nil {
				return err
			}
			if err := diff.WriteText(cmd.OutOrStdout()); err != nil {
				return err
			}
			return diff.Check(maxIncrease)
		},
	}
	cmd.Flags().Var(&maxIncrease, "max-increase", "fail if a count grew by more than this")
	return cmd
}
