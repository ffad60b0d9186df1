// Accbuild is go build for programs that accrun can meter, save and move.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/acc/acc/rewrite"
)

const usage = `accbuild builds Go programs that accrun can meter, save and move.

Usage:
  accbuild [-acc=LIST] [go build flags] [packages]   like go build
  accbuild -cpus=amd64,arm64 [-acc=LIST] ...         build NAME-amd64 and NAME-arm64, between which a job can move
  accbuild run|test|install [-acc=LIST] ...          like go run, go test and go install
  accbuild show [-acc=LIST] PACKAGE [FUNC]           print the rewritten source
  accbuild check [packages]                          list what could delay or prevent a checkpoint

LIST is none, or any of cpu,mem,move. All three is the default.
  cpu    count units of work, for accrun --fuel
  mem    count allocations, for accrun --mem
  move   add save points, for accrun --image

Examples:
  accbuild -o sim ./cmd/sim
  accbuild -cpus=amd64,arm64 -o sim ./cmd/sim
  accbuild test -acc=cpu -short ./...
  accbuild show ./cmd/sim World.Step
`

func main() {
	err := run(os.Args[1:])
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		os.Exit(max(exit.ExitCode(), 1))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "accbuild:", err)
		os.Exit(1)
	}
}

// run does not use a flag package, since the flags are the go command's and must reach it as they are.
func run(arguments []string) error {
	if len(arguments) > 0 && arguments[0] == rewrite.ToolexecVerb {
		return rewrite.Toolexec(arguments[1:])
	}
	verb, arguments := rewrite.CutVerb(arguments)
	if verb == "help" || len(arguments) > 0 && slices.Contains([]string{"-h", "-help", "--help"}, arguments[0]) {
		_, err := fmt.Print(usage)
		return err
	}
	invocation, err := rewrite.ParseInvocation(verb, arguments)
	if err != nil {
		return err
	}
	switch verb {
	case "show":
		return invocation.Show(os.Stdout)
	case "check":
		return invocation.Check(os.Stdout)
	}
	return invocation.Run()
}
