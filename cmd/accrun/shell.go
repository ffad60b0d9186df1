package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/shell"
)

func shellCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "shell",
		Short: "Control jobs with MOBA's command interpreter",
		Long: `Control jobs with MOBA's command interpreter. Type help in it for the commands.

Without a terminal it runs every line of its input, and fails if any did.`,
		Example: `  accrun shell
  echo 'start ./sim@west input.csv' | accrun shell`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := api.FindDir()
			if err != nil {
				return err
			}
			s := shell.Shell{
				Client: api.Client{Dir: dir, Start: api.StartDaemon},
				Accrun: runInShell, Commands: shellCommands(cmd.Root()), Out: os.Stdout, Complain: console{}.Error,
			}
			if atTerminal() {
				return s.Converse(cmd.Context(), os.Stdin)
			} else if !s.Script(cmd.Context(), os.Stdin) {
				return exitCode(runner.ExitError)
			}
			return nil
		},
	}
}

// runInShell builds the commands afresh, so that no flag lingers from an earlier line.
func runInShell(ctx context.Context, args ...string) error {
	root := rootCommand()
	root.SetArgs(args)
	if err := root.ExecuteContext(ctx); !errors.Is(err, exitCode(0)) {
		return err
	}
	return nil
}

// shellCommands names the commands that only call the daemon, and so leave the shell's process as it was.
func shellCommands(root *cobra.Command) (names []string) {
	for _, cmd := range root.Commands() {
		if !cmd.Hidden && (cmd.GroupID == queueGroup || cmd.GroupID == clusterGroup || slices.Contains([]string{"moves", "quota"}, cmd.Name())) {
			names = append(names, cmd.Name())
		}
	}
	return names
}
