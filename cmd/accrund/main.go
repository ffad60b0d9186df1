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
name, quota and place in a cluster are remembered from one start to the next.`,
		Example: `  accrun serve --slots 8
  accrun serve --name lab-2 --join TOKEN`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "accrun serve"},
		Args:          cobra.NoArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          func(*cobra.Command, []string) error { return serve(config) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&config.Name, "name", "", "the host's `NAME` in the cluster (at first, the machine's)")
	flags.Var((*quantity.Count)(&config.Quota.Slots), "slots", "most jobs at once (at first, the number of cores)")
	flags.Var((*quantity.Share)(&config.Quota.CPU), "cpu", "most that running jobs' --cpu may add up to (at first, every core)")
	flags.Var((*quantity.Size)(&config.Quota.Mem), "mem", "most that running jobs' --mem may add up to (at first, all memory)")
	flags.Var((*quantity.Interval)(&config.Turn), "turn", "how long a movable job keeps a slot that users must take turns at")
	flags.StringVar(&config.Listen, "listen", "", "the `HOST:PORT` where other hosts reach this one (at first, none until it joins or makes a token)")
	flags.StringVar(&config.Join, "join", "", "join the cluster that made this `TOKEN`")
	flags.StringArrayVar(&config.Shared, "shared", nil, "a `FOLDER` that is the same on each host that declares it; repeat it, or give none")
	flags.Var((*quantity.Interval)(&config.Lease), "lease", "as the controller, how long until a silent host counts as down (at first, 15s)")
	flags.StringVar(&config.Balance, "balance", "", "as the controller, whether to move jobs from busy hosts: `on|off` (at first, on)")
	flags.StringSliceVar(&config.Etcd.URLs, "etcd", nil, "keep the cluster's state in the etcd at these `URLS`, and stand for controller")
	flags.StringVar(&config.Etcd.CACert, "etcd-cacert", "", "the `FILE` with the authority of that etcd's certificates")
	flags.StringVar(&config.Etcd.Cert, "etcd-cert", "", "the `FILE` with this host's certificate for it")
	flags.StringVar(&config.Etcd.Key, "etcd-key", "", "the `FILE` with that certificate's key")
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
