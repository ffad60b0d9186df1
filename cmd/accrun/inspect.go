package main

import (
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/acc/acc/runner/inspect"
)

func inspectCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "inspect [--json] IMAGE",
		Short: "Check an image and show its usage, open files, stacks and heap",
		Example: `  accrun inspect job.image
  accrun inspect --json job.image | jq .usage.units`,
		DisableFlagsInUseLine: true,
		Args:                  needsImage,
		RunE: func(_ *cobra.Command, args []string) error {
			contents, err := inspect.Read(args[0])
			if err != nil {
				return err
			}
			if asJSON {
				return contents.WriteJSON(os.Stdout)
			}
			return contents.WriteText(os.Stdout, time.Now())
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
