// Accrun runs a program that accbuild has built: it meters it, holds it to
// limits, saves it to an image and restores it. It also queues jobs.
// See docs/accrun.md and docs/queue.md.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acc/acc/runner"
)

func main() {
	root := rootCommand()
	root.SetArgs(shieldSbatchOptions(os.Args[1:]))
	err := root.Execute()
	if code, ok := errors.AsType[exitCode](err); ok {
		os.Exit(int(code))
	} else if err != nil {
		console{}.Error(err)
		os.Exit(runner.ExitError)
	}
}

const queueGroup, clusterGroup = "The queue:", "The cluster:"

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "accrun",
		Short: "Meter, limit, save, restore and queue programs that accbuild has built",
		Example: `  accbuild -o job .
  accrun run --image job.image --every 10m ./job
  accrun restore job.image
  accrun submit ./job`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(usageError)
	cobra.EnableCommandSorting = false
	addGroup(root, "One program:", runCommand(), restoreCommand(), inspectCommand(), verifyCommand(), slurmJobCommand())
	addGroup(root, queueGroup, append([]*cobra.Command{withSlurm(submitCommand()), lsCommand(), logsCommand(), waitCommand()}, controlCommands()...)...)
	addGroup(root, clusterGroup, clusterCommands()...)
	addGroup(root, "Watching:", uiCommand(), topCommand(), shellCommand(), movesCommand(), metricsCommand())
	addGroup(root, "The daemon:", serveCommand(), quotaCommand(), shutdownCommand(), keepCommand())
	addCompletions(root)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// An exitCode ends a command that has already said all it has to.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprint("exit status ", int(c)) }

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w (see %s --help)", err, cmd.CommandPath())
}

func needsProgram(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return usageError(cmd, errors.New("name a program"))
	}
	return nil
}

func needsImage(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return usageError(cmd, errors.New("name one image"))
	}
	return nil
}

// A console prints accrun's own lines, to stderr.
type console struct{ quiet bool }

func (c console) Note(line string) {
	if !c.quiet {
		fmt.Fprintln(os.Stderr, "accrun:", line)
	}
}

func (console) Error(err error) {
	fmt.Fprintln(os.Stderr, "accrun:", strings.TrimSpace(err.Error()))
}
