package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/program"
)

const exitStatuses = `

The exit status is the program's own; 75 if it was saved and stopped; 124 if it
passed a limit; 125 if accrun failed.`

func runCommand() *cobra.Command {
	var flags hostFlags
	var resume bool
	cmd := &cobra.Command{
		Use:   "run [flags] [--] PROGRAM [ARGS]",
		Short: "Run a program, with limits and checkpoints",
		Long: `Run a program, with limits and checkpoints.

With --image, SIGTERM saves and stops it, and SIGUSR1 saves it and lets it go on.` + exitStatuses,
		Example: `  accrun run --fuel 5e9 --mem 512M ./job input.csv
  accrun run --continue --image job.image --every 10m ./job input.csv`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := needsProgram(cmd, args); err != nil {
				return flags.conclude(runner.Failed(err))
			}
			return flags.host(flags.image != "", func(config runner.Config) runner.Report {
				binary, err := program.Open(args[0])
				if err != nil {
					return runner.Failed(err)
				}
				defer binary.Close()
				command := runner.Command{Binary: binary, Args: args, Env: os.Environ()}
				if resume {
					return runner.Continue(cmd.Context(), command, config)
				}
				return runner.Run(cmd.Context(), command, config)
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().BoolVar(&resume, "continue", false, "go on from where an earlier run of this command got to, or start")
	cmd.Flags().SetInterspersed(false) // flags after the program are its own
	return cmd
}

func restoreCommand() *cobra.Command {
	var flags hostFlags
	var binary string
	cmd := &cobra.Command{
		Use:   "restore [flags] IMAGE",
		Short: "Go on from an image, in a fresh process",
		Long: `Go on from an image, in a fresh process.

Checkpoints replace the image, unless --image names another. The job keeps its
limits and --every unless they are given again; "none" lifts one.` + exitStatuses,
		Example: `  accrun restore job.image
  accrun restore --fuel 10G --image later.image job.image
  accrun restore --binary ./job-arm64 job.image`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := needsImage(cmd, args); err != nil {
				return flags.conclude(runner.Failed(err))
			}
			return flags.host(true, func(config runner.Config) runner.Report {
				if binary != "" {
					var err error
					if config.Binary, err = program.OpenFile(binary); err != nil {
						return runner.Failed(err)
					}
					defer config.Binary.Close()
				}
				return runner.Restore(cmd.Context(), args[0], config)
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().StringVar(&binary, "binary", "", "go on in this `FILE`, the same program built for another CPU")
	return cmd
}
