package bench

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/acc/acc/bench/results"
)

// underWazero returns the command that runs c's WebAssembly module, which it
// compiles first so that the run need not.
func (h *harness) underWazero(ctx context.Context, c command) (command, error) {
	if h.wazero == "" {
		module, err := h.unpack("wazero")
		if err != nil {
			return c, err
		}
		if h.wazero, err = h.build(ctx, program{name: "wazero", pkg: ".", module: module}, results.Plain, h.scratch); err != nil {
			return c, err
		}
	}
	cache := filepath.Join(h.scratch, "wazero-cache")
	_, err := h.succeed(ctx, command{args: []string{h.wazero, "compile", cache, c.args[0]}})
	c.args = slices.Concat([]string{h.wazero, "run", cache}, c.args)
	return c, err
}
