package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/acc/acc/bench"
	"github.com/acc/acc/bench/results"
)

func measureCommand() *cobra.Command {
	var (
		options     = bench.Options{Size: bench.Medium}
		files       results.Files
		maxOverhead results.Percent
		quiet       bool
	)
	cmd := &cobra.Command{
		Use:   "accbench [flags] [packages] [-- ARGS]",
		Short: "Measure what metering and checkpoints cost, against plain Go",
		Long: `Accbench builds programs with go build and with accbuild, runs them in turn,
compares their output, and prints the ratios with 95% confidence intervals.

Exit status: 1 too slow; 2 accbench failed; 3 wrong output; 4 too noisy to tell.`,
		Example: `  accbench --suite kernels --layouts 3 --cover
  accbench --acc cpu,mem,move --max-overhead 10% ./cmd/sim -- -steps 1000`,
		Args: cobra.ArbitraryArgs,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&options.Suites, "suite", nil, "suites by `name`: "+strings.Join(bench.SuiteNames(), ", ")+" (default workloads, if no package is named)")
	flags.StringSliceVar(&options.Only, "only", nil, "measure only the programs with these `names`")
	flags.Var(&options.Size, "size", "work in a suite's programs: small (1), medium (2), large (10) or a number")
	flags.IntVar(&options.Runs, "runs", 6, "rounds of each measurement")
	flags.IntVar(&options.Layouts, "layouts", 1, "spread the rounds over this many random code layouts")
	flags.StringArrayVar(&options.Domains, "acc", bench.Domains, "a domain type to measure, as a `list` for accbuild's -acc; repeat for more")
	flags.BoolVar(&options.Hosted, "hosted", false, "also measure under accrun, with limits set")
	flags.BoolVar(&options.Cover, "cover", false, "also measure go build -cover")
	flags.BoolVar(&options.Cachegrind, "cachegrind", false, "also measure the plain build with its instructions counted by valgrind's cachegrind")
	flags.BoolVar(&options.Wazero, "wazero", false, "also measure a build for wasip1, run interruptibly by wazero")
	flags.BoolVar(&options.IgnoreOutput, "ignore-output", false, "compare only the exit statuses of your packages, if their output varies")
	flags.Var(&maxOverhead, "max-overhead", "fail unless each geomean of CPU time is within this of the plain build")
	flags.Lookup("max-overhead").DefValue = "" // there is no limit by default
	flags.StringVar(&files.JSON, "json", "", "write every measurement to `file`")
	flags.StringVar(&files.HTML, "html", "", "write a page with charts to `file`")
	flags.StringVar(&files.Benchstat, "benchstat", "", "write Go's benchmark format to `file`")
	flags.StringVar(&options.Sources, "sources", "", "take the suites' programs from this bench `folder`")
	flags.DurationVar(&options.Timeout, "timeout", 30*time.Minute, "most time for one build or run")
	flags.BoolVar(&quiet, "quiet", false, "print no progress")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		options.Packages = args
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			options.Packages, options.Args = args[:dash], args[dash:]
		}
		if !quiet {
			options.Progress = cmd.ErrOrStderr()
		}
		gated := flags.Changed("max-overhead")
		if gated && !options.ComparesCPUTime() {
			return errors.New("--max-overhead limits CPU time: use it with workloads, kernels or your own packages")
		}
		if err := files.CheckWritable(); err != nil {
			return err
		}
		measured, err := bench.Run(cmd.Context(), options)
		if measured != nil && len(measured.Suites) > 0 {
			err = errors.Join(err, measured.WriteText(cmd.OutOrStdout()), files.Write(measured))
		}
		if err != nil {
			return err
		}
		if err := measured.CheckOutputs(); err != nil || !gated {
			return err
		}
		return measured.CheckOverhead(maxOverhead)
	}
	return cmd
}
