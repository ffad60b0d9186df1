package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/acc/acc/runner/api"
)

// addCompletions completes each ID and HOST that a command's usage line names.
func addCompletions(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		if addCompletions(cmd); strings.Contains(cmd.Use, "ID") || strings.Contains(cmd.Use, "HOST") {
			cmd.ValidArgsFunction = completeOperand
		}
		for flag, complete := range map[string]cobra.CompletionFunc{"host": completeHost, "after": completeID} {
			if cmd.Flags().Lookup(flag) != nil {
				_ = cmd.RegisterFlagCompletionFunc(flag, complete) // it exists, and has none
			}
		}
	}
}

func completeOperand(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	operands := slices.DeleteFunc(strings.Fields(cmd.Use)[1:], func(word string) bool { return strings.HasPrefix(word, "[-") || word == "[flags]" })
	operand := ""
	if len(args) < len(operands) {
		operand = operands[len(args)]
	} else if last := operands[len(operands)-1]; strings.Contains(last, "...") {
		operand = last
	}
	switch strings.Trim(operand, "[].") {
	case "ID":
		return completeID(cmd, args, prefix)
	case "HOST":
		return completeHost(cmd, args, prefix)
	case "FILE":
		return nil, cobra.ShellCompDirectiveDefault
	}
	return nil, cobra.ShellCompDirectiveNoFileComp
}

func completeID(cmd *cobra.Command, args []string, prefix string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, j := range glance(cmd).Jobs {
		if id := fmt.Sprint(j.ID); strings.HasPrefix(id, prefix) && !slices.Contains(args, id) {
			ids = append(ids, cobra.CompletionWithDesc(id, fmt.Sprint(j.State, ": ", api.Printable(j.Name))))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func completeHost(cmd *cobra.Command, _ []string, prefix string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	for _, h := range glance(cmd).Hosts {
		if strings.HasPrefix(h.Name, prefix) {
			names = append(names, cobra.CompletionWithDesc(api.Printable(h.Name), fmt.Sprintf("%s, %d of %d slots in use", h.State, h.Running, h.Slots)))
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// glance neither starts a daemon nor keeps a prompt waiting. If it fails, there is nothing to offer.
func glance(cmd *cobra.Command) *api.Overview {
	ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
	defer cancel()
	if dir, err := api.FindDir(); err == nil {
		if o, err := api.Call(ctx, api.Client{Dir: dir}, api.Survey, api.SurveyRequest{Most: 500}); err == nil {
			return o
		}
	}
	return new(api.Overview)
}
