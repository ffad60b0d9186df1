// Accrund is the daemon of accrun's queue, which accrun serve becomes. It is an
// executable of its own so that etcd does not slow the start of every accrun.
// See docs/queue.md.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/daemon"
	"github.com/acc/acc/runner/files"
	"github.com/acc/acc/runner/quantity"
)

func main() {
	config := daemon.Config{Turn: time.Minute, Log: log.New(os.Stderr, "accrun: ", 0)}
	cmd := &cobra.Command{
		Use:   "serve [flags]",
		Short: "Run the queue's daemon in the foreground",
		Long: `Run the queue's daemon in the foreground, for the folder that ACCRUN_DIR names.

Run as root, it serves every user. SIGTERM ends it, and jobs go on. The host's
quota is remembered from one start to the next.`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "accrun serve"},
		Args:          cobra.NoArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          func(*cobra.Command, []string) error { return serve(config) },
	}
	host, _ := os.Hostname()
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&config.Name, "name", host, "the host's `NAME` in the queue")
	flags.Var((*quantity.Count)(&config.Quota.Slots), "slots", "most jobs at once (at first, the number of cores)")
	flags.Var((*quantity.Share)(&config.Quota.CPU), "cpu", "most that running jobs' --cpu may add up to (at first, every core)")
	flags.Var((*quantity.Size)(&config.Quota.Mem), "mem", "most that running jobs' --mem may add up to (at first, all memory)")
	flags.Var((*quantity.Interval)(&config.Turn), "turn", "how long a movable job keeps a slot that users must take turns at")
	flags.BoolVar(&config.Private, "private", false, "even as root, do not open the folder to other users")

	if err := cmd.Execute(); errors.Is(err, daemon.ErrBusy) {
		config.Log.Print(err)
		os.Exit(api.ExitBusy)
	} else if err != nil {
		config.Log.Print(err)
		os.Exit(runner.ExitError)
	}
}

func serve(config daemon.Config) (err error) {
	if config.Dir, err = api.FindDir(); err != nil {
		return err
	}
	if _, err := files.Withhold(); err != nil { // or users' jobs would have them
		return err
	}
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a lost log is no reason to stop
	ctx, cancel := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	defer cancel()
	return daemon.Serve(ctx, config)
}
