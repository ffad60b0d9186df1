package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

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
	fuel, stopAfter     quantity.Count
	mem                 quantity.Size
	every               quantity.Interval
	image, report, exec string
	console
}

func (f *hostFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(&f.fuel, "fuel", "most CPU units in all, such as 5e9 or 5G")
	flags.Var(&f.mem, "mem", "most live memory, such as 512M")
	flags.StringVar(&f.image, "image", "", "save checkpoints to this `FILE`")
	flags.Var(&f.every, "every", "save this often and go on, such as 10m")
	flags.Var(&f.stopAfter, "stop-after", "save and stop after this many more units")
	flags.StringVar(&f.exec, "exec", "", execUsage)
	flags.StringVar(&f.report, "report", "", "write JSON to this `FILE`, however the run ends")
	flags.BoolVar(&f.quiet, "quiet", false, "print only errors")
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return f.conclude(runner.Failed(usageError(cmd, err)))
	})
}

// host gives run this process's descriptors and signals.
func (f *hostFlags) host(hasImage bool, run func(runner.Config) runner.Report) error {
	if err := f.clearReport(); err != nil {
		return err
	}
	inherited, err := files.Inherited()
	if err != nil {
		return f.conclude(runner.Failed(err))
	}
	relay := foreground.NewRelay(hasImage)
	report := run(runner.Config{
		Limits:    image.Limits{Fuel: uint64(f.fuel), Mem: uint64(f.mem), Every: time.Duration(f.every)},
		StopAfter: uint64(f.stopAfter),
		Image:     f.image,
		Exec:      strings.Fields(f.exec),
		Files:     inherited,
		Save:      relay.Save,
		Stop:      relay.Stop,
		Started:   relay.Attach,
		Log:       f.console,
	})
	relay.Close()
	return f.conclude(report)
}

func (f *hostFlags) clearReport() error {
	switch {
	case f.report == "":
		return nil
	case filepath.Clean(f.report) == filepath.Clean(f.image):
		return errors.New("--report and --image name the same file")
	}
	return runner.ClearReport(f.report)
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
