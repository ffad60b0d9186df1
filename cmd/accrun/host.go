package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/files"
	"github.com/acc/acc/runner/foreground"
	"github.com/acc/acc/runner/quantity"
)

const execUsage = "start the binary through this `PROGRAM`, such as an emulator"

// hostFlags are those that run and restore share.
type hostFlags struct {
	limits                       image.Limits
	stopAfter                    quantity.Count
	image, report, profile, exec string
	console
}

func (f *hostFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	limitFlags(cmd, &f.limits)
	flags.StringVar(&f.image, "image", "", "save checkpoints to this `FILE`")
	flags.Var(&f.stopAfter, "stop-after", "save and stop after this many more units")
	flags.StringVar(&f.exec, "exec", "", execUsage)
	flags.StringVar(&f.report, "report", "", "write JSON to this `FILE`, however the run ends")
	flags.StringVar(&f.profile, "profile", "", "write units and bytes by function to this `FILE`, for go tool pprof")
	flags.BoolVar(&f.quiet, "quiet", false, "print only errors")
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return f.conclude(runner.Failed(usageError(cmd, err)))
	})
}

func limitFlags(cmd *cobra.Command, limits *image.Limits) {
	flags := cmd.Flags()
	flags.Var((*quantity.Count)(&limits.Fuel), "fuel", "most CPU units in all, such as 5e9 or 5G")
	flags.Var((*quantity.Share)(&limits.CPU), "cpu", "most CPU time, as a share of one core, such as 50%")
	flags.Var((*quantity.Size)(&limits.Mem), "mem", "most live memory, such as 512M")
	flags.Var((*quantity.Count)(&limits.Goroutines), "goroutines", "most goroutines at once")
	flags.Var((*quantity.Interval)(&limits.Every), "every", "save this often and go on, such as 10m")
}

// host gives run this process's descriptors and signals.
func (f *hostFlags) host(hasImage bool, run func(runner.Config) runner.Report) error {
	if err := f.clearOutputs(); err != nil {
		return err
	}
	inherited, err := files.Inherited()
	if err != nil {
		return f.conclude(runner.Failed(err))
	}
	relay := foreground.NewRelay(hasImage)
	report := run(runner.Config{
		Limits:    f.limits,
		StopAfter: uint64(f.stopAfter),
		Image:     f.image,
		Profile:   f.profile,
		Exec:      strings.Fields(f.exec),
		Files:     inherited,
		Save:      relay.Save,
		Stop:      relay.Stop,
		Started:   relay.Attach,
		Progress:  f.Note,
		Log:       f.console,
	})
	relay.Close()
	return f.conclude(report)
}

func (f *hostFlags) clearOutputs() error {
	flagOf := map[string]string{filepath.Clean(f.image): "--image"}
	for _, output := range []struct{ flag, path string }{{"--report", f.report}, {"--profile", f.profile}} {
		if output.path == "" {
			continue
		}
		if other, taken := flagOf[filepath.Clean(output.path)]; taken && output.path != "." {
			return fmt.Errorf("%s and %s name the same file", output.flag, other)
		}
		flagOf[filepath.Clean(output.path)] = output.flag
		if err := runner.ClearOutput(output.path); err != nil {
			return fmt.Errorf("%s: %w", output.flag, err)
		}
	}
	return nil
}

// conclude tells how the run ended: in words, in the report, and by exit status.
func (f *hostFlags) conclude(report runner.Report) error {
	switch report.Status {
	case runner.StatusStopped:
		f.Note(report.Message)
	case runner.StatusLimit, runner.StatusError:
		f.Error(errors.New(report.Message))
	}
	if f.report != "" {
		if err := report.WriteFile(f.report); err != nil {
			return fmt.Errorf("cannot write the report of a run that ended with status %d: %w", report.ExitCode, err)
		}
	}
	if report.Signal != 0 {
		foreground.Die(report.Signal)
	}
	return exitCode(report.ExitCode)
}
