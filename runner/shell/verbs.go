package shell

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/acc/acc/runner/api"
	"github.com/acc/acc/runner/quantity"
)

type action func(ctx context.Context, s *Shell, args []string) error

type verb struct {
	name, arguments, summary string
	// least and most bound the number of arguments.
	least, most int
	run         action
}

const many = -1

func verbs() []verb {
	return []verb{
		{"list", "[ID...]", "list jobs", 0, many, alias("ls")},
		{"start", "PROGRAM[@HOST] [ARGS]", "queue a job, and print its id", 1, many, start},
		{"stop", "ID...", "cancel jobs", 1, many, alias("cancel")},
		{"stopall", "", "cancel all your jobs", 0, 0, stopAll},
		{"suspend", "ID...", "save jobs, and free their slots", 1, many, alias("suspend")},
		{"resume", "ID...", "let them go on", 1, many, alias("resume")},
		{"move", "ID HOST", "move a job", 2, many, alias("move")},
		{"fork", "ID HOST", "start a copy of a job as it is now", 2, many, alias("fork")},
		{"name", "ID NAME", "rename a job", 2, 2, alias("rename", "--")},
		{"write", "ID FILE", "write an image of a job, which goes on", 2, 2, alias("save", "--")},
		{"read", "FILE...", "start a job from each image", 1, many, read},
		{"property", "[NAME]", "show the properties whose names start so", 0, 1, property},
		{"run", "gc", "make the daemon collect its garbage", 1, 1, collect},
		{"halt", "", "shut the daemon down, and quit", 0, 0, halt},
		{"help", "[COMMAND...]", "explain commands", 0, many, help},
		{"quit", "", "leave; jobs go on", 0, 0, func(context.Context, *Shell, []string) error { return errQuit }},
	}
}

func alias(command ...string) action {
	return func(ctx context.Context, s *Shell, args []string) error {
		return s.Accrun(ctx, slices.Concat(command, args)...)
	}
}

func start(ctx context.Context, s *Shell, args []string) error {
	program, host := args[0], ""
	if at := strings.LastIndex(program, "@"); at > 0 && !strings.Contains(program[at:], "/") {
		if _, err := exec.LookPath(program); err != nil { // or the @ is part of its name
			program, host = program[:at], program[at+1:]
		}
	}
	return alias("submit", "--host="+host, "--", program)(ctx, s, args[1:])
}

// stopAll spares other users' jobs, even for root.
func stopAll(ctx context.Context, s *Shell, _ []string) error {
	o, err := api.Call(ctx, s.Client, api.Survey, api.SurveyRequest{})
	if err != nil {
		return err
	}
	listing, err := api.Call(ctx, s.Client, api.List, api.Selection{})
	if err != nil {
		return err
	}
	var own api.Selection
	for _, j := range slices.Backward(listing.Jobs) {
		if j.User == o.User && !j.State.Ended() {
			own.IDs = append(own.IDs, j.ID)
		}
	}
	if len(own.IDs) > 0 {
		_, err = api.Call(ctx, s.Client, api.Cancel, own)
	}
	return err
}

func read(ctx context.Context, s *Shell, files []string) (err error) {
	for _, file := range files {
		err = errors.Join(err, s.Accrun(ctx, "submit", "--from="+file))
	}
	return err
}

func property(ctx context.Context, s *Shell, args []string) error {
	o, err := api.Call(ctx, s.Client, api.Survey, api.SurveyRequest{Measure: true})
	if err != nil {
		return err
	}
	all, prefix := propertiesOf(o), strings.Join(args, "")
	all["queue.dir"] = string(s.Client.Dir)
	all["user.dir"], _ = os.Getwd() // one that has been removed is shown as empty
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(all)) {
		if strings.HasPrefix(name, prefix) {
			text.WriteString(api.Printable(name) + "=" + api.Printable(all[name]) + "\n")
		}
	}
	if text.Len() == 0 {
		return fmt.Errorf("no property starts with %.40q: property alone lists them", prefix)
	}
	_, err = fmt.Fprint(s.Out, &text)
	return err
}

func propertiesOf(o *api.Overview) map[string]string {
	all := map[string]string{"user.name": o.User}
	for _, state := range api.States() {
		all["jobs."+string(state)] = fmt.Sprint(o.Counts[state])
	}
	for _, h := range o.Hosts {
		for name, value := range map[string]string{
			"address": h.Address, "platform": h.Platform, "state": string(h.State), "slots": fmt.Sprint(h.Slots), "running": fmt.Sprint(h.Running),
			"load": fmt.Sprintf("%.2f", h.Load), "score": fmt.Sprintf("%.0f", h.Score),
		} {
			all["host."+h.Name+"."+name] = value
		}
	}
	return all
}

func collect(ctx context.Context, s *Shell, args []string) error {
	if args[0] != "gc" && args[0] != "finalization" { // Go runs finalizers after any collection
		return errors.New("usage: run gc; to run a program, use start")
	}
	collected, err := api.Call(ctx, s.Client, api.Collect, api.Nothing{})
	if err == nil {
		_, err = fmt.Fprintln(s.Out, "memory given back:", quantity.Size(collected.Bytes))
	}
	return err
}

func halt(ctx context.Context, s *Shell, _ []string) error {
	if err := s.Accrun(ctx, "shutdown"); err != nil {
		return err
	}
	return errQuit
}

func help(ctx context.Context, s *Shell, words []string) error {
	explain := func(v verb) string { return fmt.Sprintf("  %-29s %s\n", v.name+" "+v.arguments, v.summary) }
	var text strings.Builder
	for _, word := range words {
		v, err := lookUp(word)
		switch {
		case s.isCommand(word):
			err = s.Accrun(ctx, word, "--help")
		case err == nil:
			text.WriteString(explain(v))
		}
		if err != nil {
			return err
		}
	}
	if len(words) == 0 {
		for _, v := range verbs() {
			text.WriteString(explain(v))
		}
		others := slices.DeleteFunc(slices.Clone(s.Commands), func(name string) bool { return !s.isCommand(name) })
		text.WriteString("Any unambiguous prefix will do. These commands of accrun work too, by their whole names:\n  " + strings.Join(others, " ") + "\n")
	}
	_, err := fmt.Fprint(s.Out, &text)
	return err
}
