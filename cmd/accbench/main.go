// Accbench measures what metering and checkpoints cost, against plain Go.
// See docs/accbench.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/acc/acc/bench/results"
)

const (
	exitOverLimit   = 1
	exitFailed      = 2
	exitWrongOutput = 3
	exitTooNoisy    = 4
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	root := measureCommand()
	root.AddCommand(diffCommand())
	root.SilenceErrors, root.SilenceUsage = true, true
	root.CompletionOptions.DisableDefaultCmd = true
	err := root.ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "accbench:", err)
		os.Exit(exitStatus(err))
	}
}

// exitStatus picks the gravest of the verdicts in err.
func exitStatus(err error) int {
	switch {
	case errors.Is(err, results.ErrWrongOutput):
		return exitWrongOutput
	case errors.Is(err, results.ErrTooSlow), errors.Is(err, results.ErrIncrease):
		return exitOverLimit
	case errors.Is(err, results.ErrTooNoisy):
		return exitTooNoisy
	}
	return exitFailed
}
