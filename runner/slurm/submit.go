// Package slurm runs a job under Slurm, so that it outlives time limits and preemptions.
//
// Submit hands sbatch a script of one line, which runs accrun. Slurm sends that
// a SIGTERM some time before the limit, as it does for a preemption or a
// cancellation. Whichever it is, accrun saves the job. Then it asks Slurm what
// has become of the job, and requeues one that is to go on.
package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// defaults go before the user's options, which therefore override them.
var defaults = []string{"--parsable", "--requeue", "--open-mode=append", "--signal=B:TERM@120"}

// Submit submits a command, and returns the job's id. What sbatch has to say goes to stderr.
func Submit(ctx context.Context, options, command []string, stderr io.Writer) (id string, err error) {
	sbatch := exec.CommandContext(ctx, "sbatch", slices.Concat(defaults, options)...)
	sbatch.Stdin, sbatch.Stderr = strings.NewReader("#!/bin/sh\nexec "+quote(command)+"\n"), stderr
	output, err := sbatch.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", errors.New("sbatch is not on PATH: run this where you can submit to Slurm")
	} else if err != nil {
		return "", fmt.Errorf("sbatch: %w", err)
	}
	id, _, _ = strings.Cut(string(bytes.TrimSpace(output)), ";") // the cluster's name may follow
	return id, nil
}

// quote also guards a word that begins with #, which shellquote leaves to become a comment.
func quote(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = shellquote.Join(word); strings.HasPrefix(quoted[i], "#") {
			quoted[i] = `\` + quoted[i]
		}
	}
	return strings.Join(quoted, " ")
}

// Split divides words into sbatch's options and a command. That begins after
// "--", or else at the first word that is a program.
func Split(words []string, isProgram func(word string) bool) (options, command []string) {
	for i, word := range words {
		if word == "--" {
			return words[:i], words[i+1:]
		} else if !strings.HasPrefix(word, "-") && isProgram(word) {
			return words[:i], words[i:]
		}
	}
	return words, nil
}
