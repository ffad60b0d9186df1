package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/metrics"
	"github.com/acc/acc/runner/ui"
)

func uiCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "ui [--listen ADDRESS]",
		Short: "Serve a live web page of the hosts and jobs, and print its address",
		Long: `Serve a live web page of the hosts and jobs, and print its address.

The page acts as you. Its address holds a token, so keep that to yourself. Jobs
started from it get this directory and environment.`,
		Example: `  accrun ui
  ssh -L 8080:127.0.0.1:8080 -t head accrun ui --listen 127.0.0.1:8080`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			listener, err := ui.Listen(address)
			if err != nil {
				return fmt.Errorf("--listen: %w", err)
			}
			defer func() { _ = listener.Close() }()
			var inherited api.Submission
			if err := inherit(&inherited); err != nil {
				return err
			}
			if _, err := call(cmd, api.Survey, api.SurveyRequest{}); err != nil {
				return err
			}
			dir, err := api.FindDir()
			if err != nil {
				return err
			}
			server := ui.New(api.Client{Dir: dir}, inherited) // an open page must not undo a shutdown
			return serveHTTP(listener, server, server.URL(listener.Addr()))
		},
	}
	cmd.Flags().StringVar(&address, "listen", "127.0.0.1:0", "a loopback `ADDRESS`; port 0 is any that is free")
	return cmd
}

func metricsCommand() *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use:   "metrics [--listen ADDRESS]",
		Short: "Print the cluster's figures for Prometheus, or serve them",
		Example: `  accrun metrics
  accrun metrics --listen 127.0.0.1:9464`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := api.FindDir()
			if err != nil {
				return err
			}
			client := api.Client{Dir: dir} // a scrape must not hide a dead daemon by starting another
			if address == "" {
				text, err := metrics.Gather(cmd.Context(), client)
				if err == nil {
					_, err = os.Stdout.Write(text)
				}
				return err
			}
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return fmt.Errorf("--listen: %w", err)
			}
			return serveHTTP(listener, metrics.Handler(client), "http://"+listener.Addr().String()+"/metrics")
		},
	}
	cmd.Flags().StringVar(&address, "listen", "", "serve /metrics on this `ADDRESS`, to anyone who can reach it")
	return cmd
}

func serveHTTP(listener net.Listener, handler http.Handler, url string) error {
	if _, err := fmt.Println(url); err != nil {
		return err
	}
	return (&http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}).Serve(listener)
}
