package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/rpc"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/acc/acc/rtlib/control"
	"github.com/acc/acc/runner/program"
)

// beatInterval also sets how fresh the meter is.
const beatInterval = 100 * time.Millisecond

// A Process stands at home for one on another host. Its methods are those of a
// [process.Process], and are likewise for one goroutine at a time.
type Process struct {
	Stay
	lines  [Lines]*net.TCPConn
	guest  *rpc.Client
	state  *stateStream
	recall *Recall

	pauses      chan control.Message
	done        chan struct{}
	interrupted atomic.Bool
	launched    atomic.Bool // Launch has been sent, so it may be running
	sent        atomic.Int64

	mu          sync.Mutex
	meter       control.Meter
	resumptions int
	killed      bool
	ended       bool
	status      syscall.WaitStatus
	lost        bool
}

// Invite readies a host to run a binary, which it sends unless the host has it.
// Recall is home's, for all of the job's stays. The caller must Close the process.
func Invite(stay Stay, binary *program.Binary, args, env []string, recall *Recall) (_ *Process, err error) {
	p := &Process{Stay: stay, recall: recall, pauses: make(chan control.Message, 1), done: make(chan struct{})}
	defer func() {
		if err != nil {
			p.hangUp()
		}
	}()
	info, err := binary.Describe()
	for line := Line(0); line < Lines && err == nil; line++ {
		p.lines[line], err = stay.dial(line)
	}
	if err != nil {
		return nil, err
	}
	p.guest = rpc.NewClient(stay.Ticket.Client(p.lines[orderLine]))
	state := stay.Ticket.Client(countingConn{p.lines[stateLine], &p.sent})
	p.state = newStateStream(state)
	go p.beat()
	go p.listen()

	var has bool
	if err := p.call("Invite", Invitation{info.SHA256, filepath.Base(info.Path), args, env}, &has); err != nil {
		return nil, err
	}
	if err = state.Handshake(); err == nil && !has {
		err = p.sendFor("Fetch", info.SHA256, binarySaver(binary), nil)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot send the program: %w", err)
	}
	if err := p.askForOffer(); err != nil {
		return nil, err
	}
	p.sent.Store(0)
	return p, nil
}

type countingConn struct {
	net.Conn
	count *atomic.Int64
}

func (c countingConn) Write(p []byte) (int, error) {
	c.count.Add(int64(len(p)))
	return c.Conn.Write(p)
}

func (c countingConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.count.Add(int64(n))
	return n, err
}

// Traffic returns the bytes of state that have crossed the network, either way.
func (p *Process) Traffic() int64 { return p.sent.Load() }

// CallLine hands over the deputy's line.
func (p *Process) CallLine() (*os.File, error) { return p.lines[callLine].File() }

func (p *Process) hangUp() {
	if calls := p.lines[callLine]; calls != nil {
		_, _ = calls.CloseRead(), calls.CloseWrite() // the deputy has a copy, and must not wait on it
	}
	for _, line := range p.lines {
		if line != nil {
			_ = line.Close()
		}
	}
}

// beat keeps the lease, and outwaits it once the guest is silent.
func (p *Process) beat() {
	heard := time.Now()
	for {
		_ = p.lines[orderLine].SetDeadline(heard.Add(p.Patience))
		var meter control.Meter
		if p.guest.Call("Guest.Beat", None{}, &meter) != nil {
			break
		}
		heard = time.Now()
		p.note(meter)
		time.Sleep(min(beatInterval, p.Patience/8))
	}
	if p.hangUp(); p.launched.Load() {
		const drift = 20 // the clocks of two hosts differ by far less than a twentieth
		time.Sleep(time.Until(heard.Add(p.Patience + p.Patience/drift)))
	}
	p.finish(News{Status: syscall.WaitStatus(syscall.SIGKILL)})
}

func (p *Process) listen() {
	for {
		var news News
		if p.guest.Call("Guest.Next", None{}, &news) != nil {
			return
		}
		if p.note(news.Meter); news.Ended {
			p.finish(news)
			return
		}
		p.mu.Lock()
		if news.Resumptions >= p.resumptions { // or a Resume has overtaken it, and it will come again
			p.dropPause()
			p.pauses <- news.Pause
		}
		p.mu.Unlock()
	}
}

func (p *Process) dropPause() {
	select {
	case <-p.pauses:
	default:
	}
}

func (p *Process) note(meter control.Meter) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.ended && meter.Units >= p.meter.Units { // answers may overtake each other
		p.meter = meter
	}
}

// finish takes a SIGKILL that home did not send for the host's doing, not the job's.
func (p *Process) finish(news News) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ended {
		return
	}
	if news.Ended {
		p.meter = news.Meter
	}
	p.ended, p.status = true, news.Status
	p.lost = !p.killed && news.Status.Signaled() && news.Status.Signal() == syscall.SIGKILL
	close(p.done)
}

func (p *Process) call(method string, request, response any) error {
	err := p.guest.Call("Guest."+method, request, response)
	if _, refused := errors.AsType[rpc.ServerError](err); err == nil || refused {
		return err
	}
	p.hangUp()
	<-p.done
	return LostError{p.Host}
}

func (p *Process) step(method string, request any) (outcome Outcome, err error) {
	if err := p.call(method, request, &outcome); err != nil {
		return outcome, err
	}
	p.note(outcome.Meter)
	return outcome, outcome.err()
}

// stepWith takes a step during which transfer uses the state line.
func (p *Process) stepWith(method string, request any, transfer func() error) (outcome Outcome, err error) {
	transferred := make(chan error)
	go func() { transferred <- transfer() }()
	outcome, err = p.step(method, request)
	if _, refused := errors.AsType[rpc.ServerError](err); refused { // the guest has left the line alone
		p.hangUp()
	}
	transferErr := <-transferred
	if transferErr != nil && outcome.Failure == errAbandoned.Error() {
		return outcome, transferErr
	}
	return outcome, cmp.Or(err, transferErr)
}

func (p *Process) sendFor(method string, request any, save Saver, keep *Recall) error {
	_, err := p.stepWith(method, request, func() error {
		_, err := p.state.send(save, keep)
		return err
	})
	return err
}

// Load starts a process with this meter, and fills it with what save hands out. It does not run yet.
func (p *Process) Load(meter control.Meter, save Saver) error {
	p.note(meter)
	return p.sendFor("Load", meter, save, p.recall)
}

// Launch lets it run. After a [LostError] it may have run for a while, but is dead.
func (p *Process) Launch() (paused bool, err error) {
	p.launched.Store(true)
	p.mu.Lock()
	p.resumptions = 1
	p.mu.Unlock()
	outcome, err := p.step("Launch", None{})
	return outcome.Paused, err
}

// SaveInto hands the state of the stopped program to load, and returns its summary.
func (p *Process) SaveInto(load Loader) (summary []byte, err error) { return p.saveInto(load, nil) }

func (p *Process) saveInto(load Loader, keep *Recall) (summary []byte, err error) {
	if err := p.makeOffer(); err != nil {
		return nil, err
	}
	outcome, err := p.stepWith("Save", None{}, func() error { return p.state.receive(load, keep) })
	return []byte(outcome.Text), err
}

// Save is a [Saver].
func (p *Process) Save(prepare func(slot int, block []byte) func() error) (summary []byte, err error) {
	return p.saveInto(func(fill func([]byte) (int, error)) error {
		for block := make([]byte, control.SlotSize); ; {
			n, err := fill(block)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err == nil {
				err = prepare(0, block[:n])()
			}
			if err != nil {
				return err
			}
		}
	}, p.recall)
}

// Stop holds every goroutine at a save point.
func (p *Process) Stop() error {
	_, err := p.step("Stop", None{})
	return err
}

// Explain returns the path to the value that holds a descriptor.
func (p *Process) Explain(fd int) (string, error) {
	outcome, err := p.step("Explain", fd)
	return outcome.Text, err
}

// Pauses delivers a message when the program waits for a decision.
func (p *Process) Pauses() <-chan control.Message { return p.pauses }

// Resume lets the program go on.
func (p *Process) Resume(pauseAt uint64) { p.resume(Resumption{PauseAt: pauseAt}) }

// Answer is Resume for a program that has made a request.
func (p *Process) Answer(pauseAt uint64, refusal error) {
	r := Resumption{PauseAt: pauseAt, Answered: true}
	if refusal != nil {
		r.Refusal = refusal.Error()
	}
	p.resume(r)
}

func (p *Process) resume(r Resumption) {
	p.mu.Lock()
	p.resumptions++
	p.dropPause()
	p.mu.Unlock()
	_, _ = p.step("Resume", r) // Done tells of a loss, here and below
}

// SetLimits changes those fields of the meter.
func (p *Process) SetLimits(cpu, mem, goroutines, pauseAt uint64) {
	_ = p.call("SetLimits", control.Meter{CPULimit: cpu, MemLimit: mem, GoroutineLimit: goroutines, PauseAt: pauseAt}, &None{})
}

// Signal signals the process. Any goroutine may call it.
func (p *Process) Signal(signal syscall.Signal) { _ = p.call("Signal", signal, &None{}) }

// Terminate sends a SIGTERM that the program will not ignore for its host's sake.
func (p *Process) Terminate() {
	p.interrupted.Store(true)
	_ = p.call("Terminate", None{}, &None{})
}

// Interrupted reports whether Terminate has been called.
func (p *Process) Interrupted() bool { return p.interrupted.Load() }

// Kill returns once the process is certain to be dead. Any goroutine may call it.
func (p *Process) Kill() {
	p.mu.Lock()
	p.killed = true
	p.mu.Unlock()
	if p.call("Kill", None{}, &None{}) == nil {
		p.finish(News{Status: syscall.WaitStatus(syscall.SIGKILL)})
	}
	<-p.done
}

// Close ends the stay without waiting. It is for a process that is dead, or stopped and so can never run again.
func (p *Process) Close() {
	p.mu.Lock()
	p.killed = true
	p.mu.Unlock()
	p.hangUp()
}

// Done is closed once the process is certain to have ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns how the process ended.
func (p *Process) Wait() syscall.WaitStatus {
	<-p.done
	return p.status
}

// Lost reports whether a process that has ended did so through no doing of the job's or of home's.
func (p *Process) Lost() bool {
	<-p.done
	return p.lost
}

// Meter returns the counters: exact while the program is stopped or has ended.
func (p *Process) Meter() control.Meter {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.meter
}
