package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/acc/acc/rtlib/image"
	"github.com/acc/acc/runner"
	"github.com/acc/acc/runner/program"
	"github.com/acc/acc/runner/quantity"
	"github.com/acc/acc/runner/slurm"
)

const slurmJobName = "slurm-job"

// shieldSbatchOptions ends submit's own flags at --slurm, so that those after it are left for sbatch.
func shieldSbatchOptions(args []string) []string {
	at := slices.Index(args, "--slurm")
	if at < 1 || args[0] != "submit" || at+1 < len(args) && slices.Contains([]string{"-h", "--help"}, args[at+1]) {
		return args
	}
	if flags := submitCommand().Flags(); flags.Parse(args[1:at]) != nil || flags.NArg() > 0 || flags.ArgsLenAtDash() >= 0 {
		return args // it is the program's
	}
	return slices.Insert(slices.Clone(args), at+1, "--")
}

// withSlurm adds --slurm to the submit command.
func withSlurm(cmd *cobra.Command) *cobra.Command {
	toSlurm := cmd.Flags().Bool("slurm", false, "submit to Slurm, which requeues the job until it is done; options for sbatch follow")
	cmd.Example += "\n  accrun submit --slurm --partition short --time 4:00:00 ./sim input.csv"
	toQueue := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *toSlurm {
			return submitToSlurm(cmd, args)
		}
		return toQueue(cmd, args)
	}
	return cmd
}

func submitToSlurm(cmd *cobra.Command, args []string) error {
	options, command := slurm.Split(args, isMetered)
	if len(command) == 0 {
		return usageError(cmd, errors.New("name a program that accbuild has built, after sbatch's options"))
	}
	options, err := sbatchOptions(cmd.Flags(), options)
	if err != nil {
		return usageError(cmd, err)
	}
	binary, err := program.Open(command[0])
	if err != nil {
		return err
	}
	defer binary.Close()
	limits := limitsOf(cmd.Flags()).Over(image.Limits{Every: 10 * time.Minute})
	if err := binary.Require(append(program.NeedsOf(limits), program.Need{Used: true, Flag: "--slurm", AnyOf: []string{"move"}})...); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	id, err := slurm.Submit(cmd.Context(), append([]string{"--job-name=" + filepath.Base(command[0])}, options...),
		slices.Concat([]string{self, slurmJobName}, limitWords(limits), []string{"--", binary.Path()}, command[1:]), os.Stderr)
	if err == nil && id != "" {
		_, err = fmt.Println(id)
	}
	return err
}

func isMetered(name string) bool {
	binary, err := program.Open(name)
	if err == nil {
		binary.Close()
	}
	return err == nil
}

// sbatchOptions adds what submit's flags mean to sbatch, and takes out the limits that sbatch does not know.
func sbatchOptions(flags *pflag.FlagSet, given []string) (options []string, err error) {
	flags.Visit(func(flag *pflag.Flag) {
		switch flag.Name {
		case "name":
			options = append(options, "--job-name="+flag.Value.String())
		case "array":
			options = append(options, "--array="+flag.Value.String())
		case "slurm", "fuel", "cpu", "mem", "goroutines", "every":
		default:
			err = fmt.Errorf("--%s before --slurm is for accrun's own queue: give sbatch's option after --slurm", flag.Name)
		}
	})
	for i := 0; i < len(given) && err == nil; i++ {
		name, value, hasValue := strings.Cut(given[i], "=")
		if !slices.Contains([]string{"--fuel", "--cpu", "--goroutines", "--every"}, name) {
			options = append(options, given[i])
			continue
		}
		if !hasValue && i+1 < len(given) {
			i++
			value = given[i]
		}
		err = flags.Set(name[len("--"):], value)
	}
	return options, err
}

// limitsOf reads back the flags that limitFlags has added.
func limitsOf(flags *pflag.FlagSet) image.Limits {
	return image.Limits{
		Fuel:       uint64(*flags.Lookup("fuel").Value.(*quantity.Count)),
		CPU:        uint64(*flags.Lookup("cpu").Value.(*quantity.Share)),
		Mem:        uint64(*flags.Lookup("mem").Value.(*quantity.Size)),
		Goroutines: uint64(*flags.Lookup("goroutines").Value.(*quantity.Count)),
		Every:      time.Duration(*flags.Lookup("every").Value.(*quantity.Interval)),
	}
}

func limitWords(limits image.Limits) (words []string) {
	for _, word := range []string{
		fmt.Sprint("--fuel=", limits.Fuel), fmt.Sprint("--cpu=", quantity.Share(limits.CPU)), fmt.Sprint("--mem=", limits.Mem),
		fmt.Sprint("--goroutines=", limits.Goroutines), fmt.Sprint("--every=", quantity.Interval(limits.Every)),
	} {
		if !strings.HasSuffix(word, "=0") {
			words = append(words, word)
		}
	}
	return words
}

func slurmJobCommand() *cobra.Command {
	var flags hostFlags
	cmd := &cobra.Command{
		Use:     slurmJobName + " [flags] [--] PROGRAM [ARGS]",
		Short:   "Run a program in a Slurm job, and requeue the job when it is cut off",
		Example: "  exec accrun " + slurmJobName + " --every 10m ./sim input.csv    # the last line of a batch script",
		Hidden:  true,
		Args:    needsProgram,
		RunE: func(cmd *cobra.Command, args []string) error {
			job, err := slurm.Current()
			if err != nil {
				return err
			}
			flags.image = job.Image()
			return flags.host(true, func(config runner.Config) runner.Report { return job.Run(cmd.Context(), args, config) })
		},
	}
	limitFlags(cmd, &flags.limits)
	cmd.Flags().SetInterspersed(false)
	return cmd
}
