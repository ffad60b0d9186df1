//go:build linux

// Package deputy keeps a job's place at home while it runs on another host.
//
//	other host                          home
//	program ──mailbox──▶ relay ──line──▶ deputy ◀──control socket── runner
//
// The job's first process becomes the deputy by exec, so it keeps its pid, its
// descriptors and its children, and becomes the program again in the same way.
// The relay is part of whatever hosts the program. It reads each call's arguments
// from the program's memory, as the table in calls.go describes them.
//
// The deputy is the executable of its runner: any program that imports this
// package turns into one when it is started for that.
package deputy

import (
	"encoding/json"
	"fmt"
	"os"
	"sync"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/runner/process"
	"github.com/acc/acc/runner/ticket"
)

// A Deputy is the job's first process, while the job is away. It passes the
// signals that it is sent on to the job by itself.
type Deputy struct {
	process *process.Process

	mu       sync.Mutex
	stay     stayOrder
	reserved []int
}

// A stayOrder is the text of [control.Serve].
type stayOrder struct {
	Ticket ticket.Ticket
	// Executable is the path of the program's binary at home.
	Executable []byte
}

// A returnOrder is the text of [control.Return]. JSON would spoil a string that is not UTF-8.
type returnOrder struct {
	Path      []byte
	Args, Env [][]byte
}

// Become turns a stopped program into its deputy.
func Become(p *process.Process) (*Deputy, error) {
	executable, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", p.Pid()))
	if err != nil {
		return nil, err
	}
	d := &Deputy{process: p, stay: stayOrder{Executable: []byte(executable)}}
	if err := d.become(); err != nil {
		return nil, err
	}
	return d, nil
}

// become names the executable by a path that needs no way into its folder, and outlasts an upgrade.
func (d *Deputy) become() error {
	return d.order(control.Become, fmt.Sprintf("/proc/%d/exe", os.Getpid()), nil)
}

// Serve serves the process at the other end of a TCP connection, and drops any
// earlier one for good. The caller closes its own copy of line.
func (d *Deputy) Serve(line *os.File, t ticket.Ticket) error {
	d.stay.Ticket = t
	text, err := json.Marshal(d.stay)
	if err != nil {
		return err
	}
	return d.order(control.Serve, string(text), line)
}

// Settle returns once all that a stopped or ended process has sent is carried
// out. After an error some of the job's output may be missing.
func (d *Deputy) Settle() error { return d.order(control.Settle, "", nil) }

// Reserved returns the descriptors that are not the program's.
func (d *Deputy) Reserved() []int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.reserved
}

// Return turns the deputy of a stopped process into a program that awaits Load.
// It uses the Path, Args, Env and Meter of spec.
func (d *Deputy) Return(spec process.Spec) error {
	text, err := json.Marshal(returnOrder{[]byte(spec.Path), convert[[]byte](spec.Args), convert[[]byte](spec.Env)})
	if err != nil {
		return err
	}
	d.process.ResetMeter(spec.Meter)
	return d.order(control.Return, string(text), nil)
}

// Again undoes a Return that has failed, or whose Load or Launch has. The line
// survives both, so the process that is away can simply be resumed.
func (d *Deputy) Again() error {
	if err := d.become(); err != nil {
		return err
	}
	return d.Serve(nil, d.stay.Ticket)
}

func (d *Deputy) order(kind control.Kind, text string, file *os.File) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	reserved, err := d.process.Order(control.Message{Kind: kind, Text: text}, file)
	if err == nil {
		d.reserved = reserved
	}
	return err
}

func convert[To, From string | []byte](list []From) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = To(item)
	}
	return converted
}
