package main

import (
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/files"
	"github.com/acc/acc/runner/program"
	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/verify"
)

func verifyCommand() *cobra.Command {
	var log console
	var exec string
	moves := quantity.Count(20)
	cmd := &cobra.Command{
		Use:   "verify [flags] [--] PROGRAM [ARGS]",
		Short: "Find out whether a program survives being moved",
		Long: `Find out whether a program survives being moved.

It is run unbroken, then again with many saves and restores, and its standard
output and exit status are compared. Whatever else it does, it does each time.

The exit status is 0 if it survives, 1 if not, and 125 if accrun failed.`,
		Example: `  accrun verify ./job small-input.csv
  accrun verify --moves 200 ./job < small-input.csv`,
		Args: needsProgram,
		RunE: func(cmd *cobra.Command, args []string) error {
			binary, err := program.Open(args[0])
			if err != nil {
				return err
			}
			defer binary.Close()
			inherited, err := files.Inherited()
			if err != nil {
				return err
			}
			ctx, cancel := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
			defer cancel()
			verdict, err := verify.Program(ctx, runner.Command{Binary: binary, Args: args, Env: os.Environ()},
				verify.Options{Moves: min(uint64(moves), 1<<32), Exec: strings.Fields(exec), Files: inherited, Note: log.Note})
			if err != nil {
				return err
			}
			fmt.Println(strings.Join(verdict.Lines, "\n"))
			if !verdict.Survives {
				return exitCode(1)
			}
			return nil
		},
	}
	cmd.Flags().Var(&moves, "moves", "move it about this many times")
	cmd.Flags().StringVar(&exec, "exec", "", execUsage)
	cmd.Flags().BoolVar(&log.quiet, "quiet", false, "print only the verdict")
	cmd.Flags().SetInterspersed(false)
	return cmd
}
