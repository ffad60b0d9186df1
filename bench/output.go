package bench

import (
	"bytes"
	"context"
	"fmt"

	"github.com/acc/acc/bench/results"
)

// reference runs the plain build once, for the output that all others must match.
func (h *harness) reference(ctx context.Context, p program, binary string) (o outcome, err error) {
	err = h.inFolder(func(dir string) error {
		o, err = h.succeed(ctx, p.runCommand(binary, dir))
		return err
	})
	return o, err
}

// agrees reports whether a run matches the reference, and records it if not.
func (p program) agrees(suite *results.Suite, v results.Variant, reference, got outcome) bool {
	detail := p.difference(reference, got)
	if detail != "" {
		suite.AddMismatch(results.Mismatch{Program: p.name, Variant: v, Detail: detail})
	}
	return detail == ""
}

// difference says how a run differs from the plain build's, or returns "".
func (p program) difference(plain, got outcome) string {
	if got.status != plain.status {
		return fmt.Sprintf("exit status %d, not %d%s", got.status, plain.status, got.complaint())
	}
	if p.outputVaries || bytes.Equal(got.stdout, plain.stdout) {
		return ""
	}
	at := 0
	for at < min(len(got.stdout), len(plain.stdout)) && got.stdout[at] == plain.stdout[at] {
		at++
	}
	line := 1 + bytes.Count(got.stdout[:at], []byte("\n"))
	from := max(bytes.LastIndexByte(got.stdout[:at], '\n')+1, at-30)
	return fmt.Sprintf("line %d has %.60q, not %.60q", line, got.stdout[from:], plain.stdout[from:])
}
