package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/runner/profile"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// logCall lets a script see how accbench called a stand-in.
func logCall(tool string) {
	calls, err := os.OpenFile(os.Getenv("WORK")+"/calls", os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o666)
	check(err)
	_, err = fmt.Fprintln(calls, tool, strings.Join(os.Args[1:], " "))
	check(err)
	check(calls.Close())
}

// fakeAccbuild is go build with the domain type as build tags, so that a test's
// program can misbehave in one of them.
func fakeAccbuild() {
	logCall("accbuild")
	tags := strings.Replace(os.Args[1], "-acc", "-tags", 1)
	build := exec.Command("go", append([]string{"build", tags}, os.Args[2:]...)...)
	build.Stderr = os.Stderr
	check(build.Run())
}

// fakeAccrun runs a program and reports made-up figures. Given --image, it
// also waits for a signal. It "restores" by printing $RESTORED.
func fakeAccrun() {
	logCall("accrun")
	flags := flag.NewFlagSet("accrun", flag.ExitOnError)
	reportPath, image := flags.String("report", "", ""), flags.String("image", "", "")
	profilePath := flags.String("profile", "", "")
	flags.Bool("quiet", false, "")
	for _, limit := range []string{"fuel", "mem"} {
		flags.String(limit, "", "")
	}
	check(flags.Parse(os.Args[2:]))
	if os.Args[1] == "restore" {
		for _, needed := range []string{flags.Arg(0), "go"} {
			_, err := os.Stat(needed)
			check(err)
		}
		fmt.Printf("resumed\n%s\n", os.Getenv("RESTORED"))
		return
	}

	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1, syscall.SIGTERM)
	program := exec.Command(flags.Arg(0), flags.Args()[1:]...)
	program.Stdout, program.Stderr = os.Stdout, os.Stderr
	_ = program.Run() // its status is passed on below
	status, report := program.ProcessState.ExitCode(), map[string]any{"units": 1234567, "alloc_bytes": 2000}
	if *image != "" {
		if <-signals == syscall.SIGTERM {
			status = 75
		}
		check(os.WriteFile(*image, nil, 0o666))
		report = map[string]any{"checkpoints": 1, "stop_ms": 0.25, "pause_ms": 8, "image_bytes": 3e6}
	}
	if *profilePath != "" {
		check(os.WriteFile(*profilePath, fakeProfile(), 0o666))
	}
	data, err := json.Marshal(report)
	check(err)
	check(os.WriteFile(*reportPath, data, 0o666))
	os.Exit(status)
}

func fakeProfile() []byte {
	self, err := os.Open("/proc/self/exe")
	check(err)
	var data bytes.Buffer
	check(profile.Write(&data, []control.Sample{{Units: 1234567, Bytes: 2000}}, self, "fake"))
	return data.Bytes()
}
