package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/remote"
)

func clusterCommands() []*cobra.Command {
	return []*cobra.Command{tokenCommand(), hostsCommand(), moveCommand(), forkCommand(), pinCommand(), drainCommand(), guestCommand()}
}

func tokenCommand() *cobra.Command {
	var request api.TokenRequest
	cmd := &cobra.Command{
		Use:   "token [--expires DURATION]",
		Short: "Print a token with which other hosts can join",
		Long: `Print a token with which other hosts can join, until it expires.

A daemon that has listened only on this machine now also listens on the network.
Whoever has the token can become a host, and hosts trust each other fully.`,
		Example: `  accrun token
  accrun serve --join TOKEN      # on the other host`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			invitation, err := call(cmd, api.Token, request)
			if err != nil {
				return err
			}
			console{}.Note("hosts can join at " + strings.Join(invitation.Addresses, ", "))
			_, err = fmt.Println(invitation.Token)
			return err
		},
	}
	cmd.Flags().Var((*quantity.Interval)(&request.Life), "expires", "how long it is good for (default 1h)")
	return cmd
}

func hostsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "hosts [--json]",
		Short:   "List the hosts, or remove one",
		Example: "  accrun hosts\n  accrun hosts remove old-lab-3",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			listing, err := call(cmd, api.Hosts, api.Nothing{})
			if err != nil {
				return err
			}
			return printTable(listing, listing.Hosts, asJSON)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.AddCommand(&cobra.Command{
		Use:   "remove HOST",
		Short: "Take a host out of the cluster for good",
		Long: `Take a host out of the cluster for good. The others then refuse its key.

It must be down, or have no job that needs it. Jobs whose home it was fail.`,
		Example: "  accrun drain old-lab-3 && accrun hosts remove old-lab-3",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, err := call(cmd, api.Remove, api.HostName{Host: args[0]})
			return err
		},
	})
	return cmd
}

func needsJobAndHost(cmd *cobra.Command, args []string) error {
	if len(args) != 2 {
		return usageError(cmd, errors.New("name a job and a host"))
	}
	return nil
}

func moveCommand() *cobra.Command {
	var request api.MoveRequest
	cmd := &cobra.Command{
		Use:   "move [--rehome] ID HOST",
		Short: "Move a job to another host, even as it runs",
		Long: `Move a job to another host, even as it runs.

Its files, connections and children stay at its home, where a deputy serves them.
If the move fails, the job goes on where it was. One that is queued or suspended
will go on at that host.`,
		Example: "  accrun move 7 lab-2",
		Args:    needsJobAndHost,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.ID, err = oneID(args[0]); err != nil {
				return err
			}
			request.Host = args[1]
			moved, err := call(cmd, api.Move, request)
			if err == nil && moved.Pause != 0 {
				console{}.Note(fmt.Sprintf("job %d is on %s: it stood still for %v, while %v crossed the network",
					request.ID, request.Host, moved.Pause.Round(100*time.Microsecond), quantity.Size(moved.Bytes)))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&request.Rehome, "rehome", false, "make that host its home: the job then sees the files there")
	return cmd
}

func forkCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "fork ID HOST",
		Short:   "Start a copy of a job, as it is now, and print the copy's id",
		Example: "  accrun fork 7 lab-2",
		Args:    needsJobAndHost,
		RunE: func(cmd *cobra.Command, args []string) error {
			id, err := oneID(args[0])
			if err != nil {
				return err
			}
			copied, err := call(cmd, api.Fork, api.ForkRequest{Token: rand.Text(), ID: id, Host: args[1]})
			if err == nil {
				_, err = fmt.Println(copied.First)
			}
			return err
		},
	}
}

func pinCommand() *cobra.Command {
	var undo bool
	cmd := idsCommand("pin [--undo] ID...", "Keep the balancer from moving jobs", "7", api.Pin,
		func(s api.Selection) api.PinRequest { return api.PinRequest{Selection: s, Undo: undo} })
	cmd.Flags().BoolVar(&undo, "undo", false, "let it move them again")
	return cmd
}

func drainCommand() *cobra.Command {
	var request api.DrainRequest
	cmd := &cobra.Command{
		Use:   "drain [--undo] HOST",
		Short: "Move every job off a host, and let no other come",
		Long: `Move every job off a host, and let no other come.

A job for which no host has room is saved and requeued. The jobs that still need
the host are listed: those that cannot be moved, and those whose files it has.`,
		Example: "  accrun drain lab-2\n  accrun drain --undo lab-2",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			request.Host = args[0]
			drained, err := call(cmd, api.Drain, request)
			if err != nil {
				return err
			}
			for _, line := range drained.Left {
				console{}.Note(api.Printable(line))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&request.Undo, "undo", false, "let jobs come again")
	return cmd
}

func guestCommand() *cobra.Command {
	return &cobra.Command{
		Use:    remote.GuestCommand + " FOLDER",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE:   func(_ *cobra.Command, args []string) error { return remote.Main(remote.Cache(args[0])) },
	}
}
