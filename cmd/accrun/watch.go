package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/joblist"
	"github.com/acc/acc/runner/queue"
)

func lsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "ls [--json] [ID...]",
		Short:   "List your jobs, with why each waits or has ended",
		Example: "  accrun ls\n  accrun ls --json 10-200",
		RunE: func(cmd *cobra.Command, args []string) error {
			ids, err := joblist.IDs(args)
			if err != nil {
				return err
			}
			listing, err := call(cmd, api.List, api.Selection{IDs: ids})
			if err != nil {
				return err
			}
			return printTable(listing, listing.Jobs, asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printTable(table interface{ WriteText(io.Writer) error }, rows any, asJSON bool) error {
	if asJSON {
		return json.NewEncoder(os.Stdout).Encode(rows)
	}
	return table.WriteText(os.Stdout)
}

func logsCommand() *cobra.Command {
	var request api.LogRequest
	cmd := &cobra.Command{
		Use:     "logs [-f] ID",
		Short:   "Print a job's standard output and error, to the same streams",
		Example: "  accrun logs -f 7",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.ID, err = oneID(args[0]); err != nil {
				return err
			}
			for more := true; more; {
				chunk, err := call(cmd, api.Logs, request)
				if err != nil {
					return err
				}
				for i, stream := range []*os.File{os.Stdout, os.Stderr} {
					if _, err := stream.Write(chunk.Data[i]); err != nil {
						return err
					}
					request.Offsets[i] += int64(len(chunk.Data[i]))
				}
				more = chunk.More
			}
			return nil
		},
	}
	cmd.Flags().BoolVarP(&request.Follow, "follow", "f", false, "go on until the job has ended")
	return cmd
}

func oneID(arg string) (queue.ID, error) {
	ids, err := joblist.Numbers[queue.ID](arg, 1)
	if err != nil {
		return 0, fmt.Errorf("job id: %w", err)
	}
	return ids[0], nil
}

func waitCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "wait [ID...]",
		Short:   "Wait for jobs to end or to pass a limit",
		Example: "  accrun wait $(accrun submit ./sim)",
		Long: `Wait for jobs to end or to pass a limit.

With one id, the exit status is that job's. With several, it is 1 unless all are
done. With none, it waits for all of yours and the status is 0.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			ids, err := joblist.IDs(args)
			if err != nil {
				return err
			}
			listing, err := call(cmd, api.Wait, api.Selection{IDs: ids})
			if err != nil {
				return err
			}
			status := 0
			for _, j := range listing.Jobs {
				if j.State == queue.Done {
					continue
				}
				console{}.Note(fmt.Sprintf("job %d: %s", j.ID, api.Printable(j.Reason)))
				if status = min(1, len(ids)); len(ids) == 1 && j.ExitCode != nil {
					status = *j.ExitCode
				}
			}
			return exitCode(status)
		},
	}
}
