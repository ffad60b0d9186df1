package remote

import (
	"errors"
	"net"
	"net/rpc"
	"os"
	"sync"
	"syscall"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/runner/deputy"
	"github.com/acc/acc/runner/lease"
	"github.com/acc/acc/runner/process"
)

// A Guest holds a job's process away from home. Its methods are for net/rpc alone.
type Guest struct {
	stay     Stay
	binaries Cache
	state    *stateStream
	recall   *Recall
	calls    *os.File
	spec     process.Spec

	steps chan func() // run by the one goroutine that talks to the program
	news  chan News
	over  chan struct{}
	end   func()

	mu          sync.Mutex
	process     *process.Process
	detach      func()
	lease       *lease.Timer
	lastAnswer  lease.Instant
	resumptions int
}

// Host serves one stay, on lines whose greetings have been read, until home
// ends it or falls silent. The process does not outlive it. It closes the lines.
func Host(stay Stay, lines [Lines]*os.File, binaries Cache) error {
	orders, errOrders := net.FileConn(lines[orderLine])
	state, errState := net.FileConn(lines[stateLine])
	_, _ = lines[orderLine].Close(), lines[stateLine].Close()
	defer func() { _ = lines[callLine].Close() }()
	if err := errors.Join(errOrders, errState); err != nil {
		return err
	}
	secured := stay.Ticket.Server(state)
	go func() { _ = secured.Handshake() }() // ahead of the pause; a failure shows again in use
	g := &Guest{
		stay: stay, binaries: binaries, state: newStateStream(secured), calls: lines[callLine],
		steps: make(chan func()), news: make(chan News, control.Slots), over: make(chan struct{}), lastAnswer: lease.Now(),
	}
	g.end = sync.OnceFunc(func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if close(g.over); g.process != nil {
			g.process.Kill()
		}
		_, _ = orders.Close(), state.Close()
	})
	var err error
	if g.lease, err = lease.Start(g.lastAnswer+stay.Patience, g.end); err != nil {
		return err
	}
	defer g.lease.Stop()
	server := rpc.NewServer()
	if err := server.Register(g); err != nil {
		return err
	}
	go server.ServeConn(endingConn{stay.Ticket.Server(orders), g.end})
	g.work()
	g.end() // it waits for a call that is under way
	g.discard()
	g.recall.Close()
	return nil
}

// An endingConn says at once that home has hung up. A server would first wait for its calls.
type endingConn struct {
	net.Conn
	end func()
}

func (c endingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.end()
	}
	return n, err
}

func (g *Guest) work() {
	var pauses <-chan control.Message
	var done <-chan struct{}
	for launched := false; ; {
		select {
		case step := <-g.steps:
			if step(); !launched && g.resumptions > 0 {
				launched, pauses, done = true, g.process.Pauses(), g.process.Done()
			}
		case pause, open := <-pauses:
			if open {
				g.tell(News{Pause: pause, Resumptions: g.resumptions})
			} else {
				pauses = nil
			}
		case <-done:
			if done = nil; g.process.Wait().Exited() {
				g.recall.forget()
			}
			g.detach() // its last words reach home before the news does
			g.tell(News{Ended: true, Status: g.process.Wait()})
		case <-g.over:
			return
		}
	}
}

func (g *Guest) tell(news News) {
	news.Meter = g.process.Meter()
	select {
	case g.news <- news:
	case <-g.over:
	}
}

// step talks to the process, in turn.
func (g *Guest) step(outcome *Outcome, talk func(*process.Process) error) error {
	return g.inTurn(func() error {
		if g.process == nil {
			return errors.New("there is no process")
		}
		outcome.fail(talk(g.process))
		outcome.Meter = g.process.Meter()
		return nil
	})
}

func (g *Guest) inTurn(act func() error) error {
	result := make(chan error, 1)
	select {
	case g.steps <- func() { result <- act() }:
		return <-result
	case <-g.over:
		return net.ErrClosed
	}
}

// atOnce acts on the process, if there is one, without waiting for a step.
func (g *Guest) atOnce(act func(*process.Process)) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.process != nil {
		act(g.process)
	}
	return nil
}

func (g *Guest) start(meter control.Meter) error {
	g.discard()
	calls, err := net.FileConn(g.calls)
	if err != nil {
		return err
	}
	spec := g.spec
	spec.Meter = meter
	detach, err := deputy.Attach(&spec, calls, g.stay.Ticket, g.stay.Shared)
	if err != nil {
		_ = calls.Close()
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.detach = sync.OnceFunc(func() {
		detach()
		_ = calls.Close()
	})
	g.process, err = process.Start(spec)
	return err
}

func (g *Guest) discard() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.process != nil {
		g.process.Close()
		g.process = nil
	}
	if g.detach != nil {
		g.detach()
	}
}

// Beat renews the lease.
func (g *Guest) Beat(_ None, meter *control.Meter) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.lease.Extend(g.lastAnswer + g.stay.Patience)
	if g.lastAnswer = lease.Now(); g.process != nil {
		*meter = g.process.Meter()
	}
	return nil
}

// Next waits for news.
func (g *Guest) Next(_ None, news *News) error {
	select {
	case *news = <-g.news:
		return nil
	case <-g.over:
		return net.ErrClosed
	}
}

// Invite says what to run, and asks whether this host has the binary.
func (g *Guest) Invite(invitation Invitation, has *bool) error {
	return g.inTurn(func() (err error) {
		g.spec = process.Spec{Args: invitation.Args, Env: invitation.Env, Dir: "/"}
		g.recall = g.binaries.recall(invitation)
		g.spec.Path, *has, err = g.binaries.find(invitation)
		return err
	})
}

// Fetch takes the binary from the state line.
func (g *Guest) Fetch(digest string, outcome *Outcome) error {
	return g.inTurn(func() error {
		outcome.fail(g.state.receive(g.binaries.loader(g.spec.Path, digest), nil))
		return nil
	})
}

// Load starts a process, and fills it from the state line.
func (g *Guest) Load(meter control.Meter, outcome *Outcome) error {
	return g.inTurn(func() error {
		outcome.fail(g.state.receive(func(fill func([]byte) (int, error)) error {
			if err := g.start(meter); err != nil {
				return err
			}
			return g.process.Load(fill)
		}, nil))
		return nil
	})
}

// Launch counts as the first resumption.
func (g *Guest) Launch(_ None, outcome *Outcome) error {
	return g.step(outcome, func(p *process.Process) (err error) {
		select {
		case <-g.over:
			return net.ErrClosed
		default:
		}
		if outcome.Paused, err = p.Launch(); err == nil {
			g.resumptions++
		}
		return err
	})
}

// Stop is [process.Process.Stop]. A program that has moved is past its initialisation.
func (g *Guest) Stop(_ None, outcome *Outcome) error {
	return g.step(outcome, func(p *process.Process) error {
		_, err := p.Stop(false, func() bool { return false })
		return err
	})
}

// Explain is [process.Process.Explain].
func (g *Guest) Explain(fd int, outcome *Outcome) error {
	return g.step(outcome, func(p *process.Process) (err error) {
		outcome.Text, err = p.Explain(fd)
		return err
	})
}

// Save sends the state down the state line, and answers with the summary.
func (g *Guest) Save(_ None, outcome *Outcome) error {
	return g.step(outcome, func(p *process.Process) error {
		summary, err := g.state.send(p.Save, g.recall)
		outcome.Text = string(summary)
		return err
	})
}

// Resume is [process.Process.Resume] or [process.Process.Answer].
func (g *Guest) Resume(r Resumption, outcome *Outcome) error {
	return g.step(outcome, func(p *process.Process) error {
		switch g.resumptions++; {
		case !r.Answered:
			p.Resume(r.PauseAt)
		case r.Refusal == "":
			p.Answer(r.PauseAt, nil)
		default:
			p.Answer(r.PauseAt, errors.New(r.Refusal))
		}
		return nil
	})
}

// SetLimits takes the limits of a meter.
func (g *Guest) SetLimits(m control.Meter, _ *None) error {
	return g.atOnce(func(p *process.Process) { p.SetLimits(m.CPULimit, m.MemLimit, m.GoroutineLimit, m.PauseAt) })
}

// Signal signals the process.
func (g *Guest) Signal(signal syscall.Signal, _ *None) error {
	return g.atOnce(func(p *process.Process) { p.Signal(signal) })
}

// Terminate is [process.Process.Terminate].
func (g *Guest) Terminate(None, *None) error { return g.atOnce((*process.Process).Terminate) }

// Kill answers once the process is dead.
func (g *Guest) Kill(None, *None) error { return g.atOnce((*process.Process).Kill) }
